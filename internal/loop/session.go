package loop

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
)

// Session is a set-up at work: its run, its engine, its servers and the agent's own conversation.
type Session struct {
	Setup      *setup.Setup
	Run        *runlog.Run
	Dispatcher *dispatch.Dispatcher
	Main       *Loop

	engine  engine.Engine
	model   atomic.Pointer[string]
	sender  atomic.Pointer[runlog.Sender] // of the latest prompt
	tools   setup.Tools                   // all but the servers'
	servers *mcp.Set

	// These belong to the work in progress.
	ended     runlog.Entry    // how the last prompt's work ended; zero while there is more to do
	delivered map[string]bool // the keys of the prompts that the run has had
	steering  steering

	mu      sync.Mutex
	running *work
	closed  bool
	closers []func() error
}

// Start opens or resumes the run, and starts the servers. The caller must Close the session.
func Start(ctx context.Context, prepared *setup.Setup, person desk.Desk) (*Session, error) {
	s := &Session{Setup: prepared}
	if err := s.start(ctx, person); err != nil {
		_ = s.Close() // the first fault is the one to mend
		return nil, Masked(prepared.Mask, err)
	}
	return s, nil
}

func (s *Session) start(ctx context.Context, person desk.Desk) (err error) {
	journal := &dispatch.Journal{Mask: s.Setup.Mask}
	if s.engine, err = s.Setup.Engine.New(journal.Warn); err != nil {
		return err
	}
	s.model.Store(&s.Setup.Engine.Model)
	instructions, warnings, err := s.Setup.MainInstructions()
	if err != nil {
		return err
	}
	if err := s.Setup.CreateFolders(); err != nil {
		return err
	}
	// A new run waits for the disk, and meanwhile the schemas are worked out.
	opened := contain.Go(func() (*runlog.Past, error) { return s.openRun(ctx) })
	meter := dispatch.NewMeter(s.Setup.Policy, journal)
	s.tools = s.Setup.NewTools(setup.Runtime{Meter: meter, RunSubagent: s.runSubagent, Search: s.search})
	for _, t := range s.Setup.Given(s.Setup.Spec.Name, s.Setup.Options.Mode, s.tools.All) {
		t.Schema.JSON()
	}
	outcome := <-opened
	if outcome.Err != nil {
		return outcome.Err
	}
	past := outcome.Value
	journal.Log, s.ended, s.delivered = s.Run, past.End, map[string]bool{}
	for _, key := range past.Prompts {
		s.delivered[key] = true
	}
	meter.Replay(past.Facts)
	continued := s.Setup.Options.ID != "" || past.End.Status == Waiting || past.End.Status == Paused
	if err := meter.Start(s.Setup.Options.Mode, s.Setup.Spec.Mode, continued); err != nil {
		return err
	}
	s.tools.Sweep()
	s.Dispatcher = s.Setup.NewDispatcher(meter, journal, s.tools)
	s.Dispatcher.Desk, s.Dispatcher.Offline = person, s.offline
	if err := s.openRecord(ctx); err != nil {
		return err
	}
	s.Main = s.newLoop(s.Setup.Spec.Name, instructions)
	s.closers = append(s.closers, s.tools.Close, s.Main.Thread.Close)
	if output := s.Setup.Output; output != nil {
		s.Main.Output = output
		s.Main.Instructions += "\n\n" + outputLead + string(output.JSON)
	}
	s.Main.Steered = s.deliverSteered
	s.Main.Resume(past)
	s.sender.Store(&past.Sender)

	warnings = append(warnings, s.Setup.Plan.CreateFolders()...)
	s.servers = mcp.Start(ctx, s.Setup.GuardedServers(s.Dispatcher), mcp.Options{Mask: s.Setup.Mask, Warn: journal.Warn, Clients: s.Setup.Options.HTTPClients})
	s.closers = append(s.closers, func() error { s.servers.Close(); return nil })
	for _, warning := range slices.Concat(s.Setup.Warnings, warnings, s.Setup.ToolWarnings(s.allTools())) {
		journal.Warn(warning)
	}
	return ctx.Err()
}

// openRun creates or reopens the run.
func (s *Session) openRun(ctx context.Context) (past *runlog.Past, err error) {
	runs, options, header := s.Setup.Runs.WithContext(ctx), s.Setup.Options, s.Setup.Header()
	if options.Continue {
		if options.Resume, err = runs.Latest(header.Project); err != nil {
			return nil, err
		}
	}
	switch {
	case options.ID != "":
		s.Run, past, err = runs.Open(options.ID, header)
	case options.Resume != "":
		s.Run, past, err = runs.Resume(options.Resume, header)
	default:
		past = &runlog.Past{}
		s.Run, err = runs.Create(header)
	}
	if err == nil {
		s.closers = append(s.closers, s.Run.Close)
	}
	return past, err
}

// offline reports whether a tool is of a server that the session should have, and that offers nothing.
func (s *Session) offline(name string) bool {
	server, _, _ := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
	if _, declared := s.Setup.Spec.MCPServers[server]; !declared && mcp.Supposed(s.Setup.Servers, name) == nil {
		return false
	}
	return !slices.ContainsFunc(s.servers.Tools(), func(t *tool.Tool) bool { return strings.HasPrefix(t.Name, "mcp__"+server+"__") })
}

func (s *Session) allTools() []*tool.Tool { return slices.Concat(s.tools.All, s.servers.Tools()) }

func (s *Session) newLoop(agent, instructions string) *Loop {
	tools := func() []*tool.Tool { return s.Setup.Given(agent, s.Dispatcher.Meter.Mode(), s.allTools()) }
	return &Loop{
		Thread:       s.engine.Open(),
		Dispatcher:   s.Dispatcher,
		Agent:        agent,
		Tools:        tools,
		Engine:       s.Setup.Engine.Name(),
		Model:        func() string { return s.Setup.ModelOf(agent, s.Model()) },
		Instructions: instructions,
		Preamble:     func() string { return s.Setup.Preamble(s.servers.Instructions(tools())) },
	}
}

// runSubagent carries out a task in a conversation of its own, on the session's one dispatch path.
func (s *Session) runSubagent(ctx context.Context, call, name, task string) (string, error) {
	child := s.newLoop(name, s.Setup.SubagentInstructions(name))
	defer child.Thread.Close()
	return s.Main.Delegate(ctx, child, call, task)
}
