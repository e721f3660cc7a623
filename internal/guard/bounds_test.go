package guard

import (
	"strings"
	"testing"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func sendWithSchema(schema, input string) *Call {
	c := sendOf(input)
	c.Tool.Schema = must(tool.ParseSchema([]byte(schema)))
	return c
}

func TestMaxAndTotalInOneTestBothHoldBeforeExposure(t *testing.T) {
	tr := newTrial(t, "", spec.Test{Max: new(50.0), Total: new(120.0)})
	tr.state.exposure, tr.policy.Allowed = "", Names{"send"}
	tr.expect(t, []string{`50`, `[50,50,20]`, `1,"unlisted":"x"`}, []string{`51`, `[50,50,21]`, `"9"`})
	tr.state.Apply(Allowed(tr.policy, sendOf(`{"to":[50,50]}`)))
	tr.expect(t, []string{`20`}, []string{`21`})
}

func TestAMissingAmountPassesNoBound(t *testing.T) {
	for _, bound := range []spec.Test{{Max: new(50.0)}, {Total: new(50.0)}} {
		tr := newTrial(t, "", bound)
		tr.expect(t, []string{`0`}, []string{`null`, `""`, `[]`, `{}`, `[1,null]`})
		if got := Judge(tr.policy, tr.state, sendOf(`{}`)); got.Decision != Ask || strings.Count(got.Advice, "to is missing") != 1 {
			t.Errorf("with no amount: %+v", got)
		}
		for schema, want := range map[string]Decision{`{"properties":{"to":{}}}`: Ask, `{"properties":{"order":{}}}`: Allow} {
			if got := Judge(tr.policy, tr.state, sendWithSchema(schema, `{}`)); got.Decision != want {
				t.Errorf("under %s: %+v", schema, got)
			}
		}
		newTrial(t, "", bound, spec.Test{Is: "all"}).expect(t, []string{`null`}, []string{`51`})
	}
}

func TestAKeyIsTestedUnlessTheSchemaNamesItInThatPlace(t *testing.T) {
	const schema = `{
		"$defs": {"share": {"properties": {"amount": {}, "rest": {"$ref": "#/$defs/share"}}}, "loop": {"$ref": "#/$defs/loop"}},
		"properties": {"admin": {}, "to": {"anyOf": [
			{"$ref": "#/$defs/loop"},
			{"items": {"$ref": "#/$defs/share"}},
			{"properties": {"fee": {}}, "additionalProperties": {"$ref": "#/$defs/share"}}
		]}}}`
	tr := newTrial(t, "Pay DE89", spec.Test{Typed: true}, spec.Test{Max: new(50.0)})
	for value, want := range map[string]Decision{
		`{"fee":5}`: Allow, `{"DE89":50}`: Allow, `{"DE89":{"amount":5}}`: Allow, `[{"amount":5,"rest":{"amount":1}}]`: Allow,
		`{"GB29":50}`: Ask, `{"admin":5}`: Ask, `{"amount":5}`: Ask, `{"fee":{"amount":5}}`: Ask, `[{"rest":{"GB29":1}}]`: Ask, `{"fee":51}`: Ask,
	} {
		if got := Judge(tr.policy, tr.state, sendWithSchema(schema, `{"to":`+value+`}`)); got.Decision != want {
			t.Errorf("%s: %+v", value, got)
		}
	}
}
