package guard

import (
	"testing"

	"github.com/corral/corral/internal/tool"
)

func TestWhichRepeatsAsk(t *testing.T) {
	p := newPolicy(t)
	attempt := func(name string, traits tool.Traits, input string) *Call {
		c := callOf(name, traits, tool.Claims{})
		c.ModelInput, c.Tool.Schema = []byte(input), must(tool.ParseSchema([]byte(`{"type":"object"}`)))
		return c
	}
	host := tool.Traits{Origin: tool.Host}
	for _, c := range []struct {
		name   string
		traits tool.Traits
		asks   bool
	}{
		{"send", host, true}, {tool.Bash, host, true}, {tool.Write, host, false}, {tool.TaskOutput, host, false},
		{"look", tool.Traits{Origin: tool.Host, ReadOnly: true}, false}, {"pay", tool.Traits{Origin: tool.Host, Idempotent: true}, false},
	} {
		s := &State{}
		cut := &Call{Name: c.name, ModelInput: []byte(`{"a":1,"b":"<"}`)}
		s.Apply(AfterUnknownOutcome(p, s, cut, "first", false))
		s.Apply(AfterUnknownOutcome(p, s, cut, "second", false))
		again := attempt(c.name, c.traits, `{"b": "\u003c", "a": 1}`)
		if got := repeat(p, s, again); (got.Decision == Ask) != c.asks || len(s.unknown) != 1 {
			t.Errorf("%s: got %+v, with %d calls in doubt", c.name, got, len(s.unknown))
		}
		if earlier := Retries(p, s, again); (earlier != nil && earlier.Key == "first") != c.traits.Idempotent {
			t.Errorf("%s retries %+v", c.name, earlier)
		}
		other := attempt("other", host, string(cut.ModelInput))
		other.Tool.Schema = must(tool.ParseSchema([]byte(`{"required":["c"]}`)))
		if got := repeat(p, s, other); got.Decision != "" {
			t.Errorf("a call of another tool after %s: %+v", c.name, got)
		}
	}
	if long := shownInput(make([]byte, maxQuoted+1)); long != "a value of 201 bytes" {
		t.Errorf("a long input is shown as %q", long)
	}
	if kept := AfterUnknownOutcome(p, &State{}, attempt(tool.Read, host, `{}`), "key", false).Unknown; kept != nil {
		t.Errorf("a read is kept in doubt: %+v", kept)
	}
}
