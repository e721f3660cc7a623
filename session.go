package corral

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
)

// SessionOptions set one session apart from the agent's others. The zero value will do.
type SessionOptions struct {
	// Home and Project replace those of Options. Sessions with different homes share nothing.
	Home, Project string
	// RunsDir keeps the run's folder, in place of the agent's folder in Home.
	RunsDir string

	// Mode, Engine and Model replace the spec's.
	Mode   Mode
	Engine Engine
	Model  string

	// Approver answers questions. With neither it nor Inbox, every answer is no.
	Approver Approver `json:"-" yaml:"-"`
	// Inbox makes questions wait for `corral approve` or `corral deny` too. The first answer wins.
	Inbox bool

	// Secrets are variables of this session alone, by name. All are masked, and none is stored.
	Secrets map[string]string `json:"-" yaml:"-"`
	// EnvFile holds more variables, as NAME=value lines. No tool can read it.
	EnvFile string

	// Resume is the id of a run of this project to go on with.
	Resume string
	// Continue goes on with this project's latest run.
	Continue bool
}

// Session is one conversation with an agent, kept as one run. It handles one Send at a
// time; its other methods may be called at any time, from any goroutine.
type Session struct {
	*setup
	dispatcher *dispatch.Dispatcher
	engine     engine.Engine
	main       *loop.Loop
	tools      []*tool.Tool // all but the servers'
	servers    *mcp.Set     // nil until the session has started
	closers    []func() error

	mu      sync.Mutex
	running *turn
	closed  bool
}

// ID returns the id of the session's run, by which it can be resumed.
func (s *Session) ID() string { return s.dispatcher.Journal.Run.ID }

// Model returns the name of the model.
func (s *Session) Model() string { return cmp.Or(s.options.Model, s.spec.Model, defaultModel) }

// Mode returns the mode in force.
func (s *Session) Mode() Mode { return Mode(s.dispatcher.Mode()) }

// SetMode moves between Guided, Interactive and Plan, from the next call on.
// Autonomous is neither entered nor left during a session.
func (s *Session) SetMode(mode Mode) error {
	var v validator
	if checkWord(&v, "mode", &mode, modes...); len(v.faults) > 0 {
		return invalid(v.faults[0])
	}
	return s.dispatcher.SetMode(guard.Mode(cmp.Or(mode, Guided)))
}

// Usage returns the session's totals so far.
func (s *Session) Usage() Usage { return Usage(s.dispatcher.Usage()) }

// Exposure names the first untrusted content that the session received, or is "" if there
// has been none. Once there has, calls that could carry data out need approval.
func (s *Session) Exposure() string { return s.dispatcher.Exposure() }

// Warnings takes the warnings that the next Send would begin with, such as those of the start,
// so that the person can see them before they write.
func (s *Session) Warnings() []string { return s.dispatcher.Journal.Backlog() }

// Command is a prompt that the project or an extension keeps under a name.
type Command struct {
	Name, Description string
	// Expand returns the prompt for the words typed after the name. It is not the person's
	// own words: give it to Send as material.
	Expand func(arguments string) string
}

// Commands returns the commands of the project and of the agent's extensions.
func (s *Session) Commands() []Command {
	commands := make([]Command, len(s.texts.Commands))
	for i, command := range s.texts.Commands {
		commands[i] = Command{Name: command.Name, Description: s.mask.String(command.Description), Expand: command.Expand}
	}
	return commands
}

// Close interrupts a Send in progress, ends every process that the session started, and frees its run.
func (s *Session) Close() error {
	s.mu.Lock()
	running, closers := s.running, s.closers
	s.closed, s.closers = true, nil
	s.mu.Unlock()
	if running != nil {
		running.abandon()
	}
	var faults []error
	for _, closer := range slices.Backward(closers) {
		faults = append(faults, closer())
	}
	return errors.Join(faults...)
}

// runSubagent carries out a task in a conversation of its own, on the session's one dispatch path.
func (s *Session) runSubagent(ctx context.Context, call, name, task string) (string, error) {
	subagent := s.subagents[name]
	child := s.newLoop(name, s.instructions(subagent.Prompt, subagentRole))
	defer child.Thread.Close()
	child.MaxTurns = subagent.MaxTurns
	if subagent.Model != "" && !strings.EqualFold(subagent.Model, "inherit") { // as Claude Code spells the default
		child.Model = subagent.Model
	}
	return s.main.Delegate(ctx, child, call, task)
}

func (s *Session) newLoop(agent, instructions string) *loop.Loop {
	return &loop.Loop{
		Thread:       s.engine.Open(),
		Dispatcher:   s.dispatcher,
		Agent:        agent,
		Tools:        func() []*tool.Tool { return s.given(agent, s.allTools()) },
		Model:        s.Model(),
		Instructions: instructions,
		Preamble:     s.preamble(),
	}
}
