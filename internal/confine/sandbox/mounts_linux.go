package sandbox

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

const (
	// memoryFolder describes /dev/shm, and /tmp for a program with no Temp.
	memoryFolder = "tmpfs,mode=1777,size=1g"

	plainMount    = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnlyMount = plainMount | unix.MOUNT_ATTR_RDONLY
)

func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
}

// addOwnMounts adds /proc, /dev, /tmp and a few files of /etc to the new root.
func (v *view) addOwnMounts(command Command) {
	host, _ := os.Hostname()
	own := map[string]place{
		"/dev":       {kind: hidden, mode: fs.ModeDir},
		"/dev/tty":   {kind: device},
		"/dev/pts":   {kind: fresh, mode: fs.ModeDir, source: "devpts,ptmxmode=666,mode=620"},
		"/dev/shm":   {kind: fresh, mode: fs.ModeDir, source: memoryFolder},
		"/proc":      {kind: fresh, mode: fs.ModeDir, source: "proc"},
		"/tmp":       {kind: fresh, mode: fs.ModeDir, source: memoryFolder},
		"/etc/hosts": {kind: written, source: "127.0.0.1 localhost " + host + "\n::1 localhost\n"},
		// What another user's repository runs is confined too.
		"/etc/gitconfig": {kind: written, source: "[safe]\n\tdirectory = *\n"},
		// These tell of the host, not of the namespace.
		"/proc/cmdline": {kind: blank},
		"/proc/keys":    {kind: blank},
	}
	for _, path := range devices() {
		own[path] = place{kind: device}
	}
	if command.Temp != "" {
		own["/tmp"] = place{kind: temp, mode: fs.ModeDir, source: realPath(command.Temp)}
	}
	for path, p := range own {
		if _, granted := v.places[path]; !granted || path == "/dev" || path == "/proc" {
			v.places[path] = p
		}
	}
	maps.Copy(v.links, map[string]string{
		"/dev/ptmx": "pts/ptmx", "/dev/fd": "/proc/self/fd",
		"/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	})
	// The way to a folder under /tmp is read-only, like any other: a file written there would be lost in silence.
	for _, path := range slices.Concat(slices.Collect(maps.Keys(v.places)), slices.Collect(maps.Keys(v.links)), v.folders) {
		for dir := range upwards(path) {
			_, isPlace := v.places[dir]
			if _, isLink := v.links[dir]; !isPlace && !isLink && v.isOwnWritable(filepath.Dir(dir)) {
				v.places[dir] = place{kind: hidden, mode: fs.ModeDir}
			}
		}
	}
}

// isOwnWritable reports whether a path is the top of a writable folder that is the sandbox's own.
func (v *view) isOwnWritable(path string) bool {
	p := v.places[path]
	return p.kind == temp || p.source == memoryFolder
}

// mounter turns a view into steps.
type mounter struct {
	*view
	steps  []launcher.Step
	made   map[string]bool // the folders made so far
	filled map[string]bool // the hidden folders that have something in them
	// readsAnyFile is set if a file's mode would not stop the program.
	readsAnyFile bool
}

func (v *view) mountSteps(readsAnyFile bool) []launcher.Step {
	m := mounter{view: v, readsAnyFile: readsAnyFile, made: map[string]bool{}, filled: map[string]bool{"/": true}}
	paths := slices.Sorted(maps.Keys(v.places))[1:]
	links := slices.Sorted(maps.Keys(v.links))
	for _, path := range slices.Concat(paths, links) {
		m.filled[v.top(filepath.Dir(path))] = true
	}
	for _, path := range v.folders {
		m.filled[v.top(path)] = true
	}
	m.add(launcher.Step{Op: launcher.NewRoot})
	pinnedLinks := m.pin(paths)
	for _, path := range paths {
		m.mount(path, v.places[path])
	}
	for _, link := range pinnedLinks {
		m.add(launcher.Step{Op: launcher.Bind, Path: link, Text: link, Flags: readOnlyMount})
	}
	for _, link := range links {
		if _, isPlace := v.places[link]; !isPlace && m.makeWay(link) {
			m.add(launcher.Step{Op: launcher.Link, Path: link, Text: v.links[link]})
		}
	}
	for _, dir := range v.folders {
		m.makeWay(filepath.Join(dir, "entry"))
	}
	for _, dir := range slices.Sorted(maps.Keys(m.filled)) {
		if v.places[dir].kind == hidden {
			m.add(launcher.Step{Op: launcher.Seal, Path: dir})
		}
	}
	return append(m.steps, launcher.Step{Op: launcher.Pivot})
}

func (m *mounter) add(step launcher.Step) { m.steps = append(m.steps, step) }

// pin holds in place each writable folder on the way to something protected, or the next
// command would find it unprotected under another name. It returns the symlinks that must be held too.
func (m *mounter) pin(places []string) (links []string) {
	pinned := map[string]bool{}
	hold := func(path string) {
		for dir := range upwards(path) {
			if _, isPlace := m.places[dir]; !isPlace && m.at(dir).kind == writable {
				pinned[dir] = true
			}
		}
	}
	for _, path := range places {
		hold(filepath.Dir(path))
	}
	for _, named := range slices.Concat(m.layout.Granted, m.layout.Guarded) {
		resolved, onTheWay := trace(named)
		if info, err := os.Lstat(resolved); err == nil && info.IsDir() {
			hold(resolved)
		}
		for link := range onTheWay {
			if m.at(link).kind == writable && !slices.Contains(links, link) {
				links = append(links, link)
				hold(filepath.Dir(link))
			}
		}
	}
	for dir := range pinned {
		m.add(launcher.Step{Op: launcher.Pin, Path: dir})
	}
	if len(pinned) > 0 {
		m.add(launcher.Step{Op: launcher.Pin, Path: "/dev"}) // only to cover the last
	}
	return links
}

// makeWay makes the folders above a path, and reports whether the path itself must be
// made too. Nothing is ever made in a folder of the host's that the program was granted.
func (m *mounter) makeWay(path string) bool {
	parent := filepath.Dir(path)
	top := m.top(parent)
	if m.places[top].kind != hidden && !m.isOwnWritable(top) {
		return false
	}
	if parent != top && !m.made[parent] {
		m.made[parent] = true
		m.makeWay(parent)
		m.add(launcher.Step{Op: launcher.Folder, Path: parent})
	}
	return true
}

func (m *mounter) mount(path string, p place) {
	if m.makeWay(path) {
		point := launcher.Step{Op: launcher.File, Path: path}
		if p.mode.IsDir() {
			point.Op = launcher.Folder
		} else if p.kind == written {
			point.Text = p.source
		}
		m.add(point)
	}
	step := launcher.Step{Op: launcher.Bind, Path: path, Text: path, Flags: readOnlyMount}
	switch p.kind {
	case written, absent:
		return
	case layered:
		step.Op, step.Text, step.Flags = launcher.Overlay, p.source, plainMount
	case cached:
		step.Op, step.Text, step.Flags = launcher.TryOverlay, p.source, plainMount
	case masked:
		step.Op, step.Text = launcher.Overlay, p.source
		if p.upper != "" {
			step.Flags = plainMount // until the mirror has its copy
		}
	case blank:
		step = launcher.Step{Op: launcher.Cover, Path: path, Flags: 0o444}
	case writable:
		step.Flags = plainMount
	case temp:
		step.Text, step.Flags = p.source, plainMount
	case device:
		step.Flags &^= unix.MOUNT_ATTR_NODEV
	case fresh:
		step.Op, step.Text, step.Flags = launcher.Mount, p.source, freshAttributes(path)
	case hidden:
		step = m.cover(path, p)
	}
	m.add(step)
	if p.upper != "" {
		m.add(launcher.Step{Op: launcher.Mirror, Path: path})
	}
	if p.upper != "" && p.kind == masked {
		m.add(launcher.Step{Op: launcher.Seal, Path: path})
	}
}

func freshAttributes(path string) uint64 {
	switch path {
	case "/proc":
		// Root needs no capability to write to /proc/sys.
		return readOnlyMount | unix.MOUNT_ATTR_NOEXEC
	case "/dev/pts":
		return unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NOEXEC
	}
	return plainMount
}

// cover hides a path that no overlay takes out: a folder lists as empty, and a file cannot be opened.
func (m *mounter) cover(path string, p place) launcher.Step {
	switch {
	case p.mode.IsDir() && m.filled[path]:
		return launcher.Step{Op: launcher.Mount, Path: path, Text: "tmpfs,mode=755", Flags: plainMount}
	case p.mode.IsDir():
		// As it cannot be entered, a file in it is refused and not reported missing.
		return launcher.Step{Op: launcher.Mount, Path: path, Text: "tmpfs,mode=444", Flags: readOnlyMount}
	case m.readsAnyFile:
		return launcher.Step{Op: launcher.Bind, Path: path, Text: os.DevNull, Flags: readOnlyMount} // where no device may be opened
	}
	return launcher.Step{Op: launcher.Cover, Path: path}
}
