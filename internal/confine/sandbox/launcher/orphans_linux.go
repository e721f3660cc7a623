package launcher

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
)

// killOrphans kills the launcher's children, and then theirs as it inherits them.
func killOrphans() {
	if syscall.Getpid() == 1 {
		return // The kernel ends a pid namespace with its first process.
	}
	for {
		ended, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if ended == 0 {
			if !killChildren() {
				return
			}
			_, _ = syscall.Wait4(-1, nil, 0, nil)
		}
	}
}

// killChildren reports whether it found any to kill. A child's id cannot be reused before it is waited for.
func killChildren() (killed bool) {
	all, _ := numbersIn("/proc")
	self := syscall.Getpid()
	for _, pid := range all {
		if parentOf(pid) == self {
			_ = syscall.Kill(-pid, syscall.SIGKILL)
			killed = syscall.Kill(pid, syscall.SIGKILL) == nil || killed
		}
	}
	return killed
}

// parentOf reads a line of the form "pid (name) S ppid ...", in which the name may hold anything.
func parentOf(pid int) int {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer syscall.Close(fd)
	line := make([]byte, 256)
	n, _ := syscall.Read(fd, line)
	for i := n - len(") S 1 "); i >= 0; i-- {
		if line[i] == ')' {
			field := line[i+len(") S "):]
			parent, _ := strconv.Atoi(string(field[:max(slices.Index(field, ' '), 0)]))
			return parent
		}
	}
	return 0
}
