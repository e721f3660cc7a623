package loop

import (
	"context"
	"errors"
	"strings"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/setup"
)

// Model returns the name of the session's model.
func (s *Session) Model() string { return *s.model.Load() }

// SetModel changes the model from the next request on. Subagents with none of their own follow it.
func (s *Session) SetModel(name string) error {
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
	request := dispatch.ModelRequest{Agent: s.Setup.Spec.Name, Engine: s.Setup.Engine.Name(), Model: query.Model}
	err = s.Dispatcher.Request(ctx, request, func() (convo.Usage, error) {
		found, err = search(ctx, query)
		return found.Usage, err
	})
	return found, err
}
