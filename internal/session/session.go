// Package session is an agent's tools behind its guard and its audit log, with no model.
//
// A session has one of two clients. Package loop drives it with a model. A host that has a model loop
// of its own, such as the client of an MCP server, drives it through [Direct]. The calls of both take
// the one path through package dispatch.
package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/internal/wiring"
	"github.com/corral/corral/types"
)

// Session is an open run, with its tools, its servers and its dispatcher.
type Session struct {
	Setup      *wiring.Setup
	Run        *runlog.Run
	Dispatcher *dispatch.Dispatcher
	Own        wiring.Tools // all but the servers'
	Servers    *mcp.Set
	// Instructions are the agent's system prompt, with what it remembered when the session began.
	Instructions string

	direct atomic.Pointer[Direct] // set once a host is the client; a server may write to the log before that

	mu      sync.Mutex
	closers []func() error
}

// Config is what a client brings to a session.
type Config struct {
	Desk    desk.Desk
	Journal *dispatch.Journal // with no Log yet
	Runtime wiring.Runtime    // with no Meter yet
}

// Open opens or resumes the run, starts the servers, and returns what the run had stored.
// The caller must Close the session.
func Open(ctx context.Context, prepared *wiring.Setup, config Config) (*Session, *runlog.Past, error) {
	s := &Session{Setup: prepared}
	past, err := s.open(ctx, config)
	if err != nil {
		_ = s.Close() // the first error is the one to fix
		return nil, nil, err
	}
	return s, past, nil
}

func (s *Session) open(ctx context.Context, config Config) (past *runlog.Past, err error) {
	var warnings []string
	if s.Instructions, warnings, err = s.Setup.MainInstructions(); err != nil {
		return nil, err
	}
	if err := s.Setup.CreateFolders(); err != nil {
		return nil, err
	}
	// A new run waits for the disk, and meanwhile the schemas are worked out.
	opened := contain.Go(func() (*runlog.Past, error) { return s.openRun(ctx) })
	journal := config.Journal
	journal.Written = func(event dispatch.Event) {
		if direct := s.direct.Load(); direct != nil {
			direct.written(event)
		}
	}
	meter := dispatch.NewMeter(s.Setup.Policy, journal)
	config.Runtime.Meter = meter
	s.Own = s.Setup.NewTools(config.Runtime)
	for _, t := range s.Setup.Given(s.Setup.Spec.Name, s.Setup.Options.Mode, s.Own.All) {
		t.Schema.JSON()
	}
	outcome := <-opened
	if outcome.Err != nil {
		return nil, outcome.Err
	}
	past, journal.Log = outcome.Value, s.Run
	if s.Setup.Options.NoModel && len(past.Open) > 0 {
		return nil, setup.Invalid(errors.New("the run has calls of its model that are still open; continue or cancel it in a session with a model first"))
	}
	meter.Replay(past.Facts)
	ended := types.Status(past.End.Status)
	continued := s.Setup.Options.ID != "" || ended == types.Waiting || ended == types.Paused
	if err := meter.Start(s.Setup.Options.Mode, s.Setup.Spec.Mode, continued); err != nil {
		return nil, err
	}
	s.Own.Sweep(func(run string) bool { return errors.Is(s.Run.Store().Check(run), runlog.ErrNoRun) })
	s.Dispatcher = s.Setup.NewDispatcher(meter, journal, s.Own)
	s.Dispatcher.Asker.Desk, s.Dispatcher.Offline = config.Desk, s.offline
	s.Dispatcher.Record = s.Setup.NewRecord(s.Run.ID, journal.Warn)
	if err := s.Dispatcher.Record.Undo.Recover(ctx); err != nil { // a crash may have cut a landing short
		return nil, err
	}
	s.OnClose(s.closeTools)

	warnings = append(warnings, s.Setup.Plan.CreateFolders()...)
	s.Servers = mcp.Start(ctx, s.Setup.GuardedServers(s.Dispatcher), mcp.Options{Mask: s.Setup.Mask, Warn: journal.Warn, Clients: s.Setup.Options.HTTPClients})
	s.OnClose(func() error { s.Servers.Close(); return nil })
	for _, warning := range slices.Concat(s.Setup.Warnings, warnings, s.Own.Warnings(), s.Setup.ToolWarnings(s.AllTools())) {
		journal.Warn(warning)
	}
	return past, ctx.Err()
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
		s.OnClose(s.Run.Close)
	}
	return past, err
}

// offline reports whether a tool is of a server that the session should have, and that offers nothing.
func (s *Session) offline(name string) bool {
	server, _, _ := strings.Cut(strings.TrimPrefix(name, "mcp__"), "__")
	if _, declared := s.Setup.Spec.MCPServers[server]; !declared && mcp.AssumedTools(s.Setup.Servers, name) == nil {
		return false
	}
	return !slices.ContainsFunc(s.Servers.Tools(), func(t *tool.Tool) bool { return strings.HasPrefix(t.Name, "mcp__"+server+"__") })
}

// AllTools returns the tools of the agent, of its subagents and of the servers.
func (s *Session) AllTools() []*tool.Tool { return slices.Concat(s.Own.All, s.Servers.Tools()) }

// HasTool reports whether any agent of the session could have a tool of this name.
func (s *Session) HasTool(name string) bool {
	return slices.ContainsFunc(s.AllTools(), func(t *tool.Tool) bool { return t.Name == name })
}

// ToolsOf returns the tools that the agent or the subagent of this name has now.
func (s *Session) ToolsOf(agent string) []*tool.Tool {
	return s.Setup.Given(agent, s.Dispatcher.Meter.Mode(), s.AllTools())
}

// Preamble returns the project's notes, and the instructions of the servers whose tools an agent has.
func (s *Session) Preamble(agent string) string {
	return s.Setup.Preamble(s.Servers.Instructions(s.ToolsOf(agent)))
}

// ChangedFiles returns the files that the latest prompt has changed.
func (s *Session) ChangedFiles() []string {
	paths, err := s.Dispatcher.Record.Undo.PromptPaths()
	if err != nil {
		s.Dispatcher.Journal.Warn("The changed files cannot be listed: " + err.Error())
	}
	return paths
}

// OnClose adds a step to Close, which takes the last one added first.
func (s *Session) OnClose(closer func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, closer)
}

// Close ends every process that the session started, and frees its run.
func (s *Session) Close() error {
	s.mu.Lock()
	closers := s.closers
	s.closers = nil
	s.mu.Unlock()
	var faults []error
	for _, closer := range slices.Backward(closers) {
		faults = append(faults, closer())
	}
	return errors.Join(faults...)
}
