package changes

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/printable"
)

// holders finds the processes that have a file open for writing, or locked. It asks the kernel about the
// file itself, which covers every process. It reads /proc to name the process, and where leases do not work.
type holders struct {
	// The descriptors in /proc, by the path of their file. They are nil until they are needed.
	writers, readers map[string]string
}

// find returns a process that holds the file, in words, or "".
func (h *holders) find(path string) string {
	locked, written, certain := probe(path)
	if certain && !locked && !written { // no effect: it saves reading /proc, which would name no holder
		return ""
	}
	if h.writers == nil {
		h.scan()
	}
	descriptor := h.writers[path]
	if descriptor == "" && locked {
		descriptor = h.readers[path]
	}
	if target, _ := os.Readlink(descriptor); target == path { // it may have been closed since the scan
		process := filepath.Dir(filepath.Dir(descriptor))
		name, _ := os.ReadFile(process + "/comm")
		return "process " + filepath.Base(process) + " (" + printable.Line(strings.TrimSpace(string(name))) + ")"
	}
	if locked || written {
		return "another process"
	}
	return ""
}

// probe asks the kernel whether a file is locked or open for writing. If certain is false, it may be open for writing anyway.
func probe(path string) (locked, written, certain bool) {
	file, err := realpath.OpenRegular(path)
	if err != nil {
		return false, false, realpath.IsAbsent(err)
	}
	defer file.Close()
	locked = isLocked(file)
	// The kernel grants a read lease only if nobody has the file open for writing, or mapped for it.
	if _, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err == nil { // no effect: without the certainty, find reads /proc and names no writer
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		return locked, false, true
	}
	written = errors.Is(err, unix.EAGAIN) && !isOnNetwork(file)
	return locked, written, written
}

// isWrittenUnlocked reports whether a process has a file open for writing without a lock, as is usual for a log.
func isWrittenUnlocked(path string) bool {
	locked, written, _ := probe(path)
	return written && !locked
}

// isOnNetwork reports whether a file is on a file system that refuses a lease whenever its server has not delegated the file.
func isOnNetwork(file *os.File) bool {
	var system unix.Statfs_t
	_ = unix.Fstatfs(int(file.Fd()), &system) // if it fails, the refusal is believed
	kind := uint32(system.Type)
	return kind == unix.NFS_SUPER_MAGIC || kind == unix.CIFS_SUPER_MAGIC || kind == unix.SMB2_SUPER_MAGIC
}

func (h *holders) scan() {
	h.writers, h.readers = map[string]string{}, map[string]string{}
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		target, errTarget := os.Readlink(descriptor)
		info, err := os.Lstat(descriptor)
		switch {
		case err != nil || errTarget != nil:
		case info.Mode()&0o200 != 0: // the symlink's mode shows how the file was opened
			h.writers[target] = descriptor
		default:
			h.readers[target] = descriptor
		}
	}
}
