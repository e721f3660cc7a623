//go:build unix

package realpath

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openNoLinks opens a file or folder for reading, and fails if any name on the way is a symlink.
func openNoLinks(actual string, folder bool) (*os.File, error) {
	// O_NONBLOCK: a pipe swapped in at the last moment must not hold the call.
	flags := unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NOCTTY | unix.O_NONBLOCK
	if folder {
		flags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_DIRECTORY
	}
	for {
		fd, err := openDescriptor(actual, flags)
		switch {
		case err == nil:
			return os.NewFile(uintptr(fd), actual), nil
		case errors.Is(err, unix.ELOOP):
			return nil, ErrLink
		case !errors.Is(err, unix.EINTR):
			return nil, err
		}
	}
}

// TryLockFolder fails only if the lock is held. A folder that is missing, or on a file
// system without locks, counts as locked.
func TryLockFolder(actual string) (release func(), ok bool) {
	dir, err := openNoLinks(actual, true)
	if err != nil {
		return func() {}, true
	}
	fd := int(dir.Fd())
	if errors.Is(unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		dir.Close()
		return nil, false
	}
	return func() {
		_ = unix.Flock(fd, unix.LOCK_UN) // a child that is just starting may share the descriptor
		dir.Close()
	}, true
}

// IsPlainName reports whether a name stands for an ordinary file, which on Unix every name does.
func IsPlainName(string) bool { return true }

func longName(path string) string { return path }
