package setup

import (
	"cmp"
	"errors"
	"time"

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
		UntrustedTools: owner.Untrusted.Tools,
		Core:           s.coreTools(files),
		Subagents:      map[string]guard.Subagent{},
		Scope:          files,
		Secrets:        s.Mask,
		FullSandbox:    s.Sandbox() == spec.SandboxFull && !s.Options.Unconfined,
		Unconfined:     s.Options.Unconfined,
		Limits: guard.Limits{
			Turns:     int64(cmp.Or(owner.Limits.MaxTurns, defaultMaxTurns)),
			Tokens:    int64(cmp.Or(owner.Limits.MaxTokens, spec.NoLimit)),
			Subagents: int64(cmp.Or(owner.Limits.MaxSubagents, defaultMaxSubagents)),
		},
	}
	for name, subagent := range s.Subagents {
		_, declared := owner.Subagents[name]
		policy.Subagents[name] = guard.Subagent{Tools: subagent.Tools, Foreign: !declared, MaxTurns: subagent.MaxTurns}
	}
	var faults [4]error
	policy.Web, faults[0] = netrule.Parse(owner.Web.AllowedDomains)
	policy.ShellHosts, faults[1] = netrule.Parse(owner.Shell.AllowedHosts)
	policy.PlanFiles, faults[2] = files.Patterns(owner.PlanFiles)
	if len(owner.Untrusted.Paths) > 0 {
		policy.UntrustedPaths, faults[3] = files.Patterns(owner.Untrusted.Paths)
	}
	return policy, errors.Join(faults[:]...)
}

// Sandbox returns how commands are confined.
func (w *Workspace) Sandbox() spec.Sandbox { return cmp.Or(w.Spec.Sandbox, spec.SandboxFull) }

// ApprovalTimeout returns how long a question waits. If it is negative, it waits for ever.
func (w *Workspace) ApprovalTimeout() time.Duration {
	return cmp.Or(time.Duration(w.Spec.Limits.ApprovalTimeout), defaultApprovalTimeout)
}
