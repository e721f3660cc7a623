package corral_test

import (
	"encoding/json"
	"testing"

	"github.com/corral/corral"
)

func TestTheJSONOfEveryRefusalNamesItsRule(t *testing.T) {
	for _, kind := range []corral.EventType{corral.ToolDecision, corral.ActionDecision, corral.ToolResult} {
		data, err := json.Marshal(corral.Event{Type: kind, Decision: corral.Deny, Rule: "ask-paths", Reason: "No."})
		var read corral.Event
		if err != nil || json.Unmarshal(data, &read) != nil || read.Rule != "ask-paths" || read.Reason != "No." {
			t.Errorf("got %s, %v", data, err)
		}
	}
}
