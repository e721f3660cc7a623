package sandbox

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// The versions of Landlock that added something we use.
const (
	abiRename   = 2
	abiTruncate = 3
	abiIoctl    = 5
	abiScopes   = 6
	abiSockets  = 9
)

const (
	readAccess   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileAccess   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	firstAccess  = unix.LANDLOCK_ACCESS_FS_REFER - 1 // all that version 1 knows
	neverAllowed = unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	writeAccess  = ^uint64(neverAllowed)
)

// landlockABI returns the kernel's version of Landlock, or 0 if it has none.
func landlockABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// rules are Landlock's steps. Whatever the version can refuse is refused unless allowed.
type rules struct {
	handled uint64
	steps   []launcher.Step
}

func newRules(abi int) *rules {
	r := &rules{handled: firstAccess}
	for since, access := range map[int]uint64{
		abiRename:   unix.LANDLOCK_ACCESS_FS_REFER,
		abiTruncate: unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		abiIoctl:    unix.LANDLOCK_ACCESS_FS_IOCTL_DEV,
		abiSockets:  unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX, // binds only sockets made outside the sandbox
	} {
		if abi >= since {
			r.handled |= access
		}
	}
	begin := launcher.Step{Op: launcher.Ruleset, Flags: r.handled}
	if abi >= abiScopes {
		begin.Count = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET | unix.LANDLOCK_SCOPE_SIGNAL
	}
	r.steps = []launcher.Step{begin}
	return r
}

func (r *rules) allow(path string, isFolder bool, access uint64) {
	if !isFolder {
		access &= fileAccess
	}
	r.steps = append(r.steps, launcher.Step{Op: launcher.Allow, Path: path, Flags: access & r.handled})
}

func (r *rules) enforce() []launcher.Step {
	return append(r.steps, launcher.Step{Op: launcher.Restrict})
}

// fullRules are a second line of defence, after the mounts. Version 1 would forbid every rename between folders, so it is left out.
// In the shared folders, the program may connect to Unix sockets that other programs made.
func (v *view) fullRules(abi int, shared []string) []launcher.Step {
	if abi < abiRename {
		return nil
	}
	r := newRules(abi)
	r.allow("/", true, readAccess)
	for path, p := range v.places {
		if slices.Contains([]kind{writable, layered, cached, device, temp, fresh}, p.kind) && path != "/proc" {
			r.allow(path, p.mode.IsDir(), writeAccess)
		}
	}
	for _, dir := range shared {
		r.allow(dir, true, writeAccess|unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)
	}
	return r.enforce()
}

// reducedRules are the only confinement. A rule cannot be taken back further down, so a read-only
// folder with something hidden in it is allowed entry by entry, and a writable one whole.
func (v *view) reducedRules(abi int) []launcher.Step {
	r := newRules(abi)
	r.allow("/proc", true, readAccess)
	for _, path := range devices() {
		r.allow(path, false, writeAccess)
	}
	for _, path := range []string{"/etc/hosts", "/etc/gitconfig"} {
		r.allow(realPath(path), false, readAccess) // they cannot be made to look absent, and git stops at one that it may not read
	}
	holdsHidden := map[string]bool{}
	for path, p := range v.places {
		for dir := range upwards(path) {
			holdsHidden[dir] = holdsHidden[dir] || p.kind == hidden || p.kind == blank
		}
	}
	for path, p := range v.places {
		switch p.kind {
		case writable:
			r.allow(path, p.mode.IsDir(), writeAccess)
		case readOnly:
			v.allowAround(r, path, p.mode.IsDir(), holdsHidden)
		}
	}
	return r.enforce()
}

func (v *view) allowAround(r *rules, path string, isFolder bool, holdsHidden map[string]bool) {
	if !holdsHidden[path] {
		r.allow(path, isFolder, readAccess)
		return
	}
	r.allow(path, true, unix.LANDLOCK_ACCESS_FS_READ_DIR)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		below := filepath.Join(path, entry.Name())
		if _, isPlace := v.places[below]; !isPlace && (entry.IsDir() || entry.Type().IsRegular()) {
			v.allowAround(r, below, entry.IsDir(), holdsHidden)
		}
	}
}
