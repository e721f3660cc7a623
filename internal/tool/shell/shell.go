// Package shell has the tools Bash, TaskOutput and TaskStop. Each command runs in a sandbox of its own,
// and what it changed is then handed to the guard. A session's commands and background jobs share one network.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/agentcache"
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
	// Hosted says that the session serves somebody other than the user of this process.
	Hosted bool
	// PassesEnvFile says that Env has values from the session's env file, so the user needs no advice on passing them.
	PassesEnvFile bool
}

// Shell runs a session's commands. It is safe for concurrent use.
type Shell struct {
	config   Config
	folders  folders
	survey   *layout.Survey
	state    state
	logs     logs
	jobs     jobs
	network  sandbox.Network
	forwards forwards

	warnOfHistory sync.Once
	toldNotes     sync.Map // the settings' notes and the env files that have been told of
}

// New creates nothing until the first command.
func New(config Config) *Shell {
	if resolved, err := realpath.Resolve(config.Project); err == nil {
		config.Project = resolved
	}
	config.Level = cmp.Or(config.Level, sandbox.Full)
	survey := sandbox.NewSurvey(config.Scope, config.Level, config.ToolchainDirs)
	return &Shell{config: config, survey: survey, folders: folders{
		config: config, base: agentcache.Dir(config.StateDir, config.Project), cacheBytes: maxCacheBytes, user: readUserSettings(config),
	}}
}

// Sweep removes what the project's sessions left when they were killed, their layers above all, and what it kept for runs that were deleted.
func (s *Shell) Sweep(isDeleted func(run string) bool) {
	s.folders.sweep()
	pruneDirectories(filepath.Join(s.folders.base, directoriesFolder), isDeleted)
}

// Close ends the jobs and the network, and removes the session's home and temporary folder. The cache stays.
func (s *Shell) Close() error {
	s.StopJobs()
	s.forwards.close()
	s.network.Close()
	return s.folders.remove()
}

type input struct {
	Command     string  `json:"command" jsonschema:"The command to run"`
	Timeout     float64 `json:"timeout,omitempty" jsonschema:"In milliseconds: 120000 by default, 600000 at most"`
	Description string  `json:"description,omitempty" jsonschema:"What the command does, in a few words"`
	Background  bool    `json:"run_in_background,omitempty" jsonschema:"Start it as a job, with no timeout, and return at once"`
	Unconfined  bool    `json:"dangerouslyDisableSandbox,omitempty" jsonschema:"Has no effect"`
}

// Tools returns Bash, TaskOutput and TaskStop.
func (s *Shell) Tools() []*tool.Tool {
	return []*tool.Tool{
		tool.New(tool.Def[input]{Name: tool.Bash, Description: s.description(), Claim: claim, Run: s.run}),
		tool.New(tool.Def[outputInput]{Name: tool.TaskOutput, Description: "Returns a background job's new output.", Run: s.jobOutput}),
		tool.New(tool.Def[stopInput]{Name: tool.TaskStop, Description: "Ends a background job.", Run: s.jobStop}),
	}
}

func (s *Shell) description() string {
	text := "Runs a bash command, with no input, and returns its output. Each command starts in the project folder. "
	if s.config.MainAgent != "" {
		text = "Runs a bash command, with no input, and returns its output. " +
			"The main agent's working directory and exported environment variables persist between commands; each of a subagent's commands starts in the project folder. "
	}
	text += "Files persist between commands, also in $HOME and $TMPDIR. Processes do not, so start a server or a watcher with run_in_background. " +
		"Later commands can reach that server on localhost. If the output is long, its start and end are shown, and the whole output is saved."
	if s.config.Level == sandbox.Off {
		return text
	}
	text += " A sandbox restricts the command to the same folders as the file tools. "
	if s.config.Level == sandbox.Full {
		text += "Denied files are absent or unreadable. The command's file changes are applied when it ends: all of them or, if one is refused, none. " +
			"A background job sees later edits, but the files that it writes appear only once it exits by itself, unless they are in $HOME or $TMPDIR. "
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
	return milliseconds(in.Timeout)
}

// milliseconds returns a time that the model gave, within the bounds of a timeout.
func milliseconds(count float64) time.Duration {
	return time.Duration(min(max(count, 0)*float64(time.Millisecond), float64(maxTimeout)))
}
