package realpath

import "golang.org/x/sys/unix"

// noFollowAny is O_NOFOLLOW_ANY, which macOS has had since version 11.
const noFollowAny = 0x20000000

func openDescriptor(actual string, flags int) (int, error) {
	return unix.Open(actual, flags|noFollowAny, 0)
}
