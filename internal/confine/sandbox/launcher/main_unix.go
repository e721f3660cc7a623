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
	pid, err := start(role)
	if err != nil {
		_, _ = syscall.Write(link, []byte(err.Error()))
		syscall.Exit(failed)
	}
	if pid == 0 {
		syscall.Exit(0)
	}
	syscall.Exit(supervise(pid))
}

func start(role string) (pid int, err error) {
	job, err := receive()
	if err != nil {
		return 0, err
	}
	if err := sealDescriptors(); err != nil {
		return 0, err
	}
	pid, rights, err := carryOut(job, role)
	if err == nil {
		// If the parent has gone, supervise finds out.
		_ = syscall.Sendmsg(link, []byte(Started), rights, nil, 0)
	}
	return pid, err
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
func numbersIn(dir string) ([]int, error) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, wrap("listing "+dir, err)
	}
	defer syscall.Close(fd)
	var numbers []int
	for buffer := make([]byte, 8192); ; {
		n, err := syscall.ReadDirent(fd, buffer)
		if n <= 0 {
			return numbers, wrap("listing "+dir, err)
		}
		_, _, names := syscall.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			if number, err := strconv.Atoi(name); err == nil {
				numbers = append(numbers, number)
			}
		}
	}
}

// wrap says what was being done when err, which may be nil, occurred.
func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return errors.New(doing + ": " + err.Error())
}
