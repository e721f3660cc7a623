package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/realpath"
)

const (
	opaqueAttribute = "user.overlay.opaque"
	// A file or new folder that the program already sees as it is, and that is larger than
	// these, is not copied. Copying it would only wake the program's file watchers.
	maxCopiedBytes   = 4 << 20
	maxCopiedEntries = 2000
)

// overlay repeats changes to a real folder in the overlay that a running program has in its place.
// It writes through the mount, as the program would, so the kernel updates its caches and wakes the program's file watchers.
//
// The program can change the overlay at any moment. Every path goes through an os.Root, so a symlink
// leads at worst to another place in the program's own layer. A file that the program changed itself is left alone.
type overlay struct {
	dir    string   // the real folder
	mount  *os.File // keeps merged attached
	config *os.File // of the file system, from fspick
	merged *os.Root // what the program sees
	upper  *os.Root // its layer
	// replayed has what each replay left in the layer, by the path relative to dir.
	replayed map[string]stamp
	// uncopied are the new folders that were too large to copy.
	uncopied map[string]bool
}

// stamp tells an entry of a layer from any later one under the same name.
type stamp struct {
	kind          fs.FileMode
	inode         uint64
	size, changed int64
}

const whiteoutKind = fs.ModeDevice | fs.ModeCharDevice

func stampOf(info fs.FileInfo) stamp {
	s := stamp{kind: info.Mode().Type()}
	if s.kind != whiteoutKind { // all whiteouts may share an inode
		s.inode = info.Sys().(*syscall.Stat_t).Ino
	}
	if s.kind != whiteoutKind && !info.IsDir() {
		s.size, s.changed = info.Size(), changeTime(info).UnixNano()
	}
	return s
}

func openOverlay(dir, upper string, mount, config *os.File) (*overlay, error) {
	merged, err := os.OpenRoot(through(int(mount.Fd()), "."))
	if err != nil {
		return nil, err
	}
	layer, err := os.OpenRoot(upper)
	if err != nil {
		return nil, errors.Join(err, merged.Close())
	}
	return &overlay{dir: dir, mount: mount, config: config, merged: merged, upper: layer, replayed: map[string]stamp{}, uncopied: map[string]bool{}}, nil
}

// changedByProgram reports whether the layer has a file, symlink or whiteout at a name that no replay put there.
func (o *overlay) changedByProgram(name string) bool {
	info, err := o.upper.Lstat(name)
	return err == nil && !info.IsDir() && stampOf(info) != o.replayed[name]
}

// record notes what a replay left in the layer.
func (o *overlay) record(name string) {
	if info, err := o.upper.Lstat(name); err == nil {
		o.replayed[name] = stampOf(info)
	} else {
		delete(o.replayed, name)
	}
}

// showsReal reports whether the program reads the real file or folder that actual describes, and no copy or earlier version.
func (o *overlay) showsReal(name string, actual fs.FileInfo) bool {
	if _, err := o.upper.Lstat(name); err == nil {
		return false
	}
	seen, err := o.merged.Lstat(name)
	if err == nil && actual.Mode().IsRegular() && stampOf(seen).inode == stampOf(actual).inode {
		return true // even if it has grown since, as a log does
	}
	// Some overlays give their files other inode numbers.
	return err == nil && seen.Mode() == actual.Mode() && changeTime(seen).Equal(changeTime(actual)) && seen.Size() == actual.Size()
}

// replay makes a name as actual describes it, or removes it if actual is nil. A folder's contents need calls of their own.
func (o *overlay) replay(name string, actual fs.FileInfo, isNew bool) error {
	switch {
	case o.changedByProgram(name):
		return nil
	case actual == nil:
		delete(o.uncopied, name)
		return o.remove(name)
	case o.isLarge(name, actual, isNew) && o.showsReal(name, actual):
		if actual.IsDir() {
			o.uncopied[name] = true
		}
		return nil
	case actual.IsDir():
		return o.replayFolder(name, actual, isNew)
	case actual.Mode().IsRegular():
		return o.replayFile(name, actual, isNew)
	}
	target, err := os.Readlink(filepath.Join(o.dir, name))
	if err != nil {
		return err
	}
	defer o.record(name)
	return errors.Join(o.remove(name), o.merged.Symlink(target, name))
}

func (o *overlay) isLarge(name string, actual fs.FileInfo, isNew bool) bool {
	if isNew && o.uncopied[filepath.Dir(name)] {
		return true
	}
	if !actual.IsDir() || !isNew {
		return actual.Size() > maxCopiedBytes
	}
	var entries, size int64
	tooLarge := errors.New("too large")
	return errors.Is(filepath.WalkDir(filepath.Join(o.dir, name), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // the rest still counts
		}
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			size += info.Size()
		}
		if entries++; entries > maxCopiedEntries || size > 16*maxCopiedBytes {
			return tooLarge
		}
		return nil
	}), tooLarge)
}

// replayFolder makes a new folder afresh, even if the program can already see it, since only that wakes a watcher.
// The kernel marks such a folder as opaque: nothing shows in it but what later replays put there.
func (o *overlay) replayFolder(name string, actual fs.FileInfo, isNew bool) error {
	// A folder may have taken a file's place before the event of its creation has been read.
	if seen, err := o.merged.Lstat(name); isNew || err == nil && !seen.IsDir() {
		_ = o.remove(name) // it stays if it holds files of the program's own
		if err := o.merged.Mkdir(name, 0o700); err == nil {
			o.record(name)
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	mode := actual.Mode() | 0o700 // so that its contents can follow
	if seen, err := o.merged.Lstat(name); err != nil || seen.Mode()|0o700 == mode {
		return err
	}
	return o.merged.Chmod(name, mode)
}

// replayFile writes in place where it can, since some watchers follow a file's inode and not its name.
func (o *overlay) replayFile(name string, actual fs.FileInfo, isNew bool) error {
	source, err := realpath.OpenRegular(filepath.Join(o.dir, name))
	if err != nil {
		return err
	}
	defer source.Close()
	defer o.record(name)
	seen, err := o.merged.Lstat(name)
	// A watcher hears of a new file only if the file is created.
	if err == nil && (!seen.Mode().IsRegular() || seen.Mode()&0o200 == 0 || isNew && (o.showsReal(name, actual) || o.isInUse(name))) {
		if err := o.remove(name); err != nil {
			return err
		}
	}
	// O_NONBLOCK keeps a pipe that the program slips in from stalling the mirror.
	target, err := o.merged.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := realpath.Regular(target.Stat()); err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Chmod(actual.Mode().Perm()), o.merged.Chtimes(name, time.Time{}, actual.ModTime()))
}

// isInUse reports whether the program has a file open, or may have it mapped. If the real file was replaced, such a file
// must be replaced too: a shell would go on at its old offset in the new script, and a library would change under its code.
func (o *overlay) isInUse(name string) bool {
	file, err := o.merged.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return true
	}
	defer file.Close() // this also ends the lease
	const programMagic = "\x7fELF"
	if start, _ := io.ReadAll(io.LimitReader(file, int64(len(programMagic)))); string(start) == programMagic {
		return true
	}
	// The kernel grants a write lease only on a file that nobody else has open.
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	return errors.Is(err, unix.EAGAIN)
}

// remove takes a name out of the program's sight, but for the files below it that the program changed.
// A name that the program does not see is created first: that wakes a watcher, and leaves a whiteout if the real folder has the name.
func (o *overlay) remove(name string) error {
	err := o.removeAsCached(name)
	if err != nil && o.isDeadFolder(name) {
		o.dropCaches()
		return o.removeAsCached(name)
	}
	return err
}

func (o *overlay) removeAsCached(name string) error {
	seen, err := o.merged.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		var file *os.File
		if file, err = o.merged.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			file.Close()
		}
	}
	if err != nil {
		return err
	}
	if seen != nil && seen.IsDir() {
		children, _ := namesIn(o.merged, name) // the folder's own removal says if anything stays
		for _, child := range children {
			if !o.changedByProgram(child) {
				_ = o.remove(child)
			}
		}
	}
	if err := o.merged.Remove(name); err != nil {
		return err
	}
	o.record(name)
	return nil
}

// isDeadFolder reports whether the kernel still shows a real folder that was removed. Such a folder cannot be listed or removed.
func (o *overlay) isDeadFolder(name string) bool {
	seen, err := o.merged.Lstat(name)
	if err != nil || !seen.IsDir() {
		return false
	}
	_, err = namesIn(o.merged, name)
	return errors.Is(err, fs.ErrNotExist)
}

// dropCaches makes the kernel look every name up again, but for those that are in use. It wakes no watcher.
func (o *overlay) dropCaches() {
	_ = unix.FsconfigReconfigure(int(o.config.Fd())) // if it fails, so does the removal that needed it
}

// namesIn lists a folder as paths from the root.
func namesIn(root *os.Root, dir string) (paths []string, err error) {
	folder, err := root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths, err
}

// hide puts a whiteout over a denied file that has appeared in the real folder.
func (o *overlay) hide(name string) error {
	if info, err := o.upper.Lstat(name); err == nil && !info.IsDir() && o.replayed[name].kind != 0 || o.isInOpaque(name) && o.replayed[name] == (stamp{}) {
		return nil // the layer covers it already
	}
	if o.changedByProgram(name) {
		return nil // the kernel leaves a whiteout if the program removes its own file
	}
	if err := o.remove(name); err != nil && !realpath.IsAbsent(err) {
		return err
	}
	// The kernel makes no whiteout in a folder that the program created, though it may later merge the real folder into it.
	if _, err := o.upper.Lstat(name); errors.Is(err, fs.ErrNotExist) && !o.isInOpaque(name) {
		defer o.record(name)
		if err := o.whiteout(name); !realpath.IsAbsent(err) {
			return err
		}
	}
	return nil
}

// isInOpaque reports whether a folder above a name hides all that is in the real one.
func (o *overlay) isInOpaque(name string) bool {
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if o.isOpaque(dir) {
			return true
		}
	}
	return false
}

func (o *overlay) isOpaque(dir string) bool {
	value := make([]byte, 1)
	return o.inUpper(dir, func(fd int) error {
		_, err := unix.Fgetxattr(fd, opaqueAttribute, value)
		return err
	}) == nil && value[0] == 'y'
}

func (o *overlay) whiteout(name string) error {
	return o.inUpper(filepath.Dir(name), func(fd int) error { return unix.Mknodat(fd, filepath.Base(name), unix.S_IFCHR, 0) })
}

// inUpper calls do with a descriptor of a folder of the layer.
func (o *overlay) inUpper(dir string, do func(fd int) error) error {
	folder, err := o.upper.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	return do(int(folder.Fd()))
}

// close unmounts the overlay, and takes the replays out of the layer. The program must have ended.
func (o *overlay) close() error {
	defer o.upper.Close()
	err := errors.Join(o.merged.Close(), o.mount.Close(), o.config.Close())
	names := slices.Sorted(maps.Keys(o.replayed))
	for _, name := range slices.Backward(names) {
		err = errors.Join(err, o.withWriteAccess(filepath.Dir(name), func() error { return o.forget(name) }))
	}
	for _, name := range slices.Backward(names) {
		for dir := name; dir != "." && o.removeIfIdle(dir); {
			dir = filepath.Dir(dir)
		}
	}
	return err
}

// withWriteAccess calls do while a folder of the layer is writable. The layer's copy of a read-only folder is read-only too.
func (o *overlay) withWriteAccess(dir string, do func() error) error {
	info, err := o.upper.Lstat(dir)
	if err != nil || !info.IsDir() || info.Mode()&0o700 == 0o700 {
		return do()
	}
	return errors.Join(o.upper.Chmod(dir, info.Mode()|0o700), do(), o.upper.Chmod(dir, info.Mode()))
}

// forget takes one replay out of the layer, unless the program has changed that name since.
func (o *overlay) forget(name string) error {
	info, err := o.upper.Lstat(name)
	switch was := o.replayed[name]; {
	case errors.Is(err, fs.ErrNotExist) && was.kind != whiteoutKind && o.isAsReplayed(filepath.Dir(name)):
		return o.whiteout(name) // the program removed it, which left no trace in an opaque folder
	case err != nil || stampOf(info) != was:
		return nil
	case !info.IsDir():
		return o.upper.Remove(name)
	}
	return o.inUpper(name, func(fd int) error {
		if err := unix.Fremovexattr(fd, opaqueAttribute); !errors.Is(err, unix.ENODATA) {
			return err
		}
		return nil
	})
}

func (o *overlay) isAsReplayed(name string) bool {
	info, err := o.upper.Lstat(name)
	return err == nil && stampOf(info) == o.replayed[name]
}

// removeIfIdle removes an empty folder of the layer that changes nothing. It reports whether the name is now absent.
func (o *overlay) removeIfIdle(name string) bool {
	info, err := o.upper.Lstat(name)
	if err != nil || !info.IsDir() || o.isOpaque(name) {
		return err != nil
	}
	actual := realInfo(filepath.Join(o.dir, name))
	return (actual == nil || actual.Mode() == info.Mode() || o.isAsReplayed(name)) && o.upper.Remove(name) == nil
}
