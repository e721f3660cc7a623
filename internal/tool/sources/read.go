package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/markdown"
	"github.com/corral/corral/internal/content/parts"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/media"
)

type listInput struct {
	Offset int `json:"offset,omitempty" jsonschema:"Where to go on in a long list, from the note at the end of the last part"`
}

func (s *Sources) listTool() *tool.Tool {
	return tool.New(tool.Def[listInput]{
		Name: "list_sources",
		Description: "Lists the user's original files, with the size, last change and origin of each. " +
			"Read documents with extract_text or Read, and text and images with Read.",
		Claim: func(listInput) (tool.Claims, error) {
			return tool.Claims{Paths: []tool.PathClaim{{Name: s.dir, Access: scope.Read}}}, nil
		},
		Run: s.list,
	})
}

// list changes nothing, so a file that the user dropped in reaches the manifest with the next change.
func (s *Sources) list(ctx context.Context, call *tool.Call, in listInput) (tool.Result, error) {
	f := folder{call.Files, call.Paths[0]}
	files, err := f.files(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	known := s.provenance(f)
	visible := map[string]bool{}
	for _, file := range files {
		visible[file.key] = true
		call.Files.Cite(file.path.Real)
	}
	var lines []string
	for _, file := range files {
		line := fmt.Sprintf("%s (%s, changed %s, %s", f.display(file.key), size(file.info.Size()),
			file.info.ModTime().Format("2006-01-02 15:04"), known.describe(f, file.path))
		if older := known.replaces[file.key]; visible[older] {
			line += ", replaces " + f.display(older)
		}
		lines = append(lines, line+")")
	}
	page, err := markdown.Page(call.Mask.String(strings.Join(lines, "\n")), in.Offset, call.Room())
	return tool.Result{Text: cmp.Or(page, "There are no sources yet."), NothingFound: len(files) == 0}, cmp.Or(err, known.err)
}

// describe names only a download's host: the rest of an address can carry a message to a later session.
func (p *provenance) describe(f folder, file scope.Path) string {
	origin := p.origin(f, file)
	address, err := url.Parse(origin)
	switch {
	case p.err == nil && origin == fromUser:
		return "from the user"
	case p.err == nil && err == nil && address.Host != "":
		return fmt.Sprintf("downloaded from %.100s", address.Host)
	}
	return "origin unknown"
}

func size(bytes int64) string {
	switch {
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	case bytes >= 1<<10:
		return fmt.Sprintf("%d KiB", bytes>>10)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

type extractInput struct {
	Source string `json:"source" jsonschema:"The file's path, as list_sources gives it"`
	From   int    `json:"from,omitempty" jsonschema:"The first page, slide, sheet, cell, or block (paragraph or table) to read, counted from 1"`
	To     int    `json:"to,omitempty" jsonschema:"The last one to read"`
	Offset int    `json:"offset,omitempty" jsonschema:"Where to go on in a long text, from the note at the end of the last part"`
}

func (s *Sources) extractTool() *tool.Tool {
	return tool.New(tool.Def[extractInput]{
		Name:        "extract_text",
		Description: "Reads a PDF, a notebook, or a Word, PowerPoint, Excel or OpenDocument file as Markdown, with its tables and notes. For images and text files use Read.",
		Claim: func(in extractInput) (tool.Claims, error) {
			if in.Source == "" {
				return tool.Claims{}, errors.New("source must name a file")
			}
			if min(in.From, in.To, in.Offset) < 0 || in.To > 0 && in.To < in.From {
				return tool.Claims{}, errors.New("from, to and offset must not be negative, nor to less than from")
			}
			return tool.Claims{Paths: []tool.PathClaim{{Name: s.locate(in.Source), Access: scope.Read}}}, nil
		},
		Run: extract,
	})
}

func extract(ctx context.Context, call *tool.Call, in extractInput) (tool.Result, error) {
	path := call.Paths[0]
	file, err := call.Files.Open(path)
	if err != nil {
		return tool.Result{}, fmt.Errorf("%w%s", err, elsewhere(call, in.Source))
	}
	defer file.Close()
	source, err := media.Source(file, path.Named)
	if err != nil {
		return tool.Result{}, err
	}
	name := call.Files.Display(path.Named)
	reading, err := media.Read(ctx, call, source, parts.Range{From: in.From, To: in.To})
	if err != nil {
		return tool.Result{}, fmt.Errorf("%s cannot be read: %w", name, err)
	}
	if reading.Text == "" {
		return tool.Result{Text: name + " holds no text."}, nil
	}
	return reading.Page(name, in.Offset, "from %d and to %d")
}

// elsewhere helps with a name that was meant from the project, as Read takes it, and not from the sources.
func elsewhere(call *tool.Call, name string) string {
	if hint := call.Files.Lookalike(call.Paths[0]); hint != "" {
		return "; " + hint
	}
	meant, err := call.Files.Resolve(name, scope.Read)
	if err != nil || meant.Real == call.Paths[0].Real || call.Files.Check(meant) != nil {
		return ""
	}
	return "; for a file outside the sources folder, give its absolute path: " + meant.Named
}
