package sources

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// provenance is one reading of the manifest, arranged to say quickly where a file came from.
type provenance struct {
	stamp    fs.FileInfo // of the manifest; nil if there is none
	err      error
	origins  map[string]string           // of downloads, by lower-case key, since a disk may ignore case
	content  map[int64]map[string]string // the same by size and hash
	replaces map[string]string
}

// FirstDownloaded returns the first of the files that is a download, or "". With no files, it
// returns the sources folder if that may hold a download.
func (s *Sources) FirstDownloaded(in *scope.Scope, realPaths []string) string {
	if len(realPaths) == 0 && s.AnyDownloaded(in) {
		return s.dir
	}
	for _, path := range realPaths {
		if s.Downloaded(in, path) {
			return path
		}
	}
	return ""
}

// Downloaded reports whether a file is a download, under any name. Whenever it cannot tell, it says yes.
func (s *Sources) Downloaded(in *scope.Scope, realPath string) bool {
	file := scope.Path{Named: realPath, Real: realPath, Access: scope.Read}
	f, err := s.folderIn(in, file)
	if err != nil {
		return true
	}
	p := s.provenance(f)
	if p.err != nil {
		_, inside := f.key(realPath)
		return inside
	}
	return p.origin(f, file) != fromUser
}

// AnyDownloaded reports whether Downloaded may say yes to some file.
func (s *Sources) AnyDownloaded(in *scope.Scope) bool {
	f, err := s.folderIn(in)
	if err != nil {
		return true
	}
	p := s.provenance(f)
	return p.err != nil || len(p.origins)+len(p.content) > 0
}

// folderIn is folder outside any call, for reading it and the other paths.
func (s *Sources) folderIn(in *scope.Scope, others ...scope.Path) (folder, error) {
	root, err := in.Resolve(s.dir, scope.Read)
	return folder{tool.NewFiles(tool.FilesConfig{Scope: in, Judged: append(others, root)}), root}, err
}

// origin returns fromUser or a download's address, or "" if it cannot tell.
func (p *provenance) origin(f folder, file scope.Path) string {
	key, inside := f.key(file.Real)
	if origin, found := p.origins[strings.ToLower(key)]; inside && found {
		return origin
	}
	if len(p.content) == 0 {
		return fromUser
	}
	info, err := os.Lstat(file.Real)
	if err != nil {
		return ""
	}
	alike := p.content[info.Size()]
	if alike == nil {
		return fromUser
	}
	hash, err := f.hash(file)
	if origin, found := alike[hash]; found || err != nil {
		return origin
	}
	return fromUser
}

// provenance reads the manifest again only if it has changed, as another process may make it.
func (s *Sources) provenance(f folder) *provenance {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil || !s.last.isCurrent(f) {
		s.last = f.readProvenance()
	}
	return s.last
}

func (p *provenance) isCurrent(f folder) bool {
	now, err := os.Lstat(filepath.Join(f.root.Real, manifestName))
	if p.stamp == nil || err != nil {
		return p.stamp == nil && errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(now, p.stamp) && now.Size() == p.stamp.Size() && now.ModTime().Equal(p.stamp.ModTime()) && now.Mode() == p.stamp.Mode()
}

func (f folder) readProvenance() *provenance {
	p := &provenance{origins: map[string]string{}, replaces: map[string]string{}, content: map[int64]map[string]string{}}
	var err error
	if p.stamp, err = os.Lstat(filepath.Join(f.root.Real, manifestName)); errors.Is(err, fs.ErrNotExist) {
		return p
	}
	var m *manifest
	if m, p.err = f.load(); p.err != nil {
		return p
	}
	for key, r := range m.Files {
		if r.Origin != fromUser {
			p.origins[strings.ToLower(key)], p.replaces[key] = r.Origin, r.Replaces
		}
	}
	for _, d := range m.Downloads {
		if p.content[d.Size] == nil {
			p.content[d.Size] = map[string]string{}
		}
		p.content[d.Size][d.SHA256] = d.URL
	}
	return p
}
