// Package sandbox starts programs whose whole process tree ends with them and,
// on Linux, holds them to the files and hosts that they were given.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/corral/corral/internal/netrule"
	"github.com/corral/corral/internal/scope"
)

// Level is how much the kernel enforces. The zero value means Full.
type Level string

// The levels. At each, the whole tree ends with the program, with the context, and when Corral is killed.
const (
	Full    Level = "full"    // namespaces, mounts, Landlock and seccomp
	Reduced Level = "reduced" // Landlock and seccomp
	Off     Level = "off"     // no confinement
)

// killDelay is how long a launcher that was told to stop may take before it is killed.
const killDelay = 3 * time.Second

// Confinement is what a program may reach besides the system's folders and its own interpreter.
type Confinement struct {
	Level Level
	// Scope gives the program the rights of the file tools. It may be nil.
	Scope *scope.Scope
	// ReadOnly and Writable are given whole, even where Scope denies them. They must exist.
	ReadOnly, Writable []string
	// Hosts are reached through a proxy. With none, there is no network.
	Hosts *netrule.Hosts
}

// Command is a program to start.
type Command struct {
	Args           []string // Args[0] is looked up on the PATH of Env, or relative to Dir if it has a slash
	Env            []string // KEY=value: all that the program gets; the last of a name wins
	Dir            string
	Stdin          *os.File // nil is the null device
	Stdout, Stderr io.Writer
	Confinement
}

// Process is a started program and all that it starts.
type Process struct {
	stop context.CancelFunc
	done chan struct{}
	err  error
}

// Start starts the command, or says why it cannot be confined as asked. The caller
// closes its own copies of any files that it passed.
func Start(ctx context.Context, command Command) (*Process, error) {
	if len(command.Args) == 0 {
		return nil, errors.New("there is no program to start")
	}
	program, err := lookPath(command.Args[0], command.Dir, command.Env)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	process := &Process{stop: stop, done: make(chan struct{})}
	wait, err := launch(ctx, program, command)
	if err != nil {
		stop()
		return nil, fmt.Errorf("starting %s: %w", command.Args[0], err)
	}
	go func() {
		defer close(process.done)
		defer stop()
		if process.err = wait(); process.err != nil && ctx.Err() != nil {
			process.err = context.Cause(ctx)
		}
	}()
	return process, nil
}

// Wait returns once the whole tree has ended and its output is written. The error is an
// *exec.ExitError for a status other than 0 (128+n for signal n), or the context's cause
// if the program was stopped. Any number of goroutines may wait.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Stop sends SIGTERM, kills the whole tree a moment later, and waits for it.
func (p *Process) Stop() {
	p.stop()
	<-p.done
}

// attach gives a child the command's streams.
func (c Command) attach(child *exec.Cmd) {
	if c.Stdin != nil {
		child.Stdin = c.Stdin
	}
	child.Stdout, child.Stderr, child.WaitDelay = c.Stdout, c.Stderr, killDelay
}
