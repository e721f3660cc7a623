package knowledge

import (
	"context"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/tool"
)

// FirstUntrusted returns the first of the files that is a page with "untrusted" in its front matter,
// or "". All paths are real.
func (w *Wiki) FirstUntrusted(in *scope.Scope, mask *redact.Redactor, files []string) (string, error) {
	root, err := in.Resolve(w.dir, scope.ReadKnowledge)
	inWiki := func(file string) bool { return pathname.Within(file, root.Real) }
	if err != nil || !slices.ContainsFunc(files, inWiki) {
		return "", err
	}
	reader := &tool.Call{Files: tool.NewFiles(tool.FilesConfig{Scope: in, Judged: []scope.Path{root}}), Mask: mask}
	v, err := w.look(context.Background(), reader)
	if err != nil {
		return "", err
	}
	wanted := map[string]bool{}
	for _, file := range files {
		wanted[file] = true
	}
	for _, p := range v.pages {
		if p.untrusted && wanted[p.path.Real] {
			return p.path.Real, nil
		}
	}
	return "", nil
}
