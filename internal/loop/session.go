package loop

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/session"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/wiring"
)

var errNoModel = marked{"the session was started with NoModel; use Call, or start a session with a model", setup.ErrInvalid}

// Session is a session with the model that drives it, and the agent's own conversation.
type Session struct {
	*session.Session
	// Main is nil if the session has no model. No work can begin then.
	Main *Loop

	engine engine.Engine
	model  atomic.Pointer[string]

	// These belong to the work in progress.
	ended     runlog.Entry    // how the last prompt's work ended; zero while there is more to do
	delivered map[string]bool // the keys of the prompts that the run has had
	steering  steering

	mu      sync.Mutex
	running *work
	closed  bool
}

// Start opens or resumes the run, and starts the servers. The caller must Close the session.
func Start(ctx context.Context, prepared *wiring.Setup, user desk.Desk) (_ *Session, err error) {
	s := &Session{delivered: map[string]bool{}}
	config := session.Config{
		Desk: user, Journal: &dispatch.Journal{Mask: prepared.Mask}, Runtime: wiring.Runtime{RunSubagent: s.runSubagent, Search: s.search},
	}
	if !prepared.Options.NoModel {
		if s.engine, err = prepared.Engine.New(config.Journal.Warn); err != nil {
			return nil, Masked(prepared.Mask, err)
		}
	}
	var past *runlog.Past
	if s.Session, past, err = session.Open(ctx, prepared, config); err != nil {
		return nil, Masked(prepared.Mask, err)
	}
	s.model.Store(new(prepared.Header().Model))
	if s.engine != nil {
		s.resume(past)
	}
	return s, nil
}

// resume sets up the agent's conversation where the run left it.
func (s *Session) resume(past *runlog.Past) {
	s.ended = past.End
	for _, key := range past.Prompts {
		s.delivered[key] = true
	}
	s.Main = s.newLoop(s.Setup.Spec.Name, s.Instructions)
	s.OnClose(s.Main.Thread.Close)
	if output := s.Setup.Output; output != nil {
		s.Main.Output = output
		s.Main.Instructions += "\n\n" + output.Instructions()
	}
	s.Main.Steered = s.deliverSteered
	s.Main.Resume(past)
}

func (s *Session) newLoop(agent, instructions string) *Loop {
	return &Loop{
		Thread:       s.engine.Open(),
		Dispatcher:   s.Dispatcher,
		Agent:        agent,
		Tools:        func() []*tool.Tool { return s.ToolsOf(agent) },
		Metered:      s.metered,
		Model:        func() string { return s.Setup.ModelOf(agent, s.Model()) },
		Instructions: instructions,
		JobNews:      func(ctx context.Context, abilities engine.Abilities) string { return s.JobNews(ctx, agent, abilities) },
		ProjectNotes: s.Setup.ProjectNotes(),
		Notes:        s.NewNotes(),
		Preamble:     func() string { return s.Preamble(agent) },
	}
}

// runSubagent carries out a task in a conversation of its own, on the session's one dispatch path.
func (s *Session) runSubagent(ctx context.Context, call, name, task string) (string, error) {
	child := s.newLoop(name, s.Setup.SubagentInstructions(name))
	defer child.Thread.Close()
	return s.Main.Delegate(ctx, child, call, task)
}
