//go:build linux || darwin

package changes

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const accessList = "system.posix_acl_access"

func ownerOf(info fs.FileInfo) *Owner {
	stat := info.Sys().(*syscall.Stat_t)
	return &Owner{User: int(stat.Uid), Group: int(stat.Gid)}
}

// carried reports whether an attribute goes with a file to its replacement. Of the security
// ones, all but SELinux's label grant a privilege or vouch for the old content.
func carried(name string) bool {
	if strings.HasPrefix(name, "security.") {
		return name == "security.selinux"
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

// setOwnerAndAttrs does as much as this user may. Only an access list must be set: without it,
// the mode's group bits would open the file to its group.
func setOwnerAndAttrs(file *os.File, s State) error {
	fd := int(file.Fd())
	if s.Owner != nil {
		if file.Chown(s.Owner.User, s.Owner.Group) != nil {
			_ = file.Chown(-1, s.Owner.Group)
		}
		_ = unix.Fremovexattr(fd, accessList) // the one that it has just inherited
	}
	for name, value := range s.Attrs {
		if name != accessList {
			_ = unix.Fsetxattr(fd, name, value, 0)
		}
	}
	if list, found := s.Attrs[accessList]; found { // last, since it may take away the right to set the others
		return unix.Fsetxattr(fd, accessList, list, 0)
	}
	return nil
}
