//go:build unix

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/corral/corral/internal/confine/sandbox/launcher"
)

// launched is a running launcher.
type launched struct {
	child *exec.Cmd
	link  *net.UnixConn
	// shared is what the Mirror and Share steps opened, in their order.
	shared []*os.File
	// finish, if set, is called once the launcher has exited.
	finish func()
}

func newJob(program string, command Command) *launcher.Job {
	// Environ drops all but the last value of each name.
	env := (&exec.Cmd{Env: append([]string{}, command.Env...)}).Environ()
	if command.process != nil {
		command.process.env = env
	}
	return &launcher.Job{Program: program, Args: command.Args, Env: env, Dir: command.Dir}
}

// runLauncher runs the program at self, which is this one, as a launcher in no new namespace.
func runLauncher(ctx context.Context, self string, job *launcher.Job, command Command) (*launched, error) {
	l, err := startLauncher(ctx, self, syscall.SysProcAttr{}, command)
	if err != nil {
		return nil, err
	}
	return l, l.begin(ctx, job)
}

// startLauncher leaves a launcher waiting for its job.
func startLauncher(ctx context.Context, self string, attributes syscall.SysProcAttr, command Command) (*launched, error) {
	link, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, self)
	attributes.Setsid = true // Ctrl-C is for Corral, which then ends the tree in good order
	child.Args, child.Env, child.ExtraFiles, child.SysProcAttr = []string{launcher.Name}, launcher.Env(), []*os.File{theirs}, &attributes
	child.Cancel = func() error {
		_ = link.Close()
		return child.Process.Signal(syscall.SIGCONT)
	}
	command.attach(child)
	err = child.Start()
	theirs.Close()
	if err != nil {
		link.Close()
		return nil, err
	}
	return &launched{child: child, link: link}, nil
}

// begin has the launcher start the program. If that fails, the launcher is gone.
func (l *launched) begin(ctx context.Context, job *launcher.Job) error {
	err := l.send(job)
	if err == nil {
		return nil
	}
	l.link.Close()
	_ = l.wait()
	return cmp.Or(context.Cause(ctx), err)
}

func (l *launched) send(job *launcher.Job) (err error) {
	if _, err := l.link.Write(job.Encode()); err != nil {
		return err
	}
	_, l.shared, err = l.receive()
	return err
}

// receive returns the launcher's next answer: the text after launcher.Started, and the files that came with it.
func (l *launched) receive() (text string, files []*os.File, err error) {
	const maxFiles = 253 // that one message can carry
	answer, control := make([]byte, 8192), make([]byte, syscall.CmsgSpace(maxFiles*4))
	n, controlSize, _, _, err := l.link.ReadMsgUnix(answer, control)
	if errors.Is(err, io.EOF) {
		return "", nil, errors.New("the launcher ended without an answer")
	} else if err != nil {
		return "", nil, fmt.Errorf("waiting for the launcher: %w", err)
	}
	text, succeeded := strings.CutPrefix(string(answer[:n]), launcher.Started)
	if !succeeded {
		return "", nil, errors.New(text)
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlSize])
	if err != nil || len(messages) == 0 {
		return text, nil, err
	}
	descriptors, err := syscall.ParseUnixRights(&messages[0])
	for _, fd := range descriptors {
		files = append(files, os.NewFile(uintptr(fd), "sandbox"))
	}
	return text, files, err
}

func (l *launched) wait() error {
	defer l.link.Close()
	if l.finish != nil {
		defer l.finish()
	}
	return l.child.Wait()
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
