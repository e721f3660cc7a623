package scope

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

func stampOf(path string) (stamp, error) {
	var status unix.Stat_t
	err := unix.Lstat(path, &status)
	return stamp{uint64(status.Dev), status.Ino, status.Mtim.Nano(), status.Ctim.Nano()}, err //nolint:unconvert // Dev is narrower on MIPS
}

// isDeadSocket reports whether the socket that made a file is closed, which is for good.
// A live one notices nothing: connecting a datagram socket sends no message.
func isDeadSocket(resolved string) bool {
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
