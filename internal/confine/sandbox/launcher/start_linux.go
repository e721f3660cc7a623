package launcher

import (
	"errors"
	"syscall"
	"unsafe"
)

const descriptorDir = "/proc/self/fd"

func carryOut(job *Job, role string) (p program, err error) {
	if role != first {
		return p, become(job)
	}
	if len(job.Steps) > 0 && job.Steps[0].Op == Hold {
		return p, hold(job.Steps[1:])
	}
	if err := prctl(prSetChildSubreaper, 1); err != nil {
		return p, wrap("becoming a subreaper", err)
	}
	defer ignoreTermination()
	if len(job.Steps) > 0 && job.Steps[0].Op == Fork {
		job.Steps = job.Steps[1:]
		p.pid, err = delegate(job)
		return p, err
	}
	var b builder
	if err := b.build(job.Steps); err != nil {
		return p, err
	}
	if b.renames != 0 {
		p.serve = func() { serveRenames(b.renames) }
	}
	p.shared = b.shared
	p.pid, err = spawn(job, detached())
	return p, err
}

// detached gives a child no controlling terminal, and no life after the launcher's.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// delegate hands the job to a second launcher. Outside a pid namespace, a program
// could kill a launcher that shared its Landlock domain, and so outlive it.
func delegate(job *Job) (pid int, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, wrap("linking to a second launcher", err)
	}
	defer syscall.Close(pair[0])
	second := &Job{Program: "/proc/self/exe", Args: []string{Name}, Env: append([]string{marker + "=second"}, Env()[1:]...)}
	pid, err = spawn(second, detached(), uintptr(pair[1]))
	syscall.Close(pair[1])
	if err != nil {
		return 0, err
	}
	if err := writeAll(pair[0], job.Encode()); err != nil {
		return 0, wrap("writing to a second launcher", err)
	}
	// Its end closes without a word when it becomes the program.
	answer := make([]byte, 8192)
	if n, _ := syscall.Read(pair[0], answer); n > 0 && string(answer[:n]) != Started {
		return 0, errors.New(string(answer[:n]))
	}
	return pid, nil
}

func become(job *Job) error {
	if err := new(builder).build(job.Steps); err != nil || job.Program == "" {
		return err
	}
	if job.Dir != "" {
		if err := syscall.Chdir(job.Dir); err != nil {
			return wrap("entering "+job.Dir, err)
		}
	}
	return wrap("running "+job.Program, syscall.Exec(job.Program, job.Args, job.Env))
}

// ignoreTermination lets the launcher outlive a signal that was sent to every process
// of Corral's, so that it can end the tree. It comes after the fork, or the child would inherit it.
func ignoreTermination() {
	ignore := [8]uintptr{1} // a struct sigaction whose handler is SIG_IGN
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&ignore)), 0, 8, 0, 0)
	}
}

func writeAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}
