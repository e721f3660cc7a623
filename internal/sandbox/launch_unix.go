//go:build unix

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"github.com/corral/corral/internal/sandbox/launcher"
)

func launch(ctx context.Context, program string, command Command) (wait func() error, err error) {
	if command.Level != Off {
		return nil, errors.New("only sandbox: off exists so far")
	}
	link, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	self, err := executable()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, self)
	child.Args, child.Env, child.ExtraFiles = []string{launcher.Name}, launcher.Env(), []*os.File{theirs}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	child.Cancel = link.Close
	command.attach(child)
	err = child.Start()
	theirs.Close()
	if err != nil {
		link.Close()
		return nil, err
	}
	wait = func() error {
		defer link.Close()
		return child.Wait()
	}
	job := launcher.Job{Program: program, Args: command.Args, Env: (&exec.Cmd{Env: append([]string{}, command.Env...)}).Environ(), Dir: command.Dir}
	if _, err = link.Write(job.Encode()); err == nil {
		answer := make([]byte, 8192)
		var n int
		if n, err = link.Read(answer); err == nil && string(answer[:n]) != launcher.Started {
			err = fmt.Errorf("%s", answer[:n])
		}
	}
	if err != nil {
		link.Close()
		_ = wait()
		return nil, err
	}
	return wait, nil
}

func executable() (string, error) {
	if _, err := os.Stat("/proc/self/exe"); err == nil {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// socketPair returns our end of the link to a launcher, and the launcher's.
func socketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "link"), os.NewFile(uintptr(pair[1]), "link")
	defer ours.Close()
	link, err := net.FileConn(ours)
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return link.(*net.UnixConn), theirs, nil
}
