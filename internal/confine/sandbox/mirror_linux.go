package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

const (
	appearEvents  = unix.IN_CREATE | unix.IN_MOVED_TO
	watchedEvents = appearEvents | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVED_FROM |
		unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK
	// maxStale bounds the paths that a mirror reports as out of date.
	maxStale = 20
)

// mirror keeps a long-running program's view of the granted folders up to date.
//
// An overlay does not notice changes to the real folder below it: the program would go on reading old
// files, and its file watchers would stay silent. So the mirror watches the real folders, and repeats each
// change through the program's own overlay (see overlay). Landings, undo and the user's editor all take this one path.
type mirror struct {
	granted *scope.Scope
	events  *os.File // inotify
	fd      int      // of events
	// survey returns what a program that started now would see.
	survey func() (*layout.Layout, error)

	mutex    sync.Mutex
	folders  map[int]string // the real path of each watch
	view     *view
	overlays map[string]*overlay // by the real folder
	withheld map[string]bool     // the paths that hideNewlyDenied has hidden
	synced   time.Time           // every change before this time has been read
	stale    []string
	fail     func(error) // stops the program; nil once the mirror has ended
}

// newMirror starts to watch. It must come before the view is worked out, so that no change falls between the two.
func newMirror(granted *scope.Scope, survey func() (*layout.Layout, error)) (*mirror, error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("watching the folders: %w; raise the sysctl fs.inotify.max_user_instances", err)
	}
	m := &mirror{
		granted: granted, events: os.NewFile(uintptr(fd), "inotify"), fd: fd, survey: survey,
		folders: map[int]string{}, withheld: map[string]bool{}, synced: time.Now(),
	}
	for _, dir := range granted.Readable() {
		if err := m.watchTree(dir, func(string, fs.DirEntry) error { return nil }); err != nil {
			return nil, errors.Join(err, m.events.Close())
		}
	}
	return m, nil
}

// watchTree watches a folder and those below it, but for the denied ones. It calls visit for each entry, once its folder is watched.
func (m *mirror) watchTree(dir string, visit func(path string, entry fs.DirEntry) error) error {
	watch, err := unix.InotifyAddWatch(m.fd, dir, watchedEvents)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.ENOMEM) {
		return errors.New("there are too many folders to watch for a background job; raise the sysctl fs.inotify.max_user_watches, or grant fewer folders")
	} else if err != nil {
		return nil //nolint:nilerr // it has gone, or is closed to the program too
	}
	m.folders[watch] = dir
	entries, _ := realpath.ReadFolder(dir) // likewise
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if scope.IsTemp(entry.Name()) {
			continue
		}
		if err := visit(path, entry); err != nil {
			return err
		}
		if entry.IsDir() && !m.isDenied(path) {
			if err := m.watchTree(path, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// start takes over what the launcher's Mirror steps shared: two files for each overlay, in the order of v.mirrored.
func (m *mirror) start(v *view, shared []*os.File, fail func(error)) (err error) {
	m.view, m.overlays, m.fail = v, map[string]*overlay{}, fail
	for i, dir := range v.mirrored() {
		if m.overlays[dir], err = openOverlay(dir, v.places[dir].upper, shared[2*i], shared[2*i+1]); err != nil {
			delete(m.overlays, dir)
			return err
		}
		if !slices.Contains(m.granted.Readable(), dir) { // the git folder of a linked work tree
			err = m.watchTree(dir, func(string, fs.DirEntry) error { return nil })
		}
		if err != nil {
			return err
		}
	}
	raw, err := m.events.SyscallConn()
	if err != nil {
		return err
	}
	go m.follow(raw)
	return nil
}

// follow syncs whenever there are events, until the mirror ends. Its pauses gather a burst of changes into one batch.
func (m *mirror) follow(raw syscall.RawConn) {
	_ = raw.Read(func(uintptr) (done bool) { // it fails when events is closed
		began := time.Now()
		m.sync()
		time.Sleep(min(time.Since(began), time.Second))
		return false
	})
}

// sync repeats every change that was made before the call.
func (m *mirror) sync() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.fail == nil {
		return
	}
	since := m.synced
	m.synced = time.Now()
	changed, overflowed := m.readEvents()
	var err error
	if overflowed {
		err = m.rescan(since, changed)
	}
	mayDenyMore := overflowed || m.mayDenyOtherPaths(changed)
	err = errors.Join(err, m.hideDenied(changed))
	if mayDenyMore {
		err = errors.Join(err, m.hideNewlyDenied(), m.hideDenied(changed))
	}
	if err = errors.Join(err, m.replayAll(changed)); err != nil {
		m.fail(err)
	}
}

// readEvents empties the queue. It returns each changed path, and whether the name is a new one.
func (m *mirror) readEvents() (changed map[string]bool, overflowed bool) {
	changed = map[string]bool{}
	buffer := make([]byte, 64<<10)
	for {
		n, err := unix.Read(m.fd, buffer)
		if err != nil {
			return changed, overflowed
		}
		for rest := buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			header, _ := binary.Decode(rest, binary.NativeEndian, &event) // the kernel returns whole events
			name := unix.ByteSliceToString(rest[header : header+int(event.Len)])
			rest = rest[header+int(event.Len):]
			overflowed = overflowed || event.Mask&unix.IN_Q_OVERFLOW != 0
			dir, known := m.folders[int(event.Wd)]
			switch path := filepath.Join(dir, name); {
			case event.Mask&unix.IN_IGNORED != 0:
				delete(m.folders, int(event.Wd))
			case known && name != "" && !scope.IsTemp(name):
				changed[path] = changed[path] || event.Mask&appearEvents != 0
				if event.Mask&(unix.IN_MOVED_FROM|unix.IN_ISDIR) == unix.IN_MOVED_FROM|unix.IN_ISDIR {
					m.unwatch(path)
				}
			}
		}
	}
}

// unwatch drops the watches of a folder that was moved, since they would follow it under its old name.
func (m *mirror) unwatch(moved string) {
	for watch, dir := range m.folders {
		if pathname.Within(dir, moved) {
			_, _ = unix.InotifyRmWatch(m.fd, uint32(watch)) // the folder may be gone
			delete(m.folders, watch)
		}
	}
}

// rescan finds the changes whose events the kernel dropped, by their times.
func (m *mirror) rescan(since time.Time, changed map[string]bool) (err error) {
	since = since.Add(-time.Second) // file times are coarse
	known := map[string]bool{}
	for _, dir := range m.folders {
		known[dir] = true
	}
	for _, dir := range slices.Concat(m.granted.Readable(), m.view.mirrored()) {
		err = errors.Join(err, m.watchTree(dir, func(path string, entry fs.DirEntry) error {
			info, failure := os.Lstat(path)
			isNew := entry.IsDir() && !known[path]
			if isNew || failure != nil || changeTime(info).After(since) {
				changed[path] = changed[path] || isNew || m.isDenied(path)
			}
			return nil
		}))
	}
	for _, o := range m.overlays {
		o.dropCaches()
		for name := range o.replayed {
			if path := filepath.Join(o.dir, name); realInfo(path) == nil {
				changed[path] = false
			}
		}
	}
	return err
}

// replayAll repeats the removals from the deepest path up, and then the other changes from the top down.
func (m *mirror) replayAll(changed map[string]bool) (err error) {
	paths := slices.Sorted(maps.Keys(changed))
	for _, path := range slices.Backward(paths) {
		if realInfo(path) == nil {
			err = errors.Join(err, m.replay(path, false))
			delete(changed, path)
		}
	}
	for _, path := range paths {
		if isNew, pending := changed[path]; pending && err == nil {
			err = m.replay(path, isNew)
			if info := realInfo(path); isNew && info != nil && info.IsDir() {
				err = errors.Join(err, m.replayContents(path, changed))
			}
		}
	}
	return err
}

// replayContents watches a new folder, and repeats what is in it. It takes those paths out of changed.
func (m *mirror) replayContents(dir string, changed map[string]bool) error {
	return m.watchTree(dir, func(path string, _ fs.DirEntry) error {
		delete(changed, path)
		return m.replay(path, true)
	})
}

// replay makes one path in the program's view as the real one is. It fails only if a denied file would stay visible.
func (m *mirror) replay(path string, isNew bool) error {
	around, info := m.view.top(filepath.Dir(path)), realInfo(path)
	o, denied := m.overlays[around], m.isDenied(path)
	_, isPlace := m.view.places[path]
	switch {
	case denied && info == nil: // it was never visible, and any whiteout can stay
		return nil
	case o == nil && denied && isNew && m.view.places[around].kind == readOnly:
		return fmt.Errorf("the denied file %s appeared in a folder where it cannot be hidden from a running job", m.granted.Display(path))
	case o == nil || isPlace: // a mask or a mount decides what is there
		return nil
	case denied:
		if err := o.hide(path[len(around)+1:]); err != nil {
			return fmt.Errorf("the denied file %s appeared, and could not be hidden from the running job: %w", m.granted.Display(path), err)
		}
		return nil
	}
	err := o.replay(path[len(around)+1:], info, isNew)
	if name := m.granted.Display(path); err != nil && !realpath.IsAbsent(err) && len(m.stale) < maxStale && !slices.Contains(m.stale, name) {
		m.stale = append(m.stale, name)
	}
	return nil
}

// takeStale returns the paths that could not be updated since the last call.
func (m *mirror) takeStale() (stale []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	stale, m.stale = m.stale, nil
	return stale
}

// end stops watching, and takes the repeated changes out of the layers, which then hold only the program's own.
func (m *mirror) end() (err error) {
	m.mutex.Lock()
	m.fail = nil
	for _, o := range m.overlays {
		err = errors.Join(err, o.close())
	}
	m.overlays = nil
	m.mutex.Unlock()
	m.events.Close() // this waits for follow, which needs the mutex
	return err
}

// realInfo describes a real path, following no symlink. It returns nil if there is no file, folder or symlink there.
func realInfo(path string) fs.FileInfo {
	parent, err := realpath.OpenFolder(filepath.Dir(path))
	if err != nil {
		return nil
	}
	defer parent.Close()
	info, err := parent.Lstat(filepath.Base(path))
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return nil
	}
	return info
}

func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
