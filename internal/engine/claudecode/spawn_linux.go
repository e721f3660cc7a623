package claudecode

import (
	"context"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/corral/corral/internal/confine/sandbox"
)

// run runs the CLI until it exits or ctx ends. The kernel kills it if Corral dies, which saves
// the memory of a supervisor. That signal is tied to the thread that forked, so the thread is kept.
func run(ctx context.Context, command sandbox.Command, started func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	child.Dir, child.Env = command.Dir, command.Env
	child.Stdin, child.Stdout, child.Stderr = command.Stdin, command.Stdout, command.Stderr
	// In a group of its own, it does not get the terminal's Ctrl-C.
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	err := child.Start()
	started()
	if err != nil {
		return err
	}
	return child.Wait()
}
