package changes

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const canSyncFileSystems = true

// syncFileSystems syncs, once each, the file systems of those folders that exist.
func syncFileSystems(folders map[string]bool) {
	synced := map[uint64]bool{}
	for folder := range folders {
		var stat unix.Stat_t
		if unix.Stat(folder, &stat) != nil || synced[stat.Dev] {
			continue
		}
		if fd, err := unix.Open(folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
			synced[stat.Dev] = unix.Syncfs(fd) == nil
			unix.Close(fd)
		}
	}
}

// isWhiteout reports whether an entry of an upper folder stands for a removal.
func isWhiteout(info fs.FileInfo) bool {
	return info.Mode()&fs.ModeCharDevice != 0 && info.Sys().(*syscall.Stat_t).Rdev == 0
}

// isOpaque reports whether a folder of an upper folder hides the real one, as after rm -r and mkdir.
func isOpaque(upper string) bool {
	var value [1]byte
	_, err := unix.Lgetxattr(upper, "user.overlay.opaque", value[:])
	return err == nil && value[0] == 'y'
}

// wasCopiedUp reports whether an entry of an upper folder began as a real file or folder.
func wasCopiedUp(upper string) bool {
	_, err := unix.Lgetxattr(upper, "user.overlay.origin", nil)
	return err == nil
}

func isMountPoint(path string) bool {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, 0, &stat)
	return err == nil && stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

func inodeOf(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// changedAt returns the time of the last change of any kind, which no program can set back.
func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
