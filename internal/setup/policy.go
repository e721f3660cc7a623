package setup

import (
	"cmp"
	"errors"
	"time"

	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/spec"
)

const (
	defaultMaxTurns        = 400
	defaultMaxSubagents    = 50
	defaultApprovalTimeout = 24 * time.Hour
)

func (s *Setup) newPolicy(files *scope.Scope) (*guard.Policy, error) {
	owner := s.Spec
	policy := &guard.Policy{
		Disallowed:     owner.DisallowedTools,
		Allowed:        owner.AllowedTools,
		Ask:            owner.AskTools,
		AllowedCalls:   owner.AllowedCalls,
		UntrustedTools: guard.Names(owner.Untrusted.Tools),
		TrustsFiles:    owner.Untrusted.Paths != nil && len(owner.Untrusted.Paths) == 0,
		Core:           s.coreTools(files),
		Subagents:      map[string]guard.Subagent{},
		Scope:          files,
		Secrets:        s.Mask,
		FullSandbox:    s.Sandbox() == spec.SandboxFull && !s.Options.Unconfined,
		Unconfined:     s.Options.Unconfined,
		Limits:         guardLimits(s.Limits()),
	}
	for name, subagent := range s.Subagents {
		policy.Subagents[name] = guard.Subagent{Tools: subagent.Tools, Requested: subagent.Requested, Declined: subagent.Declined, MaxTurns: subagent.MaxTurns}
	}
	var faults [5]error
	policy.Web, faults[0] = netrule.Parse(owner.Web.AllowedDomains)
	policy.ShellHosts, faults[1] = netrule.Parse(owner.Shell.AllowedHosts)
	policy.PlanFiles, faults[2] = files.Patterns(owner.PlanFiles)
	policy.HTTP, faults[4] = httprule.Parse(owner.Shell.HTTP)
	if len(owner.Untrusted.Paths) > 0 {
		policy.UntrustedPaths, faults[3] = files.Patterns(owner.Untrusted.Paths)
	}
	return policy, errors.Join(faults[:]...)
}

// Limits returns the limits in force: the session's, or else the spec's, or else the defaults.
func (s *Setup) Limits() spec.Limits {
	session, owner := s.Options.Limits, s.Spec.Limits
	return spec.Limits{
		MaxTurns:        cmp.Or(session.MaxTurns, owner.MaxTurns, defaultMaxTurns),
		MaxTokens:       cmp.Or(session.MaxTokens, owner.MaxTokens, spec.NoLimit),
		MaxSubagents:    cmp.Or(session.MaxSubagents, owner.MaxSubagents, defaultMaxSubagents),
		MaxCost:         cmp.Or(session.MaxCost, owner.MaxCost, spec.NoLimit),
		MaxTime:         cmp.Or(session.MaxTime, owner.MaxTime, spec.NoLimit),
		ApprovalTimeout: cmp.Or(session.ApprovalTimeout, owner.ApprovalTimeout, spec.Duration(defaultApprovalTimeout)),
	}
}

func guardLimits(limits spec.Limits) guard.Limits {
	return guard.Limits{
		Turns:     int64(limits.MaxTurns),
		Tokens:    int64(limits.MaxTokens),
		Subagents: int64(limits.MaxSubagents),
		Budget:    guard.Budget{Cost: limits.MaxCost, Time: limits.MaxTime},
	}
}

// Sandbox returns how commands are confined.
func (w *Workspace) Sandbox() spec.Sandbox { return cmp.Or(w.Spec.Sandbox, spec.SandboxFull) }

// ApprovalTimeout returns how long a question waits. If it is negative, it waits for ever.
func (s *Setup) ApprovalTimeout() time.Duration { return time.Duration(s.Limits().ApprovalTimeout) }
