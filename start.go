package corral

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/ask"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
	"github.com/corral/corral/internal/engine/claudecode"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/mcp"
)

const defaultApprovalTimeout = Duration(24 * time.Hour)

// Start begins a session, or resumes one, and starts its servers. The context bounds only
// the start. What the person should know of it comes from Warnings, or else with the first Send.
// The caller must Close the session.
func (a *Agent) Start(ctx context.Context, options SessionOptions) (*Session, error) {
	s, err := a.newSession(options)
	if err != nil {
		return nil, err
	}
	if err := s.start(ctx); err != nil {
		_ = s.Close() // the first fault is the one to mend
		return nil, s.masked(err)
	}
	return s, nil
}

// newSession makes a session that can judge calls, and has started and created nothing.
func (a *Agent) newSession(options SessionOptions) (*Session, error) {
	setup, err := a.setUp(options)
	if err != nil {
		return nil, err
	}
	s := &Session{setup: setup, dispatcher: &dispatch.Dispatcher{Policy: setup.policy}}
	s.dispatcher.Desk = ask.Desk{
		Approver: options.Approver.internal(),
		Timeout:  time.Duration(cmp.Or(s.spec.Limits.ApprovalTimeout, defaultApprovalTimeout)),
	}
	if options.Inbox {
		s.dispatcher.Desk.Inbox = ask.InboxOf(s.agentDir())
	}
	for _, hook := range a.options.Hooks {
		s.dispatcher.Hooks = append(s.dispatcher.Hooks, hook.internal())
	}
	s.addBuiltinTools()
	for _, hostTool := range a.options.Tools {
		s.tools = append(s.tools, hostTool.tool)
	}
	return s, nil
}

func (s *Session) start(ctx context.Context) (err error) {
	if s.engine, err = s.newEngine(); err != nil {
		return err
	}
	instructions, err := s.mainInstructions()
	if err != nil {
		return err
	}
	if err := s.createFolders(); err != nil {
		return err
	}
	past, err := s.openRun()
	if err != nil {
		return err
	}
	s.main = s.newLoop(s.spec.Name, instructions)
	s.closers = append(s.closers, s.main.Thread.Close)
	s.main.Resume(past)

	warn := s.dispatcher.Journal.Warn
	s.added.CreateFolders()
	s.servers = mcp.Start(ctx, s.added.Servers(s.policy.Scope, s.folders), mcp.Options{Mask: s.mask, Warn: warn})
	s.closers = append(s.closers, func() error { s.servers.Close(); return nil })
	for _, warning := range slices.Concat(s.warnings, s.added.Warnings, s.toolWarnings()) {
		warn(warning)
	}
	return ctx.Err()
}

func (s *setup) engineName() Engine {
	byDefault := EngineAPI
	if s.endpoint.OnlySubscription() {
		byDefault = EngineClaudeCode
	}
	return cmp.Or(s.options.Engine, s.spec.Engine, byDefault)
}

func (s *Session) newEngine() (engine.Engine, error) {
	if s.engineName() == EngineClaudeCode {
		return claudecode.New(claudecode.Config{
			Endpoint: s.endpoint, Binary: s.variable(engine.ClaudeVariable), Project: s.project,
			Warn: func(text string) { s.dispatcher.Journal.Warn(text) }, // the journal comes later
		})
	}
	return api.New(s.endpoint)
}

// openRun creates or reopens the run's folder, and puts the guard in the state that it left off in.
func (s *Session) openRun() (past *runlog.Past, err error) {
	id := s.options.Resume
	if s.options.Continue {
		if id, err = s.runs.Latest(s.project); err != nil {
			return nil, err
		}
	}
	var run *runlog.Run
	if id == "" {
		past = &runlog.Past{}
		run, err = s.runs.Create(runlog.Header{Project: s.project, Model: s.Model(), Engine: string(s.engineName())})
	} else {
		run, past, err = s.runs.Resume(id, s.project)
	}
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, run.Close)
	s.dispatcher.Journal = &dispatch.Journal{Run: run, Mask: s.mask}

	mode, byFile := s.declaredMode(), cmp.Or(s.spec.Mode, Guided)
	// A run goes on in the mode that it was left in, unless the owner has since chosen
	// another. Autonomous has to be chosen each time.
	if left := Mode(past.Facts.Mode); s.options.Mode == "" && Mode(past.Facts.DeclaredMode) == byFile && left != Autonomous {
		mode = cmp.Or(left, mode)
	}
	s.dispatcher.Restore(guard.Mode(mode), guard.Mode(byFile), past.Facts)
	return past, s.dispatcher.Journal.Append(runlog.Line{Facts: &runlog.Facts{Mode: string(mode), DeclaredMode: string(byFile)}})
}
