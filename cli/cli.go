// Package cli is the corral command as a library. If your program has its own Go tools or hooks, call [Main] to
// give it run, chat and all the other commands.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

// Config customises the commands for your program. The zero value gives the corral command.
type Config struct {
	// Name is the program's name, as shown in help and messages.
	Name string
	// Spec is the agent to run instead of an agent file, unless the user passes --agent.
	Spec *corral.Spec
	// Options are as for corral.Load. The flags --project and --agent take precedence.
	Options corral.Options
	// Stdin, Stdout and Stderr default to the process's own streams.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// The exit codes.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitStopped     = 3
	exitWaiting     = 4
	exitInterrupted = 130
)

// Main runs the command that the process's arguments name, and exits.
// Ctrl+C or a closed terminal ends the work cleanly; a second Ctrl+C ends the process at once.
func Main(config Config) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if !signal.Ignored(syscall.SIGHUP) { // as nohup has it
		// A closing terminal may send several, so this one stays caught.
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a write to a closed pipe fails, and the session is closed
	os.Exit(Run(ctx, config, os.Args[1:]))
}

// Run runs one command and returns its exit code: 0 finished, 1 failed, 2 bad usage or a bad
// agent file, 3 stopped by a limit or the user, 4 waiting for an answer, 130 interrupted.
func Run(ctx context.Context, config Config, args []string) int {
	a := &app{
		config: config,
		name:   cmp.Or(config.Name, "corral"),
		stdin:  cmp.Or[io.Reader](config.Stdin, os.Stdin),
		stdout: cmp.Or[io.Writer](config.Stdout, os.Stdout),
		stderr: cmp.Or[io.Writer](config.Stderr, os.Stderr),
	}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read the process's
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.parsed {
		err = usagef("%w\nSee `%s --help`.", err, command.CommandPath())
		isSession := command.Flags().Lookup("approvals") != nil
		err = a.reportStart(&sessionFlags{asJSON: isSession && slices.Contains(args, "--json")}, err)
	}
	if err.Error() != "" && !tui.ReaderLeft(err) {
		fmt.Fprintf(a.stderr, "%s: %s\n", a.name, printable.Text(err.Error()))
	}
	return exitCode(ctx, err)
}

// exit is an error with an exit code of its own. With no cause, nothing is printed.
type exit struct {
	code  int
	cause error
}

func (e exit) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func usagef(format string, args ...any) error { return exit{exitUsage, fmt.Errorf(format, args...)} }

func exitCode(ctx context.Context, err error) int {
	if own, ok := errors.AsType[exit](err); ok {
		return own.code
	}
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, corral.ErrInvalid), errors.Is(err, corral.ErrUntrusted), errors.Is(err, corral.ErrNoRun):
		return exitUsage
	case errors.Is(err, corral.ErrLimit), errors.Is(err, corral.ErrStopped):
		return exitStopped
	case errors.Is(err, corral.ErrWaiting):
		return exitWaiting
	}
	return exitFailed
}
