package loop

import (
	"context"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/telemetry"
)

// reported has the host's telemetry see a job's events, also those that come after the listener has left.
func (s *Session) reported(given *Prompt, do job) job {
	return func(ctx context.Context, emit func(dispatch.Event)) (dispatch.Event, error) {
		ctx, run := s.Setup.Host.Telemetry.Begin(ctx, telemetry.Identity{
			Agent: s.Main.Agent, Tenant: s.Setup.Tenant, Run: s.Run.ID, Engine: s.Setup.Engine.Name(), Model: s.Model(), HasTool: s.HasTool,
			Sender: s.Run.Sender, Trace: func() string { return s.traceOf(given) },
		})
		if run == nil {
			return do(ctx, emit)
		}
		last, err := do(ctx, func(event dispatch.Event) {
			run.Observe(event.Entry)
			emit(event)
		})
		prompt := convo.Message{Blocks: s.Main.task}
		run.End(last.Status, prompt.Text(), last.Answer, last.Reason)
		return last, err
	}
}
