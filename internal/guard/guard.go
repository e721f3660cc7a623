// Package guard decides whether a call may run, and what each event changes in a session's state.
//
// It keeps these invariants:
//   - A verdict is a pure function of the policy, the state and the resolved call. The guard
//     reads no clock, and looks at the disk only through package scope.
//   - Every rule sees every call, and the strictest verdict wins. A rule that panics denies.
//   - The person's yes answers a question. It never lifts a denial.
//   - The rules go by a tool's traits and a call's claims, never by a tool's name, except
//     where the owner's own lists name it.
//   - The state changes only in [State.Apply], by a fact that is also recorded.
//
// It does not protect against a tool that does more than it claims: a Go tool and an unconfined
// server are the owner's own code. Nor does it read a text or a command line to guess its intent,
// so a misled model can still misuse whatever it was granted.
package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// Policy is what the owner allowed. It does not change during a session.
type Policy struct {
	Disallowed, Allowed, Ask Names
	AllowedCalls             map[string]spec.Arguments
	Core                     Names // the main agent's choice of the core tools
	Subagents                map[string]Subagent
	Scope                    *scope.Scope
	PlanFiles                *scope.Patterns
	Secrets                  *redact.Redactor
	Web, ShellHosts          *netrule.Hosts
	FullSandbox              bool
	// Unconfined is set when another program carries the calls out, whose searches leave nothing out.
	Unconfined     bool
	UntrustedTools Names           // nil for the default: commands, and every tool that is not Corral's
	UntrustedPaths *scope.Patterns // nil for the default, every file
	TrustsFiles    bool            // the owner's list of untrusted paths is empty
	Limits         Limits
}

// Call is a call with everything about it already looked up.
type Call struct {
	Subagent string // "" for the main agent
	Name     string
	Given    []*tool.Tool // the caller's tools
	Tool     *tool.Tool   // nil if Name is not among them

	Input    json.RawMessage
	Strings  []string // every string in Input, unescaped
	BadInput error
	Hook     Verdict

	Claims  tool.Claims
	Paths   []scope.Path
	BadPath error
	// FindsDenied is set, under an unconfined policy, for a search that would come to a denied file.
	FindsDenied bool
	// BeforeExposure says that the model wrote the call while the session was not exposed. The result
	// of another call of the same reply may have exposed it since, but no model has read that yet.
	BeforeExposure bool

	// Conversation is the caller's, for a question to say where a value came from. No verdict rests on it.
	Conversation []*convo.Message

	Approved []Rule // the rules for which the person has said yes to this very call
	Started  bool   // it was allowed before the run was resumed, and has been counted
}

// Decision is the gist of a verdict.
type Decision string

// The decisions.
const (
	Allow Decision = "allow"
	Ask   Decision = "ask"
	Deny  Decision = "deny"
)

// Rule names a safeguard.
type Rule string

// Verdict is a decision and its grounds. From a single rule, the zero value is no objection.
type Verdict struct {
	Decision Decision
	Rule     Rule
	Reason   string
	// Key and Entry point into the agent file.
	Key, Entry string
	// Asking holds every rule that wants the person's yes. Rule is the first.
	Asking []Rule

	advice string // how the owner can do without the question; Judge adds it to Reason
}

// The rules that callers have to name.
const (
	RuleHook   Rule = "hook"
	RuleLimits Rule = "limits"
)

// rules are in the order in which they are reported. Those after "input" may rely on Call.Tool.
var rules = []struct {
	name  Rule
	judge func(*Policy, *State, *Call) Verdict
}{
	{"disallowed-tools", disallowedTools},
	{"subagent-bash", subagentBash},
	{"tool-set", toolSet},
	{"input", input},
	{RuleHook, hook},
	{"subagent-type", subagentType},
	{"file-scope", fileScope},
	{"plan", plan},
	{"secrets", secrets},
	{"web", web},
	{RuleLimits, limits},
	{"step", step},
	{"approval", approval},
	{"untrusted-content", untrustedContent},
}

// Rules lists the names of the safeguards.
func Rules() []string {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = string(rule.name)
	}
	return names
}

// Judge returns the strictest verdict of all the rules: deny, then ask, then allow.
func Judge(policy *Policy, state *State, call *Call) Verdict {
	final := Verdict{Decision: Allow}
	for _, rule := range rules {
		verdict := failClosed(rule.judge, policy, state, call)
		verdict.Rule = rule.name
		switch {
		case verdict.Decision == Deny:
			return verdict
		case verdict.Decision != Ask || slices.Contains(call.Approved, rule.name):
		case state.grants[grantFor(rule.name, policy, call)]:
			if final.Decision == Allow {
				final.Rule, final.Reason = rule.name, "The person approved "+Covers(policy, call)+" for this session."
			}
		case final.Decision == Ask:
			final.Reason += " " + verdict.Reason
			final.advice = cmp.Or(verdict.advice, final.advice)
			final.Asking = append(final.Asking, rule.name)
		default:
			final = verdict
			final.Asking = []Rule{rule.name}
		}
	}
	if final.advice != "" {
		final.Reason += " " + final.advice
	}
	if final.Decision == Ask && state.mode == spec.Autonomous {
		return final.Denied("Nobody is asked in autonomous mode. Go on without this call, and say what is left to do.")
	}
	return final
}

// failClosed keeps a fault in a rule from ending the host's process, and every session in it.
func failClosed(judge func(*Policy, *State, *Call) Verdict, policy *Policy, state *State, call *Call) (verdict Verdict) {
	defer func() {
		if cause := recover(); cause != nil {
			verdict = deny("The call could not be judged: %v. Go on without it.", cause)
		}
	}()
	return judge(policy, state, call)
}

// Allowed returns what changes in the state once a call is allowed.
func Allowed(p *Policy, c *Call) (changed fact.Fact) {
	if c.Started {
		return changed
	}
	if c.Tool.Delegates {
		changed.Subagents = 1
	}
	noteArguments(&changed, p, c)
	return changed
}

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
