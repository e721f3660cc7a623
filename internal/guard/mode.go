package guard

import (
	"cmp"
	"errors"
	"slices"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

// Start returns the fact with which a session begins. Chosen is the mode that was requested for this session, if
// any, and declared is the agent file's mode.
//
// A resumed run continues in the mode in which it was left, unless the owner has since chosen another. Autonomous
// mode is never inherited: it must be chosen for each session.
func Start(s *State, chosen, declared spec.Mode) fact.Fact {
	declared = cmp.Or(declared, spec.Guided)
	mode := declared
	if s.declaredMode == declared && s.mode != spec.Autonomous {
		mode = s.mode
	}
	return fact.Fact{Mode: string(cmp.Or(chosen, mode)), DeclaredMode: string(declared)}
}

// ChangeMode returns the fact that switches between guided, interactive and plan mode.
func ChangeMode(s *State, mode spec.Mode) (fact.Fact, error) {
	switch {
	case mode == s.mode:
		return fact.Fact{}, nil
	case mode == spec.Autonomous || s.mode == spec.Autonomous:
		return fact.Fact{}, errors.New("a session cannot switch to or from autonomous mode; start a new session")
	}
	return fact.Fact{Mode: string(mode)}, nil
}

// AfterPlan returns the mode that holds once the user has accepted a plan.
func AfterPlan(s *State) spec.Mode {
	switch {
	case s.mode != spec.Plan:
		return s.mode
	case s.beforePlan != "":
		return s.beforePlan
	case s.declaredMode == spec.Interactive: // starting in plan mode must not bypass interactive mode's questions
		return spec.Interactive
	}
	return spec.Guided
}

func plan(p *Policy, s *State, c *Call) Verdict {
	if s.mode != spec.Plan || c.Tool.ReadOnly || c.Tool.Delegates || writesOnlyPlanFiles(p, c) {
		return Verdict{}
	}
	return deny("Plan mode allows reading, asking and writing the plan files, and %s would do more. "+
		"Finish the plan and show it to the user with present_plan.", Covers(p, c)).at("mode", "")
}

func writesOnlyPlanFiles(p *Policy, c *Call) bool {
	return len(c.Paths) > 0 && !slices.ContainsFunc(c.Paths, func(path scope.Path) bool {
		return path.Access != scope.Write || !p.PlanFiles.Match(path.Real)
	})
}

func step(_ *Policy, s *State, c *Call) Verdict {
	if s.mode != spec.Interactive || c.Tool.Progress || c.Tool.Asks {
		return Verdict{}
	}
	return ask("Interactive mode asks before every call.").at("mode", "")
}
