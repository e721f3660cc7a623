package realpath

import (
	"errors"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func openDescriptor(actual string, flags int) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, actual, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // a kernel before 5.6, or a container's filter
		return openStepwise(actual, flags)
	}
	return fd, err
}

// openStepwise opens each name from the folder before it.
func openStepwise(actual string, flags int) (int, error) {
	const through = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC
	fd, err := unix.Open("/", through, 0)
	for rest, more := actual[1:], true; more && err == nil; {
		var name string
		name, rest, more = strings.Cut(rest, "/")
		step := through
		if !more {
			step = flags
		}
		if name == "" {
			name = "."
		}
		dir := fd
		fd, err = unix.Openat(dir, name, step|unix.O_NOFOLLOW, 0)
		unix.Close(dir)
	}
	return fd, err
}

// IsDeadSocket reports whether the socket that made a file is closed, which is for good.
// A live one notices nothing: connecting a datagram socket sends no message.
func IsDeadSocket(resolved string) bool {
	file, err := openDescriptor(resolved, unix.O_PATH|unix.O_CLOEXEC)
	if err != nil {
		return false
	}
	defer unix.Close(file)
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(socket)
	// The path itself may be too long for an address.
	return errors.Is(unix.Connect(socket, &unix.SockaddrUnix{Name: "/proc/self/fd/" + strconv.Itoa(file)}), unix.ECONNREFUSED)
}
