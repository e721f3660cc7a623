package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// masker builds the masks. A mask is a layer between a real folder and the command's changes. It has a
// whiteout for each absent path, or else what must stand there: mount points, and placeholders for git.
type masker struct {
	*view
	scratch string
	root    *os.Root // of scratch
	// foreignOwner is set if the command could read any file of a user that it knows.
	foreignOwner bool

	masks   map[string]string // the name of each overlaid folder's mask
	made    map[string]bool   // by real path
	copying []string          // the real folders on the way, the shallowest first
}

// makeMasks returns the mask of each overlaid folder that needs one.
func (v *view) makeMasks(scratch string, foreignOwner bool) (map[string]string, error) {
	root, err := os.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	m := &masker{view: v, scratch: scratch, root: root, foreignOwner: foreignOwner, masks: map[string]string{}, made: map[string]bool{}}
	errs := []error{m.addMountPoints()}
	for _, index := range v.layout.Indexes {
		errs = append(errs, m.addTracked(index))
	}
	for path, p := range v.places {
		if p.kind == absent && !m.made[path] {
			errs = append(errs, m.add(path, func(dir int, name string) error { return unix.Mknodat(dir, name, unix.S_IFCHR, 0) }))
		}
	}
	for _, dir := range slices.Backward(m.copying) {
		errs = append(errs, resemble(filepath.Join(scratch, m.name(dir)), dir))
	}
	for dir, name := range m.masks {
		m.masks[dir] = filepath.Join(scratch, name)
	}
	return m.masks, errors.Join(errs...)
}

// overlayAround returns the overlaid folder that a path lies in, or "".
func (m *masker) overlayAround(path string) string {
	top := m.top(filepath.Dir(path))
	if m.places[top].kind == absent {
		top = m.top(filepath.Dir(top))
	}
	if kind := m.places[top].kind; kind != layered && kind != masked {
		return ""
	}
	return top
}

// name returns where a real path stands in its mask.
func (m *masker) name(path string) string {
	top := m.overlayAround(path)
	return m.masks[top] + path[len(top):]
}

// add makes the folders on the way to a path, and then calls create with a descriptor of the last.
func (m *masker) add(path string, create func(dir int, name string) error) error {
	top, parent := m.overlayAround(path), filepath.Dir(path)
	if m.masks[top] == "" {
		m.masks[top] = "mask" + strconv.Itoa(len(m.masks))
		if err := m.root.Mkdir(m.masks[top], 0o755); err != nil {
			return err
		}
	}
	if parent != top && !m.made[parent] {
		if err := m.addFolder(parent); err != nil {
			return err
		}
	}
	dir, err := m.root.Open(filepath.Dir(m.name(path)))
	if err != nil {
		return err
	}
	defer dir.Close()
	m.made[path] = true
	return create(int(dir.Fd()), filepath.Base(path))
}

func (m *masker) addFolder(path string) error {
	return m.add(path, func(dir int, name string) error {
		if err := unix.Mkdirat(dir, name, 0o755); err != nil {
			return err
		}
		if m.places[path].kind == absent {
			return unix.Lsetxattr(through(dir, name), "user.overlay.opaque", []byte("y"), 0)
		}
		if kind := m.at(path).kind; kind == layered || kind == masked {
			m.copying = append(m.copying, path)
		}
		return nil
	})
}

// through returns a short path to an entry of an open folder.
func through(dir int, name string) string { return "/proc/self/fd/" + strconv.Itoa(dir) + "/" + name }

// addMountPoints makes way for what is shown inside an absent folder.
func (m *masker) addMountPoints() (err error) {
	for _, path := range slices.Sorted(maps.Keys(m.places)) {
		switch {
		case m.at(filepath.Dir(path)).kind != absent:
		case m.places[path].mode.IsDir():
			err = errors.Join(err, m.addFolder(path))
		default:
			err = errors.Join(err, m.add(path, func(dir int, name string) error { return unix.Mknodat(dir, name, unix.S_IFREG, 0) }))
		}
	}
	for link, target := range m.links {
		if _, isPlace := m.places[link]; !isPlace && m.at(link).kind == absent {
			err = errors.Join(err, m.add(link, func(dir int, name string) error { return unix.Symlinkat(target, dir, name) }))
		}
	}
	return err
}

// addTracked gives each absent path that git tracks a placeholder, or git would commit its removal.
// It adds a copy of the index that describes the placeholders, so that git takes them for unchanged unread.
func (m *masker) addTracked(index *layout.Index) error {
	patched, placed := gitfile.Index{Data: slices.Clone(index.Data), SHA256: index.SHA256}, false
	for _, entry := range index.Unseen {
		path := filepath.Join(index.Tree, entry.Name)
		top := m.top(path)
		fits := m.places[top].mode.IsDir() || path == top
		if entry.Sparse || m.places[top].kind != absent || !fits || m.made[path] {
			continue
		}
		if entry.Mode.IsDir() { // a submodule
			_ = m.addFolder(path)
			continue
		}
		var status unix.Stat_t
		err := m.add(path, func(dir int, name string) error {
			return errors.Join(m.placeholder(through(dir, name), path, entry), unix.Fstatat(dir, name, &status, unix.AT_SYMLINK_NOFOLLOW))
		})
		switch {
		case status.Ino == 0:
			delete(m.made, path) // it is absent then, like a file that git does not track
		case err != nil:
			return err
		default:
			patched.SetStat(entry, m.gitStat(&status))
			placed = true
		}
	}
	info, err := os.Lstat(index.Path)
	if kind := m.at(index.Path).kind; !placed || err != nil || (kind != layered && kind != masked) || m.made[index.Path] {
		return nil //nolint:nilerr // there is no index in sight to change
	}
	patched.Seal()
	return m.add(index.Path, func(dir int, name string) error {
		// By the index's own time, git knows which files may have changed too soon for their stat to tell.
		return errors.Join(os.WriteFile(through(dir, name), patched.Data, 0o644), os.Chtimes(through(dir, name), time.Time{}, info.ModTime()))
	})
}

// placeholder makes a file that cannot be read. A symlink stays a symlink: its target is denied, if at all, by its own name.
func (m *masker) placeholder(name, actual string, entry gitfile.Entry) error {
	if entry.Mode.Type() == fs.ModeSymlink {
		if dir := filepath.Dir(actual); realPath(dir) != dir {
			return realpath.ErrLink
		}
		target, err := os.Readlink(actual)
		if err != nil {
			return err
		}
		return os.Symlink(target, name)
	}
	// The index may land with this size, and the user's git must then still read the real file to tell.
	size := int64(entry.Size)
	if size == 0 {
		if info, err := os.Lstat(actual); err == nil {
			size = info.Size()
		}
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, entry.Mode&0o100)
	if err != nil {
		return err
	}
	if m.foreignOwner {
		err = file.Chown(unmappedUser(), -1)
	}
	return errors.Join(err, file.Truncate(size), file.Close(), os.Chtimes(name, time.Time{}, time.Unix(launcher.PlaceholderTime, 0)))
}

// gitStat returns a file's status as git will see it in the sandbox.
func (m *masker) gitStat(status *unix.Stat_t) gitfile.Stat {
	const nobody = 65534 // what the kernel shows for a user who is not mapped
	stat := gitfile.Stat{
		Changed:  [2]uint32{uint32(status.Ctim.Sec), uint32(status.Ctim.Nsec)},
		Modified: [2]uint32{uint32(status.Mtim.Sec), uint32(status.Mtim.Nsec)},
		Device:   uint32(status.Dev), Inode: uint32(status.Ino), User: status.Uid, Group: status.Gid, Size: uint32(status.Size),
	}
	if int(stat.User) != os.Geteuid() {
		stat.User = nobody
	}
	return stat
}
