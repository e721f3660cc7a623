package extension

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxTreeSize  = 1 << 30
	maxTreeFiles = 100_000
	maxTreeDepth = 64
)

var errTooLarge = fmt.Errorf("the extension is larger than the limit of %d GiB or %d files", maxTreeSize>>30, maxTreeFiles)

// tree writes an extension's files, whose names and symlinks are a stranger's. Whatever
// they came from, the same files make the same tree.
type tree struct {
	root  *os.Root
	size  int64
	files int
	links []string
}

// admit counts a file against the limits and makes its folder.
func (t *tree) admit(name string, size int64) error {
	t.size, t.files = t.size+size, t.files+1
	switch {
	case t.size > maxTreeSize || t.files > maxTreeFiles:
		return errTooLarge
	case !fs.ValidPath(name) || !filepath.IsLocal(name):
		return fmt.Errorf("%q cannot be the name of a file in an extension", name)
	case strings.Count(name, "/") >= maxTreeDepth:
		return fmt.Errorf("%.80s… is more than the limit of %d folders deep", name, maxTreeDepth)
	}
	return t.root.MkdirAll(path.Dir(name), 0o700)
}

func (t *tree) addFile(name string, executable bool, size int64, content io.Reader) error {
	if err := t.admit(name, size); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if executable {
		mode = 0o700
	}
	file, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, size)
	return errors.Join(err, file.Close())
}

func (t *tree) addLink(name, target string) error {
	if err := t.admit(name, int64(len(target))); err != nil {
		return err
	}
	if !filepath.IsLocal(path.Join(path.Dir(name), target)) || path.IsAbs(target) {
		return fmt.Errorf("%s is a symlink to %s, outside the extension: replace it with a copy", name, target)
	}
	t.links = append(t.links, name)
	return t.root.Symlink(target, name)
}

// checkLinks is for when all are in place, since a symlink can get out by way of another.
func (t *tree) checkLinks() error {
	for _, name := range t.links {
		if _, err := t.root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the symlink %s does not stay inside the extension: %w", name, err)
		}
	}
	return nil
}

// unwanted knows the files of a source that are no part of the plugin.
func unwanted(name string) bool {
	parts := strings.Split(strings.ToLower(name), "/")
	return parts[0] == packagesDir || parts[0] == ".corral" || slices.Contains(parts, ".git")
}

// copyFolder adds a folder's files below prefix, but for those that skip names.
func (t *tree) copyFolder(ctx context.Context, from, prefix string, skip func(name string) bool) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return fs.WalkDir(source.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, ctx.Err())
		case entry.IsDir() && skip(name):
			return fs.SkipDir
		case entry.IsDir() || skip(name):
			return nil
		case entry.Type() == fs.ModeSymlink:
			target, err := source.Readlink(name)
			if err != nil {
				return err
			}
			return t.addLink(path.Join(prefix, name), filepath.ToSlash(target))
		case entry.Type().IsRegular():
			return t.copyFile(source, name, path.Join(prefix, name))
		}
		return fmt.Errorf("%s is not a file, a folder or a symlink", name)
	})
}

func (t *tree) copyFile(source *os.Root, from, to string) error {
	file, err := source.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return t.addFile(to, info.Mode()&0o100 != 0, info.Size(), file)
}

// hashTree returns a SHA-256 over every path, executable bit, symlink target and byte below dir.
func hashTree(dir string) (string, error) {
	sum, buffer := sha256.New(), make([]byte, 64<<10)
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := filepath.ToSlash(file[len(dir):])
		switch {
		case entry.IsDir():
			fmt.Fprintf(sum, "folder\x00%s\x00", name)
			return nil
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(file)
			fmt.Fprintf(sum, "link\x00%s\x00%s\x00", name, filepath.ToSlash(target))
			return err
		case entry.Type().IsRegular():
			return hashFile(sum, file, name, buffer)
		}
		return fmt.Errorf("%s is not a file, a folder or a symlink", file)
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}

func hashFile(sum io.Writer, path, name string, buffer []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	fmt.Fprintf(sum, "file\x00%s\x00%03o\x00%d\x00", name, info.Mode()&0o111, info.Size())
	_, err = io.CopyBuffer(sum, io.LimitReader(file, info.Size()), buffer)
	return err
}
