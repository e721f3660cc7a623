package tui

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// userShell returns a command of cmd.exe, which has its own rules for quotes and so gets the line as it was typed.
func userShell(ctx context.Context, line string) *exec.Cmd {
	command := exec.CommandContext(ctx, filepath.Join(os.Getenv("SystemRoot"), "System32", "cmd.exe"))
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + line + `"`}
	return command
}
