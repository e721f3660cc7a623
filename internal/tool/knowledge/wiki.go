// Package knowledge is the agent's wiki: Markdown pages with front matter, a folder for each type.
package knowledge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/redact"
	"github.com/corral/corral/internal/scope"
	"github.com/corral/corral/internal/suggest"
	"github.com/corral/corral/internal/tool"
)

// Wiki is one folder of pages. It is safe for concurrent use, by several processes too.
type Wiki struct {
	dir    string
	warned sync.Map // the generated files that the person was warned of

	mu    sync.Mutex
	mask  *redact.Redactor // that the known pages were masked with
	known map[string]*page // by the file's name; replaced, never changed
}

// New returns the wiki in a folder, whose path is absolute. It reads nothing yet.
func New(dir string) *Wiki { return &Wiki{dir: dir} }

// Tools returns the knowledge_* tools.
func (w *Wiki) Tools() []*tool.Tool {
	return []*tool.Tool{
		w.indexTool(), w.searchTool(), w.readTool(), w.checkTool(),
		w.createTool(), w.editTool(), w.rewriteTool(), w.supersedeTool(), w.retireTool(),
	}
}

func (w *Wiki) file(id string) string { return filepath.Join(w.dir, filepath.FromSlash(id)+".md") }

// claim names the file of a page, and the text that would be stored there.
func (w *Wiki) claim(written string, access scope.Access, stores ...string) (tool.Claims, error) {
	id, err := parseID(written)
	if err != nil {
		return tool.Claims{}, err
	}
	return tool.Claims{Paths: []tool.PathClaim{{Name: w.file(id), Access: access}}, Stores: stores}, nil
}

func (w *Wiki) claimFolder() tool.Claims {
	return tool.Claims{Paths: []tool.PathClaim{{Name: w.dir, Access: scope.ReadKnowledge}}}
}

// view is the wiki as one call may see it: as it is on disk now, without the denied pages.
type view struct {
	wiki   *Wiki
	call   *tool.Call
	pages  []*page // in order of their files' names
	byKey  map[string]*page
	strays []stray
}

// stray is a Markdown file that does not count as a page.
type stray struct{ name, real, why string }

// look reads again only the files that changed.
func (w *Wiki) look(ctx context.Context, call *tool.Call) (*view, error) {
	root, err := call.Scope.Resolve(w.dir, scope.ReadKnowledge)
	if err != nil {
		return nil, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.mask != call.Mask {
		w.mask, w.known = call.Mask, nil
	}
	v := &view{wiki: w, call: call, byKey: make(map[string]*page, len(w.known))}
	known := make(map[string]*page, len(w.known))
	err = call.Scope.Walk(ctx, root, func(entry scope.Entry) error {
		name := strings.TrimPrefix(filepath.ToSlash(entry.Named[len(root.Named):]), "/")
		hidden := name != "" && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && trimExtension(name) != name {
			if p := v.add(name, entry, w.known[name]); p != nil {
				known[name] = p
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	w.known = known
	return v, nil
}

// add takes in a Markdown file, given what was known of it, and returns its page if it is one.
func (v *view) add(name string, entry scope.Entry, p *page) *page {
	if p == nil || !p.current(entry) {
		id, err := parseID(name)
		if err != nil {
			if !strings.EqualFold(name, indexFile) && !strings.EqualFold(name, logFile) {
				v.strays = append(v.strays, stray{name, entry.Real, "it is not directly in the folder of a type"})
			}
			return nil
		}
		p, _, _ = load(v.call, id, entry.Path)
	}
	if v.byKey[p.key] != nil {
		v.strays = append(v.strays, stray{name, entry.Real, "another file has its name in other letter case"})
		return nil
	}
	v.pages, v.byKey[p.key] = append(v.pages, p), p
	return p
}

// open reads a page afresh. The text and the document are unmasked.
func (v *view) open(written string) (*page, string, *document, error) {
	id, err := parseID(written)
	if err != nil {
		return nil, "", nil, err
	}
	known := v.byKey[key(id)]
	if known == nil {
		return nil, "", nil, fmt.Errorf("there is no page %s%s", id, v.hint(id))
	}
	p, text, doc := load(v.call, known.id, known.path)
	if p.damage != nil {
		return nil, "", nil, fmt.Errorf("the page %s is damaged: %w. It stays as it is until the person repairs it", id, p.damage)
	}
	return p, text, doc, nil
}

// hint names a page with the same slug or a similar id, but no untrusted one.
func (v *view) hint(id string) string {
	var ids []string
	for _, p := range v.pages {
		if p.listed() && !p.untrusted {
			ids = append(ids, p.id)
		}
	}
	nearest := suggest.Nearest(id, ids)
	if i := slices.IndexFunc(ids, func(other string) bool { return filepath.Base(other) == filepath.Base(id) }); i >= 0 {
		nearest = ids[i]
	}
	if nearest == "" {
		return ""
	}
	return " (did you mean " + nearest + "?)"
}
