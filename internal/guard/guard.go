// Package guard decides whether an action is allowed, and how each event changes a session's state. An [Action] is
// a tool call, or something that a running call attempts: applying changes to the disk, connecting to a host, or
// following a redirect. [Judge] returns the verdict on any action.
//
// The package keeps these invariants:
//   - A verdict is a pure function of the policy, the state and the action. The guard reads no clock, and looks at
//     the disk only through package scope.
//   - Every rule for a kind of action is applied to every action of that kind, and the strictest verdict wins. A
//     rule that panics denies the action.
//   - The user's approval settles a verdict of "ask". It never overrides a denial.
//   - The rules depend on a tool's traits and on what a call claims it will touch. They never depend on a tool's
//     name, except where the owner's own lists name the tool.
//   - The state changes only in [State.Apply], through a fact that is also written to the audit log.
//
// The guard does not protect against a tool that does more than it claims: a Go tool and an unsandboxed MCP server
// are the owner's own code. Nor does the guard inspect a text or a command line to guess its intent, so a model
// that follows a prompt injection can still misuse the permissions that it was granted.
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
	// Unconfined is set when another program runs the calls. That program's searches do not skip denied files.
	Unconfined     bool
	UntrustedTools Names           // nil for the default: commands, and every tool that is not Corral's
	UntrustedPaths *scope.Patterns // nil for the default, every file
	TrustsFiles    bool            // the owner's list of untrusted paths is empty
	Limits         Limits
}

// Call is a tool call together with everything that the rules need to know about it. Dispatch fills it in.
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
	// FindsDenied is set, under an unconfined policy, for a search that would include a denied file.
	FindsDenied bool
	// BeforeExposure says that the model wrote the call while the session was not exposed. The result of another
	// call in the same reply may have exposed the session since, but no model has read that result yet.
	BeforeExposure bool

	// Conversation is the calling agent's conversation. It is used only to tell the user where a value came from,
	// and never affects a verdict.
	Conversation []*convo.Message

	Approved []Rule // the rules under which the user has approved this exact call
	// Started says that the call was allowed with this exact input, and is now being retried. A rule can still deny
	// the retry, but no rule asks again, and nothing is counted again.
	Started bool
	// Counted says that the call has the key of an earlier call whose amounts are in the totals already.
	Counted bool
}

// The rules that other packages refer to by name.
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

// verdicts omits the questions that the user has already answered.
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
