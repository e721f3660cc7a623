// Package guard decides whether an action may happen, and what each event changes in a session's state.
// An [Action] is a tool call, or something that running code attempts: putting changes on the disk,
// connecting to a host, or following a redirect. [Judge] gives the verdict on all of them.
//
// The package keeps these invariants:
//   - A verdict is a pure function of the policy, the state and the action. The guard
//     reads no clock, and looks at the disk only through package scope.
//   - Every rule for a kind of action sees every such action, and the strictest verdict wins.
//     A rule that panics denies.
//   - The user's approval answers a question. It never lifts a denial.
//   - The rules go by a tool's traits and a call's claims, never by a tool's name, except
//     where the owner's own lists name the tool.
//   - The state changes only in [State.Apply], by a fact that is also recorded.
//
// The guard does not protect against a tool that does more than it claims: a Go tool and an unconfined
// server are the owner's own code. Nor does the guard read a text or a command line to guess its intent,
// so a model that follows a prompt injection can still misuse whatever it was granted.
package guard

import (
	"encoding/json"
	"slices"

	"github.com/corral/corral/internal/confine/httprule"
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
	HTTP                     httprule.Rules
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

	ModelInput json.RawMessage // the input as the model wrote it
	Input      json.RawMessage // as the tool would get it
	Strings    []string        // every string in Input, unescaped
	BadInput   error
	Hook       Verdict

	Claims  tool.Claims
	Paths   []scope.Path
	BadPath error
	// Proposed is the change that a file tool would make to a file in askPaths, once dispatch has previewed it.
	Proposed *AskedChange
	// FindsDenied is set, under an unconfined policy, for a search that would come to a denied file.
	FindsDenied bool
	// BeforeExposure says that the model wrote the call while the session was not exposed. The result
	// of another call of the same reply may have exposed it since, but no model has read that yet.
	BeforeExposure bool

	// Conversation is the caller's, for a question to say where a value came from. No verdict rests on it.
	Conversation []*convo.Message

	Approved []Rule // the rules for which the user has said yes to this very call
	// Started says that the call was allowed with this very input, and is now being retried.
	// A rule can still stop the retry, but none asks again and nothing is counted again.
	Started bool
	// Counted says that the call has the key of an earlier call whose amounts are in the totals already.
	Counted bool
}

// The rules that callers have to name.
const (
	RuleHook   Rule = "hook"
	RuleLimits Rule = "limits"
)

// callRules are in the order in which they are reported. Those after "input" may rely on Call.Tool.
var callRules = []rule[*Call]{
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
	{RuleAskPaths, askPaths},
	{"approval", approval},
	{"untrusted-content", untrustedContent},
	{"bounds", bounds},
	{ruleRepeat, repeat},
}

// Rules lists the names of the safeguards.
func Rules() []string {
	names := make([]string, len(callRules))
	for i, rule := range callRules {
		names[i] = string(rule.name)
	}
	return append(names, string(RuleHTTP))
}

// Describe implements [Action].
func (c *Call) Describe() (kind, target string) { return "call", c.Name }

// Approve implements [Action]. An approval for the session also covers the calls that [Covers] describes.
func (c *Call) Approve(p *Policy, asking Verdict, forSession bool) fact.Fact {
	c.Approved = append(c.Approved, asking.Asking...)
	if forSession {
		return Grant(asking.Asking, p, c)
	}
	return fact.Fact{}
}

// verdicts leaves out the questions that the user has answered already.
func (c *Call) verdicts(p *Policy, s *State) []Verdict {
	verdicts := apply(callRules, p, s, c)
	for i, verdict := range verdicts {
		switch {
		case verdict.Decision != Ask:
		case c.Started || slices.Contains(c.Approved, verdict.Rule):
			verdicts[i] = Verdict{}
		case verdict.Rule != ruleRepeat && s.grants[grantFor(verdict.Rule, p, c)]:
			verdicts[i] = Verdict{Decision: Allow, Rule: verdict.Rule, Reason: "The user approved " + Covers(p, c) + " for this session."}
		}
	}
	return verdicts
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
