package loop

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/ask"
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
	tools   setup.Tools // all but the servers'
	servers *mcp.Set
	closers []func() error
}

// Start opens or resumes the run, and starts the servers. The caller must Close the session.
func Start(ctx context.Context, prepared *setup.Setup, desk ask.Desk) (*Session, error) {
	s := &Session{Setup: prepared}
	if err := s.start(ctx, desk); err != nil {
		_ = s.Close() // the first fault is the one to mend
		return nil, err
	}
	return s, nil
}

func (s *Session) start(ctx context.Context, desk ask.Desk) (err error) {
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
	past, err := s.openRun()
	if err != nil {
		return err
	}
	journal.Run, journal.Log = s.Run.ID, s.Run
	meter := dispatch.NewMeter(s.Setup.Policy, journal, past.Facts)
	if err := meter.Start(s.Setup.Options.Mode, s.Setup.Spec.Mode); err != nil {
		return err
	}
	s.tools = s.Setup.NewTools(setup.Runtime{Meter: meter, RunSubagent: s.runSubagent, Search: s.search})
	s.Dispatcher = s.Setup.NewDispatcher(meter, journal, s.tools)
	s.Dispatcher.Desk = desk
	s.Main = s.newLoop(s.Setup.Spec.Name, instructions)
	s.closers = append(s.closers, s.tools.Close, s.Main.Thread.Close)
	if output := s.Setup.Output; output != nil {
		s.Main.Output = output
		s.Main.Instructions += "\n\n" + outputLead + string(output.JSON)
	}
	s.Main.Resume(past)

	warnings = append(warnings, s.Setup.Plan.CreateFolders()...)
	s.servers = mcp.Start(ctx, s.Setup.Servers, mcp.Options{Mask: s.Setup.Mask, Warn: journal.Warn})
	s.closers = append(s.closers, func() error { s.servers.Close(); return nil })
	for _, warning := range slices.Concat(s.Setup.Warnings, warnings, s.Setup.ToolWarnings(s.allTools())) {
		journal.Warn(warning)
	}
	return ctx.Err()
}

// openRun creates or reopens the run.
func (s *Session) openRun() (past *runlog.Past, err error) {
	runs, project, id := s.Setup.Runs, s.Setup.Project, s.Setup.Options.Resume
	if s.Setup.Options.Continue {
		if id, err = runs.Latest(project); err != nil {
			return nil, err
		}
	}
	if id == "" {
		past = &runlog.Past{}
		s.Run, err = runs.Create(runlog.Header{Project: project, Model: s.Model(), Engine: s.Setup.Engine.Name()})
	} else {
		s.Run, past, err = runs.Resume(id, project)
	}
	if err == nil {
		s.closers = append(s.closers, s.Run.Close)
	}
	return past, err
}

// Close ends every process that the session started, and frees its run. It must be called once.
func (s *Session) Close() error {
	var faults []error
	for _, closer := range slices.Backward(s.closers) {
		faults = append(faults, closer())
	}
	return errors.Join(faults...)
}

func (s *Session) allTools() []*tool.Tool { return slices.Concat(s.tools.All, s.servers.Tools()) }

func (s *Session) newLoop(agent, instructions string) *Loop {
	return &Loop{
		Thread:       s.engine.Open(),
		Dispatcher:   s.Dispatcher,
		Agent:        agent,
		Tools:        func() []*tool.Tool { return s.Setup.Given(agent, s.Dispatcher.Meter.Mode(), s.allTools()) },
		Engine:       s.Setup.Engine.Name(),
		Model:        func() string { return s.Setup.ModelOf(agent, s.Model()) },
		Instructions: instructions,
		Preamble:     s.Setup.Preamble(),
	}
}

// runSubagent carries out a task in a conversation of its own, on the session's one dispatch path.
func (s *Session) runSubagent(ctx context.Context, call, name, task string) (string, error) {
	child := s.newLoop(name, s.Setup.SubagentInstructions(name))
	defer child.Thread.Close()
	return s.Main.Delegate(ctx, child, call, task)
}
