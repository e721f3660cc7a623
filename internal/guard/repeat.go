package guard

import (
	"encoding/json"
	"reflect"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
)

// A call that a crash or a timeout interrupted may or may not have had its effect, and a model that is told so
// often just repeats the call. The guard therefore remembers such calls. If the tool is idempotent, the repeat gets
// the earlier call's key. Any other repeat needs approval.

const ruleRepeat Rule = "repeat"

// AfterUnknownOutcome returns the fact that a call which had started may or may not have had its effect.
// The call's Tool is nil if the tool was not looked up, or no longer exists.
func AfterUnknownOutcome(p *Policy, s *State, c *Call, key string, counted bool) (changed fact.Fact) {
	if sameUnknownCall(p, s, c) == nil && (c.Tool == nil || UnsafeToRepeat(c.Tool)) {
		changed.Unknown = []fact.UnknownCall{{Key: key, Tool: c.Name, Input: c.ModelInput, Counted: counted}}
	}
	return changed
}

// AfterSuccess returns the fact that clears earlier calls of unknown outcome, once a successful call has retried
// them with the same key or has repeated them with the user's approval.
func AfterSuccess(p *Policy, s *State, c *Call, key string) (changed fact.Fact) {
	for _, earlier := range s.unknown {
		if earlier.Key == key || repeats(p, c, earlier) {
			changed.Resolved = append(changed.Resolved, earlier.Key)
		}
	}
	return changed
}

// Retries returns the call of unknown outcome whose key a call must use, or nil.
func Retries(p *Policy, s *State, c *Call) *fact.UnknownCall {
	if c.Tool == nil || !c.Tool.Idempotent {
		return nil
	}
	return sameUnknownCall(p, s, c)
}

// UnsafeToRepeat reports whether a second call of a tool could double its effect. It leaves out
// the built-in tools that start no command. Their effects are files, which the model
// can inspect, and a subagent's calls are tracked one by one.
func UnsafeToRepeat(t *tool.Tool) bool {
	return !t.ReadOnly && (t.Origin != tool.Builtin || (t.Shell && !t.FollowsJob))
}

func sameUnknownCall(p *Policy, s *State, c *Call) *fact.UnknownCall {
	for _, earlier := range s.unknown {
		if isSameCall(p, c, earlier) {
			return &earlier
		}
	}
	return nil
}

// isSameCall compares what the model wrote, since a hook may rewrite an input differently each time.
func isSameCall(p *Policy, c *Call, earlier fact.UnknownCall) bool {
	return earlier.Tool == c.Name && SameInput(earlier.Input, p.Secrets.JSON(c.ModelInput))
}

// SameInput reports whether two inputs are the same JSON value, whatever their spacing, escapes and order of keys.
func SameInput(a, b json.RawMessage) bool { return reflect.DeepEqual(decode(a), decode(b)) }

// repeats reports whether a call could have the effect of an earlier one a second time.
func repeats(p *Policy, c *Call, earlier fact.UnknownCall) bool {
	switch {
	case earlier.Tool != c.Name || !UnsafeToRepeat(c.Tool):
		return false
	case isSameCall(p, c, earlier):
		return !c.Tool.Idempotent
	}
	// If the tool's schema no longer accepts the earlier input, a repeat cannot be recognised.
	return c.Tool.Schema.Validate(earlier.Input) != nil
}

// repeat is the rule that asks before a call of unknown outcome is repeated. Neither the agent file nor an approval
// for the session can approve the repeat in advance.
func repeat(p *Policy, s *State, c *Call) Verdict {
	for _, earlier := range s.unknown {
		if repeats(p, c, earlier) {
			return ask("An earlier call of %s was cut off and may have had its effect, which this call could have a second time. Its input was %s.",
				c.Name, shownInput(earlier.Input))
		}
	}
	return Verdict{}
}

func shownInput(input json.RawMessage) string {
	if len(input) > maxQuoted {
		return quoted(string(input))
	}
	return string(input)
}
