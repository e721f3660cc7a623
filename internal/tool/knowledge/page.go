package knowledge

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/internal/tool"
)

const (
	maxTitle    = 200 // characters
	titleWeight = 3   // a word of the title or slug counts as this many of the text
)

// page is what is kept in memory of a file, all of it masked. It is never changed once made.
type page struct {
	id, key string
	path    scope.Path
	info    fs.FileInfo // nil if it must be read again
	damage  error

	title, supersededBy string
	untrusted, retired  bool
	links               []string
	terms               terms
}

// load reads a page's file, and returns its text and document unmasked. The document is nil if the page is damaged.
func load(call *tool.Call, id string, at scope.Path) (p *page, text string, doc *document) {
	p = &page{id: id, key: key(id), path: at}
	file, err := call.Files.Peek(at)
	if err != nil {
		p.damage = err
		return p, "", nil
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && settled(info.ModTime()) {
		p.info = info
	}
	if text, p.damage = textfile.Decode(file, maxPage); p.damage == nil {
		doc, p.damage = parseDocument(text)
	}
	if doc == nil {
		p.untrusted = strings.Contains(text, untrustedField+":")
		return p, "", nil
	}
	p.title = oneLine(call.Mask.String(cmp.Or(doc.title(), path.Base(id))))
	p.supersededBy = oneLine(call.Mask.String(doc.text(supersededField)))
	p.untrusted, p.retired = doc.flagged(untrustedField), doc.flagged(retiredField)
	body := call.Mask.String(doc.body)
	p.links = links(id, body)
	if !p.retired {
		heading := p.title + "\n" + call.Mask.String(path.Base(id)) + "\n"
		p.terms = count(strings.Repeat(heading, titleWeight) + call.Mask.String(doc.ownFields()) + body)
	}
	return p, text, doc
}

func oneLine(text string) string {
	return printable.Short(strings.Join(strings.Fields(text), " "), maxTitle)
}

// settled reports whether a later change is sure to give the file another time.
func settled(changed time.Time) bool {
	tick := 20 * time.Millisecond
	if changed.Nanosecond() == 0 {
		tick = 2 * time.Second // the disk counts whole seconds
	}
	return time.Since(changed).Abs() > tick
}

func (p *page) current(entry scope.Entry) bool {
	info, err := entry.Info()
	return err == nil && p.info != nil && p.path == entry.Path && info.Size() == p.info.Size() &&
		info.ModTime().Equal(p.info.ModTime()) && os.SameFile(info, p.info)
}

// listed reports whether the page belongs in the index and in searches.
func (p *page) listed() bool { return p.damage == nil && !p.retired }

// label is the page's line in a list.
func (p *page) label() string { return printable.Line(p.id) + ": " + p.title + p.remarks() }

func (p *page) remarks() string {
	if p.supersededBy == "" {
		return ""
	}
	return " (superseded by " + p.supersededBy + ")"
}
