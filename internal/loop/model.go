package loop

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/telemetry"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// Model returns the name of the session's model.
func (s *Session) Model() string { return *s.model.Load() }

// SetModel changes the model from the next request on. Subagents with none of their own follow it.
func (s *Session) SetModel(name string) error {
	if s.Main == nil {
		return errNoModel
	}
	name = strings.TrimSpace(name)
	if name == "" {
		return setup.Invalid(errors.New("name a model"))
	}
	name = s.Setup.Engine.Instead(name, s.Model())
	if err := s.Setup.CheckPrices(name); err != nil {
		return err
	}
	s.model.Store(&name)
	return nil
}

// search is a request to the model like any other, and counts as one.
func (s *Session) search(ctx context.Context, query engine.Query) (found engine.Found, err error) {
	search, err := s.Setup.Engine.NewSearch()
	if err != nil {
		return found, err
	}
	query.Model = s.Model()
	err = s.metered(ctx, s.Setup.Spec.Name, query.Model, func() (convo.Usage, error) {
		found, err = search(ctx, query)
		return found.Usage, err
	})
	return found, err
}

// metered makes a request to the model and counts it, or ends the run because a limit or the host allows no more.
// Every request of the session takes this way: the agent's, its subagents', summaries and searches.
func (s *Session) metered(ctx context.Context, agent, model string, send func() (convo.Usage, error)) error {
	journal, totals := s.Dispatcher.Journal, s.Dispatcher.Meter
	sender := s.Run.Sender()
	request := types.ModelRequest{
		Tenant: s.Setup.Tenant, Run: s.Run.ID, User: sender.User, Metadata: maps.Clone(sender.Metadata),
		Agent: agent, Engine: spec.Engine(s.Setup.Engine.Name()), Model: model,
	}
	if err := totals.Admit(); err != nil {
		journal.Halt(err)
		return err
	}
	var result types.ModelResult
	for _, meter := range s.Setup.Host.Meters {
		if meter.Before != nil {
			if err := meter.Before(ctx, request); errors.Is(err, dispatch.ErrTemporary) {
				result.Err = &dispatch.Open{Reason: err}
				break
			} else if err != nil {
				result.Err = &guard.LimitError{Reason: s.Setup.Mask.String(err.Error()), Cause: err}
				journal.Halt(result.Err)
				break
			}
		}
		if meter.After != nil {
			defer func() { meter.After(ctx, request, result) }()
		}
	}
	result.Started = time.Now()
	if result.Err == nil {
		result.Usage, result.Err = send()
		result.Usage.Turns = 1
	}
	result.Duration = time.Since(result.Started)
	telemetry.Requested(ctx, agent, model, result.Started, result.Usage, result.Err)
	return cmp.Or(result.Err, totals.Settle(result.Usage))
}
