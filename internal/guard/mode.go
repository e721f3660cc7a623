package guard

import (
	"cmp"
	"errors"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
)

// Start returns the fact with which a session begins. Chosen is the mode that was asked for
// this time, if any, and declared is the agent file's.
//
// A resumed run goes on in the mode that it was left in, unless the owner has since chosen
// another. Autonomous has to be chosen each time.
func Start(s *State, chosen, declared spec.Mode) fact.Fact {
	declared = cmp.Or(declared, spec.Guided)
	mode := declared
	if s.declaredMode == declared && s.mode != spec.Autonomous {
		mode = s.mode
	}
	return fact.Fact{Mode: string(cmp.Or(chosen, mode)), DeclaredMode: string(declared)}
}

// ChangeMode returns the fact of a move between the modes in which the person is present.
func ChangeMode(s *State, mode spec.Mode) (fact.Fact, error) {
	switch {
	case mode == s.mode:
		return fact.Fact{}, nil
	case mode == spec.Autonomous || s.mode == spec.Autonomous:
		return fact.Fact{}, errors.New("autonomous mode is neither entered nor left during a session; start another")
	}
	return fact.Fact{Mode: string(mode)}, nil
}

// AfterPlan returns the mode that holds once the person has accepted a plan.
func AfterPlan(s *State) spec.Mode {
	switch {
	case s.mode != spec.Plan:
		return s.mode
	case s.beforePlan != "":
		return s.beforePlan
	case s.declaredMode == spec.Interactive: // starting in plan mode is no way round its questions
		return spec.Interactive
	}
	return spec.Guided
}
