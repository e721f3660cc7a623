package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/mcpserve"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/cli/internal/wrap"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/wiring"
)

func (a *app) wrapCommand() *cobra.Command {
	// These two run inside the client's sandbox.
	connect := &cobra.Command{
		Use: "connect", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return wrap.Connect(a.stdin, a.stdout) },
	}
	terminal := &cobra.Command{
		Use: "terminal", Hidden: true, Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return passExitCode(wrap.InTerminal(command.Context(), args))
		},
	}
	command := group("wrap", "Start Claude Code or Codex with Corral's guarded tools in place of its own", connect, terminal)
	for _, name := range wrap.Names() {
		command.AddCommand(a.wrapClientCommand(name))
	}
	return command
}

func (a *app) wrapClientCommand(name string) *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:   name + " [-- ARGS...]",
		Short: "Start " + name + ", and pass it the arguments after --",
		Long: "Start " + name + " with its own tools off, and serve it the agent's tools instead. The client runs in a sandbox without the project,\n" +
			"with a private home folder that is kept between runs, and can reach only its provider. An API key stays outside the sandbox.",
		Example: a.examples("wrap "+name, "wrap "+name+" -- --help"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.wrap(command.Context(), &flags, name, args)
		},
	}
	flags.registerServed(command)
	command.Flags().StringVar(&flags.options.EnvFile, "env-file", "", "load environment variables from this `file`")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w; put the flags for %s after --", err, name)
	})
	return command
}

func (a *app) wrap(ctx context.Context, flags *sessionFlags, name string, args []string) error {
	if runtime.GOOS != "linux" {
		return usagef("wrap needs the full sandbox, which only Linux has; give %s the tools with `%s mcp serve` instead", name, a.name)
	}
	agent, done, err := a.loadAgent(flags)
	if err != nil {
		return err
	}
	defer done()
	launch, err := a.newLaunch(agent, flags.options, name)
	if err != nil {
		return err
	}
	config := a.serverConfig()
	launch.Args, launch.Tell = args, config.Tell
	config.Sandboxed, config.MayAsk = true, launch.MayAsk
	if err := launch.Prepare(ctx); err != nil {
		return err
	}
	started := a.explainWait()
	server, err := mcpserve.Start(ctx, agent, flags.options, config)
	started()
	if err != nil {
		return err
	}
	launch.OnEnter = server.NoteEnter
	err = launch.Run(ctx, func(ctx context.Context, client net.Conn) {
		_ = server.Serve(ctx, client, client) // the client shows that it has lost its server
	})
	closeErr := server.Close()
	for _, warning := range server.Warnings() {
		a.warn(warning)
	}
	a.summarizeWrapped(context.WithoutCancel(ctx), agent, flags.options, server.Run())
	return cmp.Or(closeErr, passExitCode(err))
}

// passExitCode makes a client's exit code this program's. The client has already said what went wrong.
func passExitCode(err error) error {
	failed, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exit{code: 128 + int(status.Signal())}
	}
	return exit{code: failed.ExitCode()}
}

// newLaunch finds the client's program and its provider.
func (a *app) newLaunch(agent *corral.Agent, options corral.SessionOptions, name string) (*wrap.Launch, error) {
	client, err := wrap.Load(name)
	if err != nil {
		return nil, err
	}
	prepared, err := wiring.Resolve(setup.AgentOf(agent), setup.Options{
		NoModel: true, Engine: corral.Engine(client.Engine), EnvFile: options.EnvFile,
		Tenant: options.Tenant, Project: options.Project, SharedFolders: options.SharedFolders,
	})
	if err != nil {
		return nil, err
	}
	programs := prepared.Programs()
	program, err := programs.Find(cmp.Or(os.Getenv(client.PathVariable), name))
	if err != nil {
		return nil, usagef("cannot find %s: %w; run `%s`, or set %s to its path", client.Title, err, client.InstallHint(), client.PathVariable)
	}
	stdin, _ := a.stdin.(*os.File)
	return &wrap.Launch{
		Client: client, Program: program, Path: programs.Path(), Endpoint: prepared.Engine.Endpoint(),
		Project: prepared.Project, Hidden: append(prepared.Policy.Scope.Readable(), prepared.Policy.Scope.Closed()...),
		StateDir:    filepath.Join(prepared.AgentDir(), "clients", name),
		ConnectArgs: []string{"wrap", "connect"}, TerminalArgs: []string{"wrap", "terminal", "--"},
		Stdin: stdin, Stdout: a.stdout, Stderr: a.stderr,
	}, nil
}

// summarizeWrapped says what the run changed, and how to review it and take it back.
func (a *app) summarizeWrapped(ctx context.Context, agent *corral.Agent, options corral.SessionOptions, id string) {
	switch changed, err := changedBy(ctx, agent, options, id); {
	case err != nil:
		a.warn(fmt.Sprintf("the changed files cannot be listed: %v", err))
	case len(changed) == 0:
		fmt.Fprintln(a.stderr, "No file was changed.")
	default:
		fmt.Fprintf(a.stderr, "Changed: %s\nTo take it back: %s\n", tui.PathsInWords(changed), a.commandLine("undo "+id+" --all"))
	}
	fmt.Fprintf(a.stderr, "For the report: %s > report.html\n", a.commandLine("runs show "+id+" --html"))
}

// changedBy returns the paths that a run has changed, in all its steps of undo.
func changedBy(ctx context.Context, agent *corral.Agent, options corral.SessionOptions, id string) ([]string, error) {
	runs, err := agent.Runs(options)
	if err != nil {
		return nil, err
	}
	changes, err := runs.Changes(ctx, id)
	if err != nil {
		return nil, err
	}
	diff, err := changes.Diff(corral.DiffOptions{})
	return diff.Paths, err
}
