//go:build unix && !linux

package launcher

import "syscall"

const descriptorDir = "/dev/fd"

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Without a subreaper, only the child's process group can be ended.

func adoptOrphans() error { return nil }

func killOrphans() {}
