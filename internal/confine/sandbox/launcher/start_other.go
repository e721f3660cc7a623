//go:build unix && !linux

package launcher

import "syscall"

const descriptorDir = "/dev/fd"

func carryOut(job *Job, _ string) (p program, err error) {
	p.pid, err = spawn(job, &syscall.SysProcAttr{Setsid: true})
	return p, err
}

// killOrphans has nothing to go by without a subreaper: only the child's process group is ended.
func killOrphans() {}
