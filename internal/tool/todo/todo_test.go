package todo

import (
	"testing"

	"github.com/corral/corral/internal/tool"
)

func TestCountsTheSteps(t *testing.T) {
	input := []byte(`{"todos":[{"content":"a","status":"completed","activeForm":"b"},{"content":"c","status":"pending"}]}`)
	if err := Tool().Schema.Validate(input); err != nil {
		t.Fatal(err)
	}
	result, err := Tool().Run(t.Context(), &tool.Call{Input: input})
	if err != nil || result.Text != "The list now has 1 completed, 0 in progress and 1 pending." {
		t.Errorf("got %q, %v", result.Text, err)
	}
}

func TestRefusesBadLists(t *testing.T) {
	for _, input := range []string{`{}`, `{"todos":null}`, `{"todos":[{"content":"","status":"pending"}]}`, `{"todos":[{"content":"a","status":"done"}]}`} {
		if Tool().Schema.Validate([]byte(input)) == nil {
			t.Errorf("%s was accepted", input)
		}
	}
}
