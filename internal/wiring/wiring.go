// Package wiring builds the working parts of a session from the policy that package setup resolved:
// the tools, the dispatcher, the undo record and the model's instructions.
//
// It grants nothing. A tool that is built here runs only if the guard allows the call, and
// opens only what the file scope lets it. A real run and a check use the same parts, and so give the same verdicts.
package wiring

import "github.com/corral/corral/internal/setup"

// Setup is a resolved policy, with the methods that build a session's parts from it.
type Setup struct{ *setup.Setup }

// Resolve works out the policy of one session, and checks it against the tools that the session would have.
// It starts nothing and creates nothing.
func Resolve(agent *setup.Agent, options setup.Options) (*Setup, error) {
	policy, err := agent.Resolve(options)
	if err != nil {
		return nil, err
	}
	s := &Setup{policy}
	if len(s.Spec.AllowedCalls) > 0 {
		err = setup.Invalid(s.CheckArguments(s.NewTools(Runtime{}).All))
	}
	return s, err
}
