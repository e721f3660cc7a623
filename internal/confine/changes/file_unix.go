//go:build linux || darwin

package changes

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The attributes that hold a POSIX ACL. A folder's default ACL is inherited by what is made in it.
const (
	accessACL  = "system.posix_acl_access"
	defaultACL = "system.posix_acl_default"
)

const securityLabel = "security.selinux"

// sharedInode identifies a file that has several hard links. It returns "" for any other.
func sharedInode(info fs.FileInfo) string {
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return inodeName(info)
	}
	return ""
}

func inodeName(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}

// hardLink gives an entry of one open folder a second name in another. It follows no symlink.
func hardLink(fromFolder *os.File, from string, toFolder *os.File, to string) error {
	return unix.Linkat(int(fromFolder.Fd()), from, int(toFolder.Fd()), to, 0)
}

// setModified sets the modification time of a folder's entry, which may be a symlink.
func setModified(folder *os.Root, name string, modified time.Time) error {
	dir, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	times := []unix.Timespec{unix.NsecToTimespec(time.Now().UnixNano()), unix.NsecToTimespec(modified.UnixNano())}
	return unix.UtimesNanoAt(int(dir.Fd()), name, times, unix.AT_SYMLINK_NOFOLLOW)
}

// skipHole moves a file's offset past the whole blocks of the hole that it is in, and returns the new offset.
func skipHole(file *os.File, offset int64) (int64, error) {
	data, err := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) { // the file ends in this hole
		data, err = file.Seek(0, io.SeekEnd)
	}
	if err != nil {
		data = offset // the file system does not tell where its holes are
	}
	return file.Seek(max(offset, data-data%blockBytes), io.SeekStart)
}

func ownerOf(info fs.FileInfo) *Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return &Owner{User: int(stat.Uid), Group: int(stat.Gid)}
}

// carried reports whether an attribute goes with a file to its replacement. Of the security
// ones, all but SELinux's label grant a privilege or vouch for the old content.
func carried(name string) bool {
	if strings.HasPrefix(name, "security.") {
		return name == securityLabel
	}
	return name != "" && !strings.HasPrefix(name, "user.overlay.") && !strings.HasPrefix(name, "trusted.overlay.")
}

func readAttrs(file *os.File) (attrs map[string][]byte, err error) {
	fd := int(file.Fd())
	names, err := sized(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) })
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	}
	for name := range strings.SplitSeq(string(names), "\x00") {
		if err != nil || !carried(name) {
			continue
		}
		if attrs == nil {
			attrs = map[string][]byte{}
		}
		attrs[name], err = sized(func(into []byte) (int, error) { return unix.Fgetxattr(fd, name, into) })
	}
	return attrs, err
}

// sized asks for a value's size, and then for the value.
func sized(get func([]byte) (int, error)) ([]byte, error) {
	size, err := get(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	value := make([]byte, size)
	size, err = get(value)
	return value[:max(size, 0)], err
}

// setOwnerAndAttrs does as much as this user may. Only an ACL must be set or removed: otherwise
// the file would be open to other users than it should be.
func setOwnerAndAttrs(file *os.File, s State) error {
	if s.Umask {
		return nil // it keeps what it has inherited
	}
	if s.Owner != nil && file.Chown(s.Owner.User, s.Owner.Group) != nil {
		_ = file.Chown(-1, s.Owner.Group)
	}
	return setAttrs(file, s.Attrs)
}

// setAttrs makes a file's attributes exactly those given, apart from its security label.
func setAttrs(file *os.File, attrs map[string][]byte) error {
	fd := int(file.Fd())
	present, err := readAttrs(file)
	if err != nil {
		return err
	}
	for name := range present {
		if _, stays := attrs[name]; !stays && name != securityLabel {
			if err := unix.Fremovexattr(fd, name); err != nil && isACL(name) {
				return err
			}
		}
	}
	for name, value := range attrs {
		if !isACL(name) {
			_ = unix.Fsetxattr(fd, name, value, 0)
		}
	}
	for _, name := range []string{defaultACL, accessACL} { // last, since an ACL may take away the right to set the others
		if acl, found := attrs[name]; found {
			err = errors.Join(err, unix.Fsetxattr(fd, name, acl, 0))
		}
	}
	return err
}

func isACL(name string) bool { return name == accessACL || name == defaultACL }

// CopyAttrs gives a folder that stands in for a real one in an overlay the real folder's attributes.
// Without them, a command would seem to have removed the real folder's ACLs.
func CopyAttrs(from, to string) error {
	source, err := os.OpenFile(from, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil //nolint:nilerr // a landing cannot read the attributes either, so it sees no change
	}
	defer source.Close()
	attrs, err := readAttrs(source)
	if delete(attrs, securityLabel); err != nil {
		return err
	}
	target, err := os.Open(to)
	if err != nil {
		return err
	}
	defer target.Close()
	return setAttrs(target, attrs)
}

// isLocked reports whether anyone holds a lock on a file, by fcntl or by flock.
func isLocked(file *os.File) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK {
		return true
	}
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if err == nil {
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // a child that is being started may hold a copy of the descriptor
	}
	return errors.Is(err, unix.EWOULDBLOCK)
}
