//go:build unix

package tui

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// userShell returns a command of the user's shell. It gets a session of its own, so that it
// cannot take the terminal from the chat, and so that an interrupt ends all that it started.
func userShell(ctx context.Context, line string) *exec.Cmd {
	shell := os.Getenv("SHELL")
	if !filepath.IsAbs(shell) {
		shell = "/bin/sh"
	}
	command := exec.CommandContext(ctx, shell, "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error {
		// SIGTERM comes first so that a program such as git can remove its lock files.
		group := -command.Process.Pid
		err := syscall.Kill(group, syscall.SIGTERM)
		for start := time.Now(); syscall.Kill(group, 0) == nil; time.Sleep(outputGrace / 100) {
			if time.Since(start) > outputGrace {
				return syscall.Kill(group, syscall.SIGKILL)
			}
		}
		return err
	}
	return command
}
