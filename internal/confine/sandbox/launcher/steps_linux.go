package launcher

import (
	"errors"
	"strconv"
	"syscall"
	"unsafe"
)

// builder holds what the steps share. Its descriptors all close on exec.
type builder struct {
	root    int   // the new root
	scratch int   // a folder of the new root that a later mount covers
	pinned  int   // the top of the stack of pins
	ruleset int   // Landlock's
	shared  []int // for the parent
	renames int   // the seccomp listener, or 0
}

func (b *builder) build(steps []Step) error {
	for _, step := range steps {
		if doing, err := b.take(step); err != nil {
			return wrap(doing, err)
		}
	}
	return nil
}

func (b *builder) take(s Step) (doing string, err error) {
	switch s.Op {
	case Identity:
		return "mapping the user into its namespace", mapIdentity(s.Flags, s.Count)
	case Loopback:
		return "raising the loopback interface", raiseLoopback()
	case MaxTasks:
		return "bounding the processes", limitTasks(s.Count, s.Flags != 0)
	case NewRoot:
		return "mounting a new root", b.newRoot()
	case Folder, File, Link:
		return "making " + s.Path, b.create(s)
	case Mount, Bind, Cover:
		return "mounting " + s.Path, b.mount(s)
	case Overlay, TryOverlay:
		return MountingOverlay + s.Path, b.mount(s)
	case Pin:
		return "pinning " + s.Path, b.pin(s.Path)
	case Mirror:
		return "sharing " + s.Path, b.mirror(s.Path)
	case Seal:
		return "sealing " + s.Path, b.seal(s.Path)
	case Pivot:
		return "entering the new root", b.pivot()
	case Share:
		fd, err := syscall.Open(s.Path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
		b.shared = append(b.shared, fd)
		return "opening " + s.Path, err
	case DropPrivileges:
		return "dropping capabilities", dropPrivileges(uint32(s.Flags))
	case Ruleset:
		handled := struct{ files, network, scopes uint64 }{files: s.Flags, scopes: s.Count}
		b.ruleset, err = descriptor(syscall.RawSyscall(sysLandlockCreate, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0))
		return "starting Landlock", err
	case Allow:
		return "allowing " + s.Path, b.allow(s.Path, s.Flags)
	case Restrict:
		return "enforcing Landlock", check(syscall.RawSyscall(sysLandlockRestrictSelf, uintptr(b.ruleset), 0, 0))
	case Filter:
		_, err = filter(s.Text, 0)
		return "installing the seccomp filter", err
	case HelpRenames:
		b.renames = listenForRenames(s.Text)
		return "", nil
	}
	return "step " + strconv.Itoa(int(s.Op)), errors.ErrUnsupported
}

// mapIdentity is left to the launcher because, where the host program may be run
// but not read, the parent may not open its child's maps. Root may have filled them already.
func mapIdentity(user, group uint64) error {
	if err := prctl(syscall.PR_SET_DUMPABLE, 1); err != nil {
		return err
	}
	same := func(id uint64) string { return strconv.FormatUint(id, 10) + " " + strconv.FormatUint(id, 10) + " 1" }
	var files [][2]string
	if isEmpty("/proc/self/uid_map") {
		files = append(files, [2]string{"uid_map", same(user)})
	}
	if isEmpty("/proc/self/gid_map") {
		files = append(files, [2]string{"setgroups", "deny"}, [2]string{"gid_map", same(group)})
	}
	for _, file := range files {
		fd, err := syscall.Open("/proc/self/"+file[0], syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(writeAll(fd, []byte(file[1])), syscall.Close(fd)); err != nil {
			return err
		}
	}
	// The launcher's other threads stay unconfined, so the program must not reach into it.
	return prctl(syscall.PR_SET_DUMPABLE, 0)
}

func isEmpty(path string) bool {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return true
	}
	defer syscall.Close(fd)
	n, _ := syscall.Read(fd, make([]byte, 1))
	return n <= 0
}

func raiseLoopback() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}, flags: syscall.IFF_UP}
	return check(syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request))))
}

// limitTasks sets both of the kernel's bounds. The first does not bind root. The second is the
// namespace's own only since Linux 6.14, and before that the machine's, so the parent says whether to set it.
func limitTasks(count uint64, ownPidMax bool) error {
	const maxProcesses = 6 // RLIMIT_NPROC
	if ownPidMax && syscall.Getpid() == 1 {
		if fd, err := syscall.Open("/proc/sys/kernel/pid_max", syscall.O_WRONLY|syscall.O_CLOEXEC, 0); err == nil {
			const reserved = 300                                          // the kernel hands the lowest ids out only once
			_ = writeAll(fd, strconv.AppendUint(nil, count+reserved, 10)) // the parent counts them too
			syscall.Close(fd)
		}
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(maxProcesses, &limit); err != nil {
		return err
	}
	return syscall.Setrlimit(maxProcesses, &syscall.Rlimit{Cur: min(limit.Cur, count), Max: min(limit.Max, count)})
}

// dropPrivileges keeps only the given capabilities. It holds for root too: with no new privileges, exec gives back no other.
func dropPrivileges(kept uint32) error {
	// This ends past the last capability, or at once for a user who has none to drop them with.
	for capability := uintptr(0); kept&(1<<capability) != 0 || prctl(syscall.PR_CAPBSET_DROP, capability) == nil; {
		capability++
	}
	if err := prctl(prSetNoNewPrivs, 1); err != nil {
		return err
	}
	const version3 = 0x20080522
	header, sets := [2]uint32{version3}, [6]uint32{}
	if err := check(syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)); err != nil {
		return err
	}
	sets = [6]uint32{sets[0] & kept, sets[1] & kept} // effective and permitted
	return check(syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0))
}

func (b *builder) allow(path string, access uint64) error {
	fd, err := locate(atCurrentDir, path)
	if gone(err) || unreachable(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer syscall.Close(fd)
	const pathBeneath = 1
	rule := struct {
		access uint64
		fd     int32
	}{access, int32(fd)}
	return check(syscall.RawSyscall6(sysLandlockAddRule, uintptr(b.ruleset), pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0))
}

func filter(program string, flags uintptr) (listener int, err error) {
	const setFilter = 1
	code := []byte(program)
	header := syscall.SockFprog{Len: uint16(len(code) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&code[0]))}
	return descriptor(syscall.RawSyscall(uintptr(Calls().Seccomp), setFilter, flags, uintptr(unsafe.Pointer(&header))))
}
