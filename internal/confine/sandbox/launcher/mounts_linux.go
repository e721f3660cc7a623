package launcher

import (
	"errors"
	"strconv"
	"syscall"
)

// gone reports whether a path was removed or replaced after the parent saw it. There is
// then nothing to show or to hide: a command that could move it could already read it.
func gone(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

// unreachable reports whether a path may be there, although the launcher cannot get to it.
func unreachable(err error) bool {
	return errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.ENAMETOOLONG)
}

func (b *builder) newRoot() (err error) {
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return err
	}
	if b.root, err = newMount("tmpfs,mode=755", 0); err != nil {
		return err
	}
	// Mounted on top of the old root, it is in nobody's way: absolute paths still start below it.
	old, err := locate(atCurrentDir, "/")
	if err != nil {
		return err
	}
	defer syscall.Close(old)
	if err := errors.Join(moveMount(b.root, old), syscall.Mkdirat(b.root, "dev", 0o755), syscall.Mkdirat(b.root, "dev/pins", 0)); err != nil {
		return err
	}
	if b.scratch, err = locate(b.root, "dev"); err != nil {
		return err
	}
	b.pinned, err = locate(b.scratch, "pins")
	return err
}

func (b *builder) create(s Step) error {
	parent, name := split(s.Path)
	dir, err := locate(b.root, "."+parent)
	if gone(err) || unreachable(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer syscall.Close(dir)
	switch s.Op {
	case Folder:
		err = syscall.Mkdirat(dir, name, 0o755)
	case Link:
		err = symlinkAt(s.Text, dir, name)
	default:
		err = makeFile(dir, name, s.Text, 0o444)
	}
	if errors.Is(err, syscall.EEXIST) || gone(err) || unreachable(err) {
		return nil
	}
	return err
}

func makeFile(dir int, name, content string, mode uint32) error {
	fd, err := syscall.Openat(dir, name, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL|syscall.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	return errors.Join(writeAll(fd, []byte(content)), syscall.Close(fd))
}

func (b *builder) mount(s Step) error {
	target, err := locate(b.root, "."+s.Path)
	switch {
	case gone(err):
		return nil
	case unreachable(err):
		// What cannot be protected is hidden, along with the folder that stands in the way.
		parent, _ := split(s.Path)
		return b.mount(Step{Op: Mount, Path: parent, Text: "tmpfs,mode=0", Flags: mountReadOnly})
	case err != nil:
		return err
	}
	defer syscall.Close(target)
	mount, err := b.detached(s)
	if gone(err) && s.Op != Overlay {
		return nil
	} else if err != nil {
		return err
	}
	defer syscall.Close(mount)
	return moveMount(mount, target)
}

func (b *builder) detached(s Step) (int, error) {
	switch s.Op {
	case Mount:
		return newMount(s.Text, s.Flags)
	case Bind:
		return cloneTree(atCurrentDir, s.Text, s.Flags)
	case Overlay:
		return newOverlay(s.Text, s.Flags)
	case TryOverlay:
		if mount, err := newOverlay(s.Text, s.Flags); err == nil {
			return mount, nil
		}
		upper, _ := cut(s.Text, 0)
		return cloneTree(atCurrentDir, upper, s.Flags)
	}
	name := strconv.FormatUint(s.Flags, 8)
	if err := makeFile(b.scratch, name, "", uint32(s.Flags)); err != nil && !errors.Is(err, syscall.EEXIST) {
		return 0, err
	}
	return cloneTree(b.scratch, name, mountReadOnly)
}

// newOverlay names each folder by a descriptor, so that no symlink is followed and no name needs escaping.
func newOverlay(folders string, attributes uint64) (int, error) {
	var names [4]string
	for i := range names {
		var path string
		if path, folders = cut(folders, 0); path == "" {
			continue
		}
		fd, err := locate(atCurrentDir, path)
		if err != nil {
			return 0, wrap(path, err)
		}
		defer syscall.Close(fd)
		names[i] = descriptorDir + "/" + strconv.Itoa(fd)
	}
	upper, work, mask, lower := names[0], names[1], names[2], names[3]
	if mask != "" {
		lower = mask + ":" + lower
	}
	description := "overlay,userxattr,index=off,xino=off,lowerdir=" + lower
	if upper != "" {
		description += ",volatile,upperdir=" + upper + ",workdir=" + work // what lands is synced then
	}
	return newMount(description, attributes)
}

// pin relies on the kernel refusing to rename a folder that has a mount on it anywhere in
// the namespace. The pins are stacked out of sight, each on the one before, because a
// mount in the folder's own place would make renaming a file into it fail as cross-device.
func (b *builder) pin(path string) error {
	mount, err := cloneTree(atCurrentDir, path, mountReadOnly)
	if gone(err) || unreachable(err) {
		return nil
	} else if err != nil {
		return err
	}
	err = errors.Join(moveMount(mount, b.pinned), syscall.Close(b.pinned))
	b.pinned = mount
	return err
}

func (b *builder) mirror(path string) error {
	mount, err := cloneMount(b.root, "."+path, 0)
	if err != nil {
		return err
	}
	const closeOnExec, emptyPath = 0x1, 0x8
	context, err := descriptor(syscall.RawSyscall(sysFspick, uintptr(mount), uintptr(text("")), closeOnExec|emptyPath))
	b.shared = append(b.shared, mount, context)
	return err
}

func (b *builder) seal(path string) error {
	mount, err := locate(b.root, "."+path)
	if gone(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer syscall.Close(mount)
	return setAttributes(mount, 0, mountReadOnly)
}

func (b *builder) pivot() error {
	if err := syscall.Fchdir(b.root); err != nil {
		return err
	}
	if err := syscall.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := errors.Join(syscall.Unmount(".", syscall.MNT_DETACH), syscall.Chdir("/")); err != nil {
		return err
	}
	return replaceDevices()
}

// replaceDevices swaps any standard stream that is one of the host's devices for the
// sandbox's null device. Through the host's, root could change the device's mode.
func replaceDevices() error {
	null, err := syscall.Open("/dev/null", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	for fd := 0; fd < link && err == nil; fd++ {
		var status syscall.Stat_t
		if err = syscall.Fstat(fd, &status); err == nil && status.Mode&syscall.S_IFMT == syscall.S_IFCHR {
			err = syscall.Dup3(null, fd, 0)
		}
	}
	return err
}

// split parts an absolute path at its last slash. The root is "".
func split(path string) (parent, name string) {
	i := len(path) - 1
	for path[i] != '/' {
		i--
	}
	return path[:i], path[i+1:]
}
