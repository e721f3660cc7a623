package corraltest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

// A test that searches Received for a secret would pass wrongly if the model forgot too much.
func TestALongScriptKeepsEveryMessageAndFewRepeats(t *testing.T) {
	const calls = 60
	var turns []corraltest.Turn
	for i := range calls {
		turns = append(turns, corraltest.Call(fmt.Sprintf("missing_%d_tool", i), map[string]string{"mark": fmt.Sprintf("input-%d-end", i)}))
	}
	model := corraltest.NewModel(turns...)
	agent, err := corral.New(corral.Spec{Name: "long"}, corral.Options{Home: t.TempDir(), Project: t.TempDir(), Endpoint: model.Endpoint()})
	if err != nil {
		t.Fatal(err)
	}
	session, err := agent.Start(t.Context(), corral.SessionOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for _, err := range session.Send(t.Context(), "Go.") {
		if err != nil {
			t.Fatal(err)
		}
	}

	received, results := model.Received(), model.Results()
	if len(results) != calls {
		t.Fatalf("got %d results, want %d", len(results), calls)
	}
	for i, result := range results {
		if result.Tool != fmt.Sprintf("missing_%d_tool", i) || !strings.Contains(result.Text, result.Tool) || !strings.Contains(received, result.Text) {
			t.Errorf("result %d is wrong, or was not received: %+v", i, result)
		}
		if times := strings.Count(received, fmt.Sprintf("input-%d-end", i)); times < 1 || times > 5 {
			t.Errorf("the input of call %d is there %d times", i, times)
		}
	}
}
