package setup

import (
	"cmp"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
	"github.com/corral/corral/internal/engine/claudecode"
	"github.com/corral/corral/spec"
)

const defaultModel = "claude-opus-5-5"

func (s *Setup) chooseModel() {
	s.Endpoint = s.Host.Endpoint.OrFrom(s.Variable)
	byDefault := spec.EngineAPI
	if s.Endpoint.OnlySubscription() {
		byDefault = spec.EngineClaudeCode
	}
	s.Engine = cmp.Or(s.Options.Engine, s.Spec.Engine, byDefault)
	s.Model = cmp.Or(s.Options.Model, s.Spec.Model, defaultModel)
}

// ModelOf returns the model of the agent or the subagent of this name.
func (s *Setup) ModelOf(agent string) string {
	own := s.Subagents[agent].Model
	if own == "" || strings.EqualFold(own, "inherit") { // as Claude Code spells the default
		return s.Model
	}
	return own
}

// NewEngine makes the session's engine. That asks no model and starts no program.
func (s *Setup) NewEngine(warn func(text string)) (engine.Engine, error) {
	if s.Engine == spec.EngineClaudeCode {
		return claudecode.New(claudecode.Config{Endpoint: s.Endpoint, Binary: s.Variable(engine.ClaudeVariable), Project: s.Project, Warn: warn})
	}
	return api.New(s.Endpoint)
}
