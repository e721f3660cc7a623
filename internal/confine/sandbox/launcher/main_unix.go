//go:build unix

package launcher

import (
	"errors"
	"strconv"
	"syscall"
	"time"
)

const (
	// link is the socket to the parent. It closes when the parent wants the tree to end, or dies.
	link = 3
	// grace lets a program that is told to stop remove its lock files.
	grace = 200 * time.Millisecond
	// failed is the exit status of a launcher that started nothing.
	failed = 125
)

// Go keeps init on the main thread, which matters: most confinement binds only the thread that asks for it.
func init() {
	role, ok := syscall.Getenv(marker)
	if !ok {
		return
	}
	p, err := start(role)
	if err != nil {
		_, _ = syscall.Write(link, []byte(err.Error()))
		syscall.Exit(failed)
	}
	if p.pid == 0 {
		syscall.Exit(0)
	}
	if p.serve == nil {
		syscall.Exit(supervise(p.pid))
	}
	busy = make(chan struct{}, 1)
	go func() {
		status := supervise(p.pid)
		busy <- struct{}{}
		syscall.Exit(status)
	}()
	p.serve()
	select {}
}

// busy is full while the launcher is changing files for the program, which must not stop halfway.
var busy chan struct{}

// program is a started Job.
type program struct {
	pid    int
	shared []int  // descriptors for the parent
	serve  func() // what the confined main thread does meanwhile, if anything
}

func start(role string) (p program, err error) {
	job, err := receive()
	if err != nil {
		return p, err
	}
	if err := sealDescriptors(); err != nil {
		return p, err
	}
	if p, err = carryOut(job, role); err != nil {
		return p, err
	}
	var rights []byte
	if len(p.shared) > 0 {
		rights = syscall.UnixRights(p.shared...)
	}
	_ = syscall.Sendmsg(link, []byte(Started), rights, nil, 0) // if the parent has gone, supervise finds out
	return p, nil
}

func spawn(job *Job, attributes *syscall.SysProcAttr, extra ...uintptr) (pid int, err error) {
	if job.Program == "" {
		return 0, nil
	}
	files := append([]uintptr{0, 1, 2}, extra...)
	pid, err = syscall.ForkExec(job.Program, job.Args, &syscall.ProcAttr{Dir: job.Dir, Env: job.Env, Files: files, Sys: attributes})
	return pid, wrap("running "+job.Program+" in "+job.Dir, err)
}

func receive() (*Job, error) {
	header, err := readExactly(headerSize)
	if err != nil {
		return nil, err
	}
	size, err := strconv.ParseUint(string(header), 10, 31)
	if err != nil {
		return nil, err
	}
	body, err := readExactly(int(size))
	if err != nil {
		return nil, err
	}
	return decode(body)
}

func readExactly(size int) ([]byte, error) {
	data := make([]byte, size)
	for rest := data; len(rest) > 0; {
		n, err := syscall.Read(link, rest)
		switch {
		case errors.Is(err, syscall.EINTR):
		case n <= 0:
			return nil, errors.New("the parent has gone")
		default:
			rest = rest[n:]
		}
	}
	return data, nil
}

// sealDescriptors keeps from the child whatever the host left open across exec.
func sealDescriptors() error {
	open, err := numbersIn(descriptorDir)
	for _, fd := range open {
		if fd >= link {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// supervise waits for the child, ends what it left behind, and returns its exit status.
func supervise(pid int) int {
	go func() {
		_, _ = readExactly(1)
		_ = syscall.Kill(-pid, syscall.SIGTERM)
		time.Sleep(grace)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}()
	var status syscall.WaitStatus
	for {
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == pid || err != nil && !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	killOrphans()
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// numbersIn returns the entries of a folder whose names are numbers.
func numbersIn(dir string) (numbers []int, err error) {
	names, err := namesIn(dir)
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers, wrap("listing "+dir, err)
}

func namesIn(dir string) (names []string, err error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(fd)
	for buffer := make([]byte, 8192); ; {
		n, err := syscall.ReadDirent(fd, buffer)
		if n <= 0 {
			return names, err
		}
		_, _, names = syscall.ParseDirent(buffer[:n], -1, names)
	}
}

// wrap says what was being done when err, which may be nil, occurred.
func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(doing + ": " + err.Error())
}
