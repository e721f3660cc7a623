package scope

import "golang.org/x/sys/unix"

func stampOf(real string) (_ stamp, isFolder bool, err error) {
	var status unix.Stat_t
	err = unix.Lstat(real, &status)
	return stamp{status.Dev, status.Ino, status.Mtim.Nano(), status.Ctim.Nano()}, status.Mode&unix.S_IFMT == unix.S_IFDIR, err
}
