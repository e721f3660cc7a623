package office

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/corral/corral/internal/content/parts"
)

const (
	maxDirectoryBytes = 4 << 20   // of the archive's list of files
	maxExpandedBytes  = 128 << 20 // of all the XML that is read
	maxRatio          = 200       // by which a part may expand once it is past smallPart
	smallPart         = 4 << 20
)

// ErrOtherFormat says that a ZIP file is no document of a kind that is read here.
var ErrOtherFormat = errors.New("it is not a Word, PowerPoint, Excel or OpenDocument file")

// archive is an open document: a ZIP file of XML parts.
type archive struct {
	ctx      context.Context
	files    map[string]*zip.File // by lower-case name
	expanded uint64
}

func openArchive(ctx context.Context, file io.ReaderAt, size int64) (*archive, error) {
	metered := &meteredFile{ReaderAt: file, room: maxDirectoryBytes}
	reader, err := zip.NewReader(metered, size)
	switch {
	case metered.room < 0:
		return nil, fmt.Errorf("its list of parts is larger than the limit of %d MiB", maxDirectoryBytes>>20)
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, fmt.Errorf("it is damaged or cut short: %w", err)
	}
	metered.room = 1 << 62
	opened := &archive{ctx: ctx, files: map[string]*zip.File{}}
	for _, entry := range reader.File {
		opened.files[strings.ToLower(strings.ReplaceAll(entry.Name, `\`, "/"))] = entry
	}
	return opened, nil
}

// meteredFile fails once more than its room has been read.
type meteredFile struct {
	io.ReaderAt
	room int64
}

func (m *meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	if m.room -= int64(len(p)); m.room < 0 {
		return 0, io.ErrUnexpectedEOF
	}
	return m.ReaderAt.ReadAt(p, offset)
}

// open judges a part by its declared size, which the ZIP reader holds it to.
func (a *archive) open(name string) (io.ReadCloser, error) {
	file := a.files[strings.ToLower(name)]
	if file == nil {
		return nil, fmt.Errorf("it is damaged: its part %.100q is missing", name)
	}
	size := file.UncompressedSize64
	switch {
	case file.Flags&1 != 0:
		return nil, parts.ErrEncrypted
	case size > smallPart && size/maxRatio > file.CompressedSize64:
		return nil, fmt.Errorf("it expands to more than the limit of %d times its size", maxRatio)
	case size > maxExpandedBytes-a.expanded:
		return nil, fmt.Errorf("it expands to more than the limit of %d MiB", maxExpandedBytes>>20)
	}
	a.expanded += size
	return file.Open()
}

// part is one XML file of a document, with what it refers to.
type part struct {
	*archive
	name      string
	root      string // the name of its root element; set only for the main part
	relations map[string]relation
}

type relation struct {
	kind, name string // name is a part's, or an address if external
	external   bool
}

func (a *archive) part(name string) (part, error) {
	found := part{archive: a, name: name, relations: map[string]relation{}}
	folder, base := path.Split(name)
	list := folder + "_rels/" + base + ".rels"
	if a.files[strings.ToLower(list)] == nil {
		return found, nil
	}
	err := a.each(list, func(n *node) error {
		entry := relation{kind: path.Base(n.attr("Type")), name: n.attr("Target"), external: n.attr("TargetMode") == "External"}
		if !entry.external {
			entry.name = a.resolve(folder, entry.name)
		}
		found.relations[n.attr("Id")] = entry
		return nil
	}, "Relationship")
	return found, err
}

func (a *archive) resolve(folder, target string) string {
	if path.IsAbs(target) {
		folder = ""
	}
	name := path.Join("/", folder, target)[1:]
	if unescaped, err := url.PathUnescape(name); err == nil && a.files[strings.ToLower(name)] == nil {
		return unescaped
	}
	return name
}

func (a *archive) mainPart() (part, error) {
	top, err := a.part("")
	if err != nil {
		return part{}, err
	}
	names := top.related("officeDocument")
	// A script that writes a document by hand may leave out the list that names its main part.
	for _, usual := range []string{"word/document.xml", "ppt/presentation.xml", "xl/workbook.xml"} {
		if a.files[usual] != nil {
			names = append(names, usual)
		}
	}
	if len(names) == 0 || path.Ext(names[0]) == ".bin" {
		return part{}, ErrOtherFormat
	}
	main, err := a.part(names[0])
	if err == nil {
		main.root, err = a.rootName(main.name)
	}
	return main, err
}

// related returns the names of the parts of one kind that p refers to, in a fixed order.
func (p part) related(kind string) []string {
	var names []string
	for _, r := range p.relations {
		if r.kind == kind && !r.external {
			names = append(names, r.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// eachRelated is each for all the parts of one kind that p refers to.
func (p part) eachRelated(kind string, visit func(*node) error, elements ...string) error {
	for _, name := range p.related(kind) {
		if err := p.each(name, visit, elements...); err != nil {
			return err
		}
	}
	return nil
}
