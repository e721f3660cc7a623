package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/spec"
)

// leastContext is the smallest context that holds Corral's own instructions.
const leastContext = 1024

func engineNames() (names []spec.Engine) {
	for _, name := range engines.Names() {
		names = append(names, spec.Engine(name))
	}
	return names
}

// chooseEngine settles the engine, its server and the model. The env file's environment variables are given apart
// from the session's, so that neither can send the other's key elsewhere.
func (s *Setup) chooseEngine(envFile map[string]string) (err error) {
	from := func(own map[string]string) engine.Source {
		return func(name string) (string, bool) {
			value, set := own[name]
			return value, set
		}
	}
	s.Engine, err = engines.Choose(engines.Wanted{
		Engine:   string(cmp.Or(s.Options.Engine, s.Spec.Engine)),
		Model:    s.Spec.Model,
		Override: s.Options.Model,
		Settings: s.modelSettings(),
		Server:   s.Host.Endpoint,
		Sources:  []engine.Source{from(s.Options.Secrets), from(envFile), os.LookupEnv},
		Project:  s.Project,
		Programs: s.Programs(),
	})
	return err
}

func (s *Setup) modelSettings() engine.Settings {
	given := s.Spec.ModelSettings
	settings := engine.Settings{ContextTokens: int64(given.ContextTokens), OutputTokens: int64(given.MaxOutputTokens), Effort: given.Effort}
	// A file that was merely found cannot make the user's own budget last for ever.
	couldEvadeBudget := !s.Host.Vouch && s.Options.Limits.MaxCost > 0
	if prices := given.Prices; prices != nil && !couldEvadeBudget {
		settings.Prices = &engine.Prices{
			Input:      prices.Input,
			Output:     prices.Output,
			CacheRead:  cmp.Or(prices.CacheRead, prices.Input),
			CacheWrite: cmp.Or(prices.CacheWrite, 1.25*prices.Input),
		}
	}
	return settings
}

// ModelOf returns the model that the named agent or subagent uses when the session's model is current.
func (s *Setup) ModelOf(agent, current string) string {
	return s.Engine.Beside(s.Subagents[agent].Model, current)
}

// CheckPrices returns an error if there is a cost limit and a session on this model could use a model whose prices
// are unknown.
func (s *Setup) CheckPrices(current string) error {
	if s.Limits().MaxCost <= 0 || s.Options.NoModel {
		return nil
	}
	var faults []error
	if s.Engine.Known(current).Prices == nil {
		fix := "give them under modelSettings.prices, beside that model"
		if !s.Host.Vouch && s.Options.Limits.MaxCost > 0 {
			fix += ", and name the agent file with --agent"
		}
		faults = append(faults, s.Lines.Errorf("limits.maxCost", "", "the prices of %s are not known; %s", current, fix))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Subagents)) {
		if model := s.ModelOf(name, current); model != current && s.Engine.Known(model).Prices == nil {
			faults = append(faults, s.Lines.Errorf("limits.maxCost", "", "the prices of %s are not known; give the subagent %s another model", model, name))
		}
	}
	return Invalid(errors.Join(faults...))
}

func (s *Setup) searchWarnings() []string {
	if !s.Spec.Web.Search || s.Options.NoModel {
		return nil
	}
	if _, err := s.Engine.NewSearch(); err != nil {
		return []string{fmt.Sprintf("WebSearch is left out: %v.", err)}
	}
	if !s.Engine.Known(s.Engine.Model).Search {
		return []string{fmt.Sprintf("WebSearch uses the search of the model's server, which that of %s may not have.", s.Engine.Model)}
	}
	return nil
}

func (v *validator) modelSettings(settings *spec.ModelSettings) {
	isWritten := func(key string, value int) bool { return value != 0 || v.lines.Has(key) }
	if key := "modelSettings.contextTokens"; isWritten(key, settings.ContextTokens) && settings.ContextTokens < leastContext {
		v.fail(key, "", "use at least %d, or remove the key; 32K is written 32768", leastContext)
	}
	if key := "modelSettings.maxOutputTokens"; isWritten(key, settings.MaxOutputTokens) && settings.MaxOutputTokens < 1 {
		v.fail(key, "", "use a value above 0, or remove the key")
	} else if settings.ContextTokens > 0 && settings.MaxOutputTokens >= settings.ContextTokens {
		v.fail(key, "", "a reply this long leaves no room for a prompt; use less than contextTokens")
	}
	checkWord(v, "modelSettings.effort", &settings.Effort, "none", "minimal", "low", "medium", "high", "xhigh", "max")
	prices := settings.Prices
	if prices == nil {
		return
	}
	const key = "modelSettings.prices"
	if least := min(prices.Input, prices.Output, prices.CacheRead, prices.CacheWrite); least < 0 || math.IsNaN(least) {
		v.fail(key, "", "a price is 0 or more, in dollars for a million tokens")
	}
	if v.lines.Has(key) && (!v.lines.Has(key+".input") || !v.lines.Has(key+".output")) {
		v.fail(key, "", "give both input and output, or the other would cost nothing")
	}
}
