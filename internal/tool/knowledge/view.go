package knowledge

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
)

// view is the wiki as one call may see it: as it is on disk now, without the denied pages.
type view struct {
	catalogue
	wiki *Wiki
	call *tool.Call
}

func (w *Wiki) look(ctx context.Context, call *tool.Call) (*view, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.mask != call.Mask {
		w.mask, w.last = call.Mask, catalogue{}
	}
	now, err := w.last.refresh(ctx, call, w.dir)
	if err != nil {
		return nil, err
	}
	w.last = now
	return &view{now, w, call}, nil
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
		return nil, "", nil, fmt.Errorf("the page %s is damaged: %w. It stays as it is until the user repairs it", id, p.damage)
	}
	return p, text, doc, nil
}

// hint names a page with the same slug or a similar id, but none that would expose the session: an error cannot say that it did.
func (v *view) hint(id string) string {
	var ids []string
	for _, p := range v.pages {
		if p.listed() && (v.call.Exposed || !p.untrusted) {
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
	v.call.Files.Cite(v.byKey[key(nearest)].path.Real)
	return " (did you mean " + nearest + "?)"
}
