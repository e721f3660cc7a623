package guard

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// Action is anything that needs a verdict: a [*Call], [*Landing], [*Host], [*Redirect] or [*Request].
// A new kind of action is a type with these methods and a table of rules.
type Action interface {
	// Describe names the kind of action and what it acts on, for the audit log.
	Describe() (kind, target string)
	// Approve records that the user approved a verdict of "ask", so that [Judge] does not ask the same question
	// again. It returns how the approval changes the session's state.
	Approve(p *Policy, asking Verdict, forSession bool) fact.Fact

	// verdicts returns what each rule for this kind of action says. See [apply].
	verdicts(*Policy, *State) []Verdict
}

// Decision is the outcome of a verdict.
type Decision = types.Decision

// The decisions.
const (
	Allow = types.Allow
	Ask   = types.Ask
	Deny  = types.Deny
)

// Rule names a safeguard.
type Rule string

// Verdict is a decision with its rule and reason. A rule returns the zero Verdict when it has no objection.
type Verdict struct {
	Decision Decision
	Rule     Rule
	Reason   string
	// Detail is extra text for the question, such as the body of a request. A denial does not include it.
	Detail string
	// Advice tells the owner how the agent file could approve the action, or why it did not.
	Advice string
	// Key and Entry identify the place in the agent file that caused the verdict.
	Key, Entry string
	// Asking holds every rule that wants the user's approval. Rule is the first.
	Asking []Rule
}

// Judge returns the strictest verdict of all the rules for an action: deny, then ask, then allow.
func Judge(policy *Policy, state *State, action Action) Verdict {
	final := Verdict{Decision: Allow}
	for _, verdict := range action.verdicts(policy, state) {
		switch {
		case verdict.Decision == Deny:
			return verdict
		case verdict.Decision == Ask && final.Decision == Ask:
			final.Reason += " " + verdict.Reason
			final.Advice = cmp.Or(verdict.Advice, final.Advice)
			final.Asking = append(final.Asking, verdict.Rule)
		case verdict.Decision == Ask:
			final = verdict
			final.Asking = []Rule{verdict.Rule}
		case verdict.Decision == Allow && final.Decision == Allow: // it says which approval applied
			final = verdict
		}
	}
	if final.Decision == Ask && !MayAsk(state.mode) {
		return final.Denied("Nobody is asked in autonomous mode. Go on without it, and say what is left to do.")
	}
	return final
}

// MayAsk reports whether the user can be asked questions in this mode.
func MayAsk(mode spec.Mode) bool { return mode != spec.Autonomous }

// rule is one safeguard for actions of type A.
type rule[A Action] struct {
	name  Rule
	judge func(*Policy, *State, A) Verdict
}

// apply returns the verdict of each rule. It stops at the first denial, so a rule may rely on the ones before it.
func apply[A Action](rules []rule[A], p *Policy, s *State, action A) []Verdict {
	verdicts := make([]Verdict, 0, len(rules))
	for _, rule := range rules {
		verdict := failClosed(rule.judge, p, s, action)
		verdict.Rule = rule.name
		verdicts = append(verdicts, verdict)
		if verdict.Decision == Deny { // no effect: Judge returns the first denial in any case
			break
		}
	}
	return verdicts
}

// failClosed keeps a panic in a rule from ending the host's process, and every session in it.
func failClosed[A Action](judge func(*Policy, *State, A) Verdict, p *Policy, s *State, action A) (verdict Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			verdict = deny("This could not be judged: %v. Go on without it.", cause)
		}
	}()
	return judge(p, s, action)
}

// Explanation returns the reason and the advice together.
func (v Verdict) Explanation() string { return strings.TrimSuffix(v.Reason+" "+v.Advice, " ") }

// Denied turns a question into a denial under the same rule.
func (v Verdict) Denied(why string) Verdict {
	v.Decision, v.Reason = Deny, v.Reason+" "+why
	return v
}

func deny(format string, args ...any) Verdict {
	return Verdict{Decision: Deny, Reason: fmt.Sprintf(format, args...)}
}

func ask(format string, args ...any) Verdict {
	return Verdict{Decision: Ask, Reason: fmt.Sprintf(format, args...)}
}

func (v Verdict) at(key, entry string) Verdict {
	v.Key, v.Entry = key, entry
	return v
}
