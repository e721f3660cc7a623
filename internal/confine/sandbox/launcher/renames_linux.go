package launcher

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"unsafe"
)

// An overlay in a user namespace refuses to rename a folder that its lower layer holds, which
// breaks git mv and many a build. So the launcher hears of each rename, and moves such a folder
// entry by entry. This guards nothing: it is done on the main thread, with the program's own rights.
// It hears of each new hard link too: see isCloningObject.

// OwnRename is the sixth argument of the launcher's own renames. The filter must let those through.
const OwnRename = 0x636f7272

// The kernel's struct seccomp_notif and struct seccomp_notif_resp.
type (
	notification struct {
		id                 uint64
		pid, _, call, _    uint32
		instructionPointer uint64
		arguments          [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// listenForRenames returns 0 if there can be no listener, as under a container's own. mv still copes then.
func listenForRenames(program string) int {
	const newListener, waitKillable = 1 << 3, 1 << 5
	// Without the second flag, which came with Linux 5.19, a signal makes the program repeat a rename that was done.
	for _, flags := range []uintptr{newListener | waitKillable, newListener} {
		if listener, err := filter(program, flags); err == nil {
			return listener
		}
	}
	return 0
}

func serveRenames(listener int) {
	const receive, send, goOn = 0xc0502100, 0xc0182101, 1
	defer syscall.Close(listener)
	for {
		var n notification
		err := check(syscall.Syscall(syscall.SYS_IOCTL, uintptr(listener), receive, uintptr(unsafe.Pointer(&n))))
		if errors.Is(err, syscall.EINTR) || errors.Is(err, syscall.ENOENT) {
			continue
		} else if err != nil {
			return
		}
		answer := response{id: n.id, flags: goOn}
		busy <- struct{}{}
		from, to, flags := n.paths()
		if isLink := n.call == Calls().Link || n.call == Calls().LinkAt; !isLink && renameFolder(from, to, flags) {
			answer.flags = 0
		} else if isLink && n.isCloningObject(from, to) {
			answer.flags, answer.errno = 0, -int32(syscall.EXDEV)
		}
		<-busy
		_, _, _ = syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(listener), send, uintptr(unsafe.Pointer(&answer)))
	}
}

func (n *notification) process() string { return "/proc/" + strconv.Itoa(int(n.pid)) }

// isCloningObject reports whether a new hard link is git's, from one repository's objects to another's.
// The overlay would copy the object first, and git gives up a clone if the link has another inode than
// its source had. If the link is refused instead, as between two file systems, git copies the objects.
func (n *notification) isCloningObject(from, to string) bool {
	source, target := belowObjects(from), belowObjects(to)
	if source == "" || source != target {
		return false
	}
	comm, err := syscall.Open(n.process()+"/comm", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(comm)
	var name [16]byte
	size, _ := syscall.Read(comm, name[:])
	return string(name[:max(size, 0)]) == "git\n"
}

// belowObjects returns the end of a path from its last folder named objects, or "".
func belowObjects(path string) string {
	const objects = "/objects/"
	for i := len(path) - len(objects); i >= 0; i-- {
		if path[i:i+len(objects)] == objects {
			return path[i:]
		}
	}
	return ""
}

// paths returns the call's arguments, with paths that mean the same to the launcher.
func (n *notification) paths() (from, to string, flags uintptr) {
	process := n.process()
	memory, err := syscall.Open(process+"/mem", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", "", 0
	}
	defer syscall.Close(memory)
	path := func(dir int32, address uint64) string {
		var buffer [syscall.PathMax]byte
		size, _ := syscall.Pread(memory, buffer[:], int64(address))
		name := string(buffer[:max(slices.Index(buffer[:max(size, 0)], 0), 0)])
		for len(name) > 1 && name[len(name)-1] == '/' {
			name = name[:len(name)-1]
		}
		switch {
		case name == "" || name[0] == '/':
			return name
		case dir == atCurrentDir:
			return process + "/cwd/" + name
		}
		return process + "/fd/" + strconv.Itoa(int(dir)) + "/" + name
	}
	a := n.arguments
	switch n.call {
	case Calls().RenameAt2:
		return path(int32(a[0]), a[1]), path(int32(a[2]), a[3]), uintptr(uint32(a[4]))
	case Calls().RenameAt, Calls().LinkAt:
		return path(int32(a[0]), a[1]), path(int32(a[2]), a[3]), 0
	}
	return path(atCurrentDir, a[0]), path(atCurrentDir, a[1]), 0
}

// renameFolder reports whether it did the rename. If not, the program's own call goes on, and says why.
func renameFolder(from, to string, flags uintptr) bool {
	const exchange = 2
	var source, target syscall.Stat_t
	if to == "" || syscall.Lstat(from, &source) != nil || !isFolder(&source) {
		return false
	}
	if err := rename(from, to, flags); !errors.Is(err, syscall.EXDEV) {
		return err == nil
	}
	parent, _ := split(to)
	if syscall.Stat(parent+"/", &target) != nil || target.Dev != source.Dev {
		return false // they really are on two file systems
	}
	if flags&exchange != 0 && rebuild(to) != nil {
		return false
	}
	return rebuild(from) == nil && rename(from, to, flags) == nil
}

// rebuild replaces a folder by one with the same contents that is wholly in the upper layer.
func rebuild(path string) error {
	parentPath, name := split(path)
	// The path may lead through the folder itself, as ../src does from inside src.
	parent, err := syscall.Open(parentPath+"/", openPath|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(parent)
	dir := descriptorDir + "/" + strconv.Itoa(parent) + "/"
	const spare = ".corral-renaming"
	if err := move(dir+name, dir+spare); err != nil {
		return err
	}
	return rename(dir+spare, dir+name, 0)
}

// move gives a path a name that is free, or else leaves it as it was.
func move(from, to string) error {
	const noReplace = 1
	var status syscall.Stat_t
	if err := syscall.Lstat(from, &status); err != nil {
		return err
	}
	if status.Mode&^syscall.S_IXUSR == syscall.S_IFREG && status.Mtim == (syscall.Timespec{Sec: PlaceholderTime}) {
		return syscall.Unlink(from) // the denied file stays where it is
	}
	err := rename(from, to, noReplace)
	if isFolder(&status) && (errors.Is(err, syscall.EXDEV) || errors.Is(err, syscall.EACCES)) {
		return moveEntries(from, to, &status)
	}
	return err
}

func moveEntries(from, to string, status *syscall.Stat_t) error {
	if err := syscall.Mkdir(to, 0o700); err != nil {
		return err
	}
	copyAttrs(from, to)
	_ = syscall.Chmod(to, 0o700)               // an ACL sets the mode too
	_ = syscall.Chmod(from, status.Mode|0o700) // if it matters, the moves say so
	names, err := namesIn(from)
	for i := 0; i < len(names) && err == nil; i++ {
		err = move(from+"/"+names[i], to+"/"+names[i])
	}
	if err == nil {
		err = syscall.Rmdir(from)
	}
	if err != nil {
		moved, _ := namesIn(to)
		for _, name := range moved {
			_ = move(to+"/"+name, from+"/"+name)
		}
		return errors.Join(err, syscall.Rmdir(to), syscall.Chmod(from, status.Mode))
	}
	_ = syscall.Chown(to, int(status.Uid), int(status.Gid)) // only root may
	return errors.Join(syscall.Chmod(to, status.Mode), syscall.UtimesNano(to, []syscall.Timespec{status.Atim, status.Mtim}))
}

// copyAttrs gives a new folder the extended attributes and ACLs of another, as far as the sandbox may.
func copyAttrs(from, to string) {
	const maxBytes = 64 << 10 // the kernel's limit for the list of names, and for one value
	for _, inherited := range []string{"system.posix_acl_access", "system.posix_acl_default"} {
		_ = syscall.Removexattr(to, inherited)
	}
	size, _ := syscall.Listxattr(from, nil)
	if size <= 0 {
		return
	}
	list, value := make([]byte, size), make([]byte, maxBytes)
	size, _ = syscall.Listxattr(from, list)
	for names := string(list[:max(size, 0)]); names != ""; {
		var name string
		name, names = cut(names, 0)
		if size, err := syscall.Getxattr(from, name, value); err == nil {
			_ = syscall.Setxattr(to, name, value[:size], 0)
		}
	}
}

func rename(from, to string, flags uintptr) error {
	here := atCurrentDir
	return check(syscall.Syscall6(uintptr(Calls().RenameAt2), uintptr(here), uintptr(text(from)), uintptr(here), uintptr(text(to)), flags, OwnRename))
}

func isFolder(status *syscall.Stat_t) bool { return status.Mode&syscall.S_IFMT == syscall.S_IFDIR }
