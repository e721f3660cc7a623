// Package sources keeps the user's originals: they are added to, and never overwritten.
package sources

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const (
	manifestName  = scope.SourcesManifest
	retiredFolder = scope.RetiredSources
	separator     = string(filepath.Separator)
)

// Sources is one folder of originals. It is safe for concurrent use.
type Sources struct {
	dir   string
	hosts *netrule.Hosts

	mu   sync.Mutex
	last *provenance
}

// New returns the originals in an absolute folder. It touches nothing.
func New(dir string, hosts *netrule.Hosts) *Sources {
	return &Sources{dir: filepath.Clean(dir), hosts: hosts}
}

// Tools returns the tools that work on the folder.
func (s *Sources) Tools() []*tool.Tool {
	return []*tool.Tool{s.listTool(), s.extractTool(), s.downloadTool(), s.requestTool(), s.retireTool()}
}

// locate returns the absolute path of a source that is named with or without the folder in front.
func (s *Sources) locate(name string) string {
	name = filepath.Clean(name)
	if filepath.IsAbs(name) {
		return name
	}
	for prefix := s.dir; strings.Contains(prefix, separator); {
		_, prefix, _ = strings.Cut(prefix, separator)
		if rest, found := strings.CutPrefix(name+separator, prefix+separator); found {
			return filepath.Join(s.dir, rest)
		}
	}
	return filepath.Join(s.dir, name)
}

// claim is a claim on a file that must be in plain sight inside the folder.
func (s *Sources) claim(field, name string, access scope.Access) (tool.PathClaim, error) {
	path := s.locate(name)
	inner, err := filepath.Rel(s.dir, path)
	switch {
	case err != nil || !filepath.IsLocal(inner) || strings.HasPrefix(name, "~/"):
		err = errors.New("leaves the sources folder")
	case inner == "." || strings.HasSuffix(name, "/"):
		err = errors.New("names no file")
	case isHidden(inner):
		err = errors.New("is hidden: no part of it may start with a dot")
	case strings.ContainsFunc(inner, func(r rune) bool { return r < ' ' }):
		err = errors.New("holds a control character")
	default:
		return tool.PathClaim{Name: path, Access: access}, nil
	}
	return tool.PathClaim{}, fmt.Errorf("%s %q %w; write a path inside it, such as reports/2025.pdf", field, name, err)
}

func isHidden(inner string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(inner), "/"), func(part string) bool { return strings.HasPrefix(part, ".") })
}
