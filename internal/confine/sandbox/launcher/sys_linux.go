package launcher

import (
	"runtime"
	"syscall"
	"unsafe"
)

// What package syscall lacks. x/sys/unix has it, but is initialised too late.
const (
	sysOpenTree             = 428
	sysMoveMount            = 429
	sysFsopen               = 430
	sysFsconfig             = 431
	sysFsmount              = 432
	sysFspick               = 433
	sysOpenat2              = 437
	sysMountSetattr         = 442
	sysLandlockCreate       = 444
	sysLandlockAddRule      = 445
	sysLandlockRestrictSelf = 446

	prSetChildSubreaper = 36
	prSetNoNewPrivs     = 38

	atCurrentDir      = -100
	atEmptyPath       = 0x1000
	atRecursive       = 0x8000
	openPath          = 0x200000
	resolveNoSymlinks = 0x4
	mountReadOnly     = 0x1
)

// CallNumbers are those that differ by architecture, and that package syscall lacks on some.
type CallNumbers struct{ Rename, RenameAt, RenameAt2, Link, LinkAt, Seccomp uint32 }

// Calls returns the numbers on amd64 or arm64, which alone have a sandbox. The latter has no plain rename or link.
func Calls() CallNumbers {
	if runtime.GOARCH == "amd64" {
		return CallNumbers{Rename: 82, RenameAt: 264, RenameAt2: 316, Link: 86, LinkAt: 265, Seccomp: 317}
	}
	return CallNumbers{Rename: 38, RenameAt: 38, RenameAt2: 276, Link: 37, LinkAt: 37, Seccomp: 277}
}

func prctl(option, value uintptr) error {
	return check(syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0))
}

// check turns the results of a raw system call into an error.
func check(_, _ uintptr, errno syscall.Errno) error {
	if errno != 0 {
		return errno
	}
	return nil
}

func descriptor(fd, _ uintptr, errno syscall.Errno) (int, error) {
	return int(fd), check(0, 0, errno)
}

// text returns a C string. The parent's paths hold no NUL.
func text(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s + "\x00")) }

// locate returns a handle on a path, which may itself be a symlink but has none on the way.
func locate(dir int, path string) (int, error) {
	how := struct{ flags, mode, resolve uint64 }{flags: openPath | syscall.O_NOFOLLOW | syscall.O_CLOEXEC, resolve: resolveNoSymlinks}
	return descriptor(syscall.RawSyscall6(sysOpenat2, uintptr(dir), uintptr(text(path)), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how), 0, 0))
}

// cloneTree returns a detached copy of the mounts at and below a path, with attributes added.
func cloneTree(dir int, path string, attributes uint64) (int, error) {
	tree, err := cloneMount(dir, path, atRecursive)
	if err != nil {
		return 0, err
	}
	return tree, setAttributes(tree, atRecursive, attributes)
}

// cloneMount returns a detached copy of the mount at a path and, with atRecursive, of those below it.
func cloneMount(dir int, path string, flags uintptr) (int, error) {
	source, err := locate(dir, path)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(source)
	const clone = 1 | syscall.O_CLOEXEC | atEmptyPath
	return descriptor(syscall.RawSyscall(sysOpenTree, uintptr(source), uintptr(text("")), clone|flags))
}

func setAttributes(mount int, flags uintptr, attributes uint64) error {
	change := struct{ set, clear, propagation, userns uint64 }{set: attributes}
	return check(syscall.RawSyscall6(sysMountSetattr, uintptr(mount), uintptr(text("")), atEmptyPath|flags, uintptr(unsafe.Pointer(&change)), unsafe.Sizeof(change), 0))
}

// newMount returns a detached file system described as "type,key=value,...".
func newMount(description string, attributes uint64) (int, error) {
	const closeOnExec, setFlag, setString, create = 1, 0, 1, 6
	kind, options := cut(description, ',')
	context, err := descriptor(syscall.RawSyscall(sysFsopen, uintptr(text(kind)), closeOnExec, 0))
	if err != nil {
		return 0, err
	}
	defer syscall.Close(context)
	for options != "" {
		var option string
		option, options = cut(options, ',')
		key, value := cut(option, '=')
		how, setting := uintptr(setString), text(value)
		if value == "" {
			how, setting = setFlag, nil
		}
		if err := check(syscall.RawSyscall6(sysFsconfig, uintptr(context), how, uintptr(text(key)), uintptr(setting), 0, 0)); err != nil {
			return 0, err
		}
	}
	if err := check(syscall.RawSyscall6(sysFsconfig, uintptr(context), create, 0, 0, 0, 0)); err != nil {
		return 0, err
	}
	return descriptor(syscall.RawSyscall(sysFsmount, uintptr(context), closeOnExec, uintptr(attributes)))
}

func moveMount(mount, target int) error {
	const fromDescriptor, toDescriptor = 0x4, 0x40
	return check(syscall.RawSyscall6(sysMoveMount, uintptr(mount), uintptr(text("")), uintptr(target), uintptr(text("")), fromDescriptor|toDescriptor, 0))
}

func symlinkAt(target string, dir int, name string) error {
	return check(syscall.RawSyscall(syscall.SYS_SYMLINKAT, uintptr(text(target)), uintptr(dir), uintptr(text(name))))
}

// cut is strings.Cut, whose package is initialised too late.
func cut(s string, separator byte) (before, after string) {
	for i := range len(s) {
		if s[i] == separator {
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}
