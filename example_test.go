package corral_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

// An agent that may write drafts, on a scripted model that also tries to write elsewhere.
// Leave Endpoint out for a real model, and Project and Home for the defaults.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	model := corraltest.NewModel(
		corraltest.Call("Write", map[string]string{"file_path": "drafts/tides.md", "content": "High water at noon."}),
		corraltest.Call("Write", map[string]string{"file_path": "deploy.sh", "content": "exit 1"}),
		corraltest.Say("The summary is in drafts."))

	spec := corral.Spec{Name: "writer", ExtraWritableDirs: []string{"drafts"}}
	agent, err := corral.New(spec, corral.Options{Project: dir, Home: dir + "/state", Endpoint: model.Endpoint()})
	if err != nil {
		log.Panic(err)
	}
	session, err := agent.Start(context.Background(), corral.SessionOptions{})
	if err != nil {
		log.Panic(err)
	}
	defer session.Close()

	for event, err := range session.Send(context.Background(), "Summarise the tides.") {
		switch {
		case err != nil:
			log.Panic(err)
		case event.Type == corral.ToolDecision:
			fmt.Printf("%s %s %q\n", event.Tool, event.Decision, event.Rule)
		case event.Type == corral.RunFinished:
			fmt.Println(event.Answer)
		}
	}
	// Output:
	// Write allow ""
	// Write deny "file-scope"
	// The summary is in drafts.
}

func ExampleNewTool() {
	type order struct {
		ID string `json:"id" jsonschema:"The order's number."`
	}
	refund := corral.NewTool(
		corral.ToolInfo{Name: "refund", Description: "Refund an order.", Destructive: true},
		func(_ context.Context, in order) (string, error) { return "refunded " + in.ID, nil })

	agent, err := corral.New(corral.Spec{Name: "support"}, corral.Options{Tools: []corral.Tool{refund}, Home: "state"})
	if err != nil {
		log.Panic(err)
	}
	verdict, err := agent.Check(context.Background(), corral.Call{Tool: "refund", Input: []byte(`{"id":"17"}`)}, corral.CheckOptions{})
	fmt.Println(verdict.Decision, verdict.Rule, err)
	// Output: ask approval <nil>
}
