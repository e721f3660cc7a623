package sources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

// folder is the sources folder as one agent may see it. A file's key is its path inside, with slashes.
type folder struct {
	disk *tool.Files
	root scope.Path
}

func (s *Sources) folder(in *tool.Files) (folder, error) {
	root, err := in.Resolve(s.dir, scope.Read)
	return folder{in, root}, err
}

// key returns the key of a real path, if it is inside the folder.
func (f folder) key(realPath string) (key string, inside bool) {
	inner, inside := strings.CutPrefix(realPath, strings.TrimSuffix(f.root.Real, separator)+separator)
	return filepath.ToSlash(inner), inside
}

// visibleKey is key for a path that was claimed, which a symlink must not have led out of sight.
func (f folder) visibleKey(p scope.Path) (string, error) {
	key, inside := f.key(p.Real)
	if !inside || isHidden(key) {
		return "", fmt.Errorf("%s is a symlink to a hidden place, or out of the sources folder", f.disk.Display(p.Named))
	}
	return key, nil
}

// existingKey is visibleKey for a path that must be a file.
func (f folder) existingKey(p scope.Path) (string, error) {
	file, err := f.disk.Peek(p)
	if err != nil {
		return "", err
	}
	file.Close()
	return f.visibleKey(p)
}

// path resolves a key that Corral chose itself, where no symlink has any business.
func (f folder) path(key string, access scope.Access) (scope.Path, error) {
	p, err := f.disk.Resolve(filepath.Join(f.root.Named, key), access)
	if found, _ := f.key(p.Real); err == nil && found != key {
		err = fmt.Errorf("%s is reached through a symlink; remove the symlink", f.display(key))
	}
	return p, err
}

func (f folder) display(key string) string { return f.disk.Display(filepath.Join(f.root.Named, key)) }

// isFree reports whether a new file may be made at a path, and nothing is there.
func (f folder) isFree(p scope.Path) bool {
	file, err := f.disk.Peek(p)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, fs.ErrNotExist)
}

// source is a file in plain sight.
type source struct {
	key  string
	path scope.Path
	info fs.FileInfo
}

// files returns the sources that the agent may see, in order of name.
func (f folder) files(ctx context.Context) ([]source, error) {
	var found []source
	err := f.disk.Walk(ctx, f.root, func(entry scope.Entry) error {
		key, err := filepath.Rel(f.root.Named, entry.Named)
		switch {
		case err != nil || key == ".":
			return err
		case isHidden(key) && entry.IsDir():
			return fs.SkipDir
		case isHidden(key) || entry.IsDir():
			return nil
		}
		if info, err := os.Lstat(entry.Real); err == nil { // else it has just been removed
			found = append(found, source{filepath.ToSlash(key), entry.Path, info})
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return found, err
}
