// Package shell is the Bash tool. Each command runs in a sandbox of its own, and what it changed is then handed to the guard.
package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/gateway"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 10 * time.Minute
	// maxCommandBytes stays under what Linux takes for one argument.
	maxCommandBytes = 128_000
)

// Config is what a session's commands may reach.
type Config struct {
	Level         sandbox.Level
	Scope         *scope.Scope
	Hosts         *netrule.Hosts
	HTTP          *gateway.Gateway // may be nil
	Env           []string         // KEY=value
	ToolchainDirs []string
	Project       string
	StateDir      string // the agent's folder in Corral's home
	Bounds        sandbox.Bounds
	// MainAgent names the agent whose working directory and exported variables last between commands. It may be "".
	MainAgent string
}

// Shell runs a session's commands. It is safe for concurrent use.
type Shell struct {
	config  Config
	folders folders
	survey  *layout.Survey
	state   state

	warnOfHistory sync.Once
}

// New creates nothing until the first command.
func New(config Config) *Shell {
	if resolved, err := scope.Real(config.Project); err == nil {
		config.Project = resolved
	}
	config.Level = cmp.Or(config.Level, sandbox.Full)
	survey := sandbox.NewSurvey(config.Scope, config.Level, config.ToolchainDirs)
	return &Shell{config: config, survey: survey, folders: folders{config: config, base: baseFolder(config.StateDir, config.Project), cacheBytes: maxCacheBytes}}
}

// Sweep removes what the project's sessions left when they were killed, their layers above all.
func (s *Shell) Sweep() { s.folders.sweep() }

// Close removes the session's home and temporary folder. The cache stays.
func (s *Shell) Close() error { return s.folders.remove() }

type input struct {
	Command     string  `json:"command" jsonschema:"The command to run"`
	Timeout     float64 `json:"timeout,omitempty" jsonschema:"In milliseconds: 120000 by default, 600000 at most"`
	Description string  `json:"description,omitempty" jsonschema:"What the command does, in a few words"`
	Background  bool    `json:"run_in_background,omitempty" jsonschema:"Has no effect"`
	Unconfined  bool    `json:"dangerouslyDisableSandbox,omitempty" jsonschema:"Has no effect"`
}

// Tool returns Bash.
func (s *Shell) Tool() *tool.Tool {
	return tool.New(tool.Def[input]{Name: "Bash", Description: s.description(), Claim: claim, Run: s.run})
}

func (s *Shell) description() string {
	text := "Runs a bash command, with no input, and returns its output. Each command starts afresh in the project folder. "
	if s.config.MainAgent != "" {
		text = "Runs a bash command, with no input, and returns its output. " +
			"The main agent's working directory and exported variables last between commands; a subagent's commands start afresh in the project folder. "
	}
	text += "Files last, in $HOME and $TMPDIR too; background processes do not, " +
		"so start a server and use it in the same command. Of long output, the start and the end are kept."
	if s.config.Level == sandbox.Off {
		return text
	}
	text += " A sandbox holds it to the folders of the file tools. "
	if s.config.Level == sandbox.Full {
		text += "Denied files are absent or unreadable. Its changes are made when it ends: all of them or, if one is refused, none. "
	}
	return text + s.networkInWords()
}

func claim(in input) (tool.Claims, error) {
	switch {
	case strings.TrimSpace(in.Command) == "":
		return tool.Claims{}, errors.New("the command is empty")
	case len(in.Command) > maxCommandBytes:
		return tool.Claims{}, fmt.Errorf("the command is longer than %d bytes; write a script in several steps and run that", maxCommandBytes)
	case strings.ContainsRune(in.Command, 0):
		return tool.Claims{}, errors.New("the command holds a NUL character")
	case in.Timeout < 0:
		return tool.Claims{}, errors.New("the timeout is negative")
	}
	return tool.Claims{Command: in.Command}, nil
}

func (in input) timeout() time.Duration {
	if in.Timeout == 0 {
		return defaultTimeout
	}
	return time.Duration(min(in.Timeout*float64(time.Millisecond), float64(maxTimeout)))
}

func (s *Shell) run(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
	own, err := s.folders.acquire()
	if err != nil {
		return tool.Result{}, fmt.Errorf("making the shell's own folders: %w", err)
	}
	o, err := s.execute(ctx, call, in, own)
	if ctx.Err() == nil && len(o.Layers) > 0 {
		err = errors.Join(err, call.Files.LandLayers(o.Began, o.Layers))
	}
	notes := append(s.hints(o), s.folders.release(own))
	if hint := s.historyHint(o); hint != "" {
		s.warnOfHistory.Do(func() { call.Warn(hint) })
	}

	result := tool.Result{Text: o.output}
	if result.Text == "" && err == nil {
		result.Text = "(no output)"
	}
	for _, note := range notes {
		if note != "" {
			result.Text = strings.TrimLeft(strings.TrimRight(result.Text, "\n")+"\n[sandbox] "+note, "\n")
		}
	}
	if len(o.Reached) > 0 {
		result.Outside = "a command that reached " + strings.Join(o.Reached, ", ")
	}
	return result, err
}

// execute runs a command to its end. Its changes are then still in its layers.
func (s *Shell) execute(ctx context.Context, call *tool.Call, in input, own *ownFolders) (outcome, error) {
	hosts := &hostGate{ctx: ctx, reach: call.Reach}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, release := context.WithTimeoutCause(ctx, in.timeout(),
		fmt.Errorf("the command timed out after %v and was stopped (the timeout can be up to %d ms)", in.timeout(), maxTimeout.Milliseconds()))
	defer release()

	output := newOutput(call, stop)
	command := sandbox.Command{
		Args: []string{"bash", "--norc", "-c", "--", in.Command}, Env: s.env(own), Dir: s.config.Project,
		Stdout: output, Stderr: output, Confinement: s.confinement(own),
	}
	command.AllowHost, command.HTTP, command.JudgeRequest = hosts.allow, s.config.HTTP, call.Request
	if s.config.MainAgent != "" && call.Agent == s.config.MainAgent {
		dir, err := os.MkdirTemp(filepath.Dir(own.home), "state-")
		if err != nil {
			return outcome{}, err
		}
		defer sandbox.RemoveAll(dir) //nolint:errcheck // the session's end tries again
		startup, err := s.state.writeStartup(dir)
		if err != nil {
			return outcome{}, err
		}
		command.Env, command.Writable = append(command.Env, "BASH_ENV="+startup), append(command.Writable, dir)
		defer s.state.update(realpath.Follow(dir))
	}
	process, err := sandbox.Start(ctx, command)
	if errors.Is(err, exec.ErrNotFound) {
		command.Args = []string{"sh", "-c", "--", in.Command}
		process, err = sandbox.Start(ctx, command)
	}
	if err != nil {
		return outcome{}, err
	}
	err = process.Wait()
	return outcome{command: in.Command, output: output.text(), failed: err != nil, allowed: hosts.close(), Report: process.Report()}, err
}

func (s *Shell) confinement(own *ownFolders) sandbox.Confinement {
	c := sandbox.Confinement{
		Level: s.config.Level, Scope: s.config.Scope, Survey: s.survey, Hosts: s.config.Hosts, Toolchains: s.config.ToolchainDirs,
		Writable: []string{own.home, own.cache}, Temp: own.temp, Scratch: own.scratch, Bounds: s.config.Bounds,
	}
	for _, folder := range own.shared {
		switch {
		case folder.name == "":
			c.ReadOnly = append(c.ReadOnly, folder.dir)
		case own.downloads == "":
			c.Caches = append(c.Caches, sandbox.Cache{Dir: folder.dir})
		default:
			c.Caches = append(c.Caches, sandbox.Cache{Dir: folder.dir, Upper: filepath.Join(own.downloads, folder.name)})
		}
	}
	return c
}
