package scope

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed is createTemp by O_TMPFILE. It returns nil if the file system lacks that, or /proc is missing.
func createUnnamed(dir *os.Root, temp string, mode fs.FileMode) (file *os.File, name func() error) {
	file, err := dir.OpenFile(".", os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return nil, nil
	}
	self := "/proc/self/fd/" + strconv.Itoa(int(file.Fd()))
	if _, err := os.Stat(self); err != nil {
		file.Close()
		return nil, nil
	}
	return file, func() error {
		folder, err := dir.Open(".")
		if err != nil {
			return err
		}
		defer folder.Close()
		return unix.Linkat(unix.AT_FDCWD, self, int(folder.Fd()), temp, unix.AT_SYMLINK_FOLLOW)
	}
}
