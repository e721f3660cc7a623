package corral_test

import (
	"context"
	"fmt"
	"os"

	"github.com/corral/corral"
)

// A program with a model loop of its own gives the model Tools, and passes each of its calls to Call.
func ExampleSession_Call() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder)
	spec := corral.Spec{Name: "writer", ExtraWritableDirs: []string{"drafts"}, Tools: corral.List{"Read", "Write"}, Mode: corral.Autonomous}
	agent, err := corral.New(spec, corral.Options{Project: folder, Home: folder + "/home"})
	if err != nil {
		panic(err)
	}
	session, err := agent.Start(ctx, corral.SessionOptions{NoModel: true})
	if err != nil {
		panic(err)
	}
	defer session.Close()

	for _, tool := range session.Tools() {
		fmt.Println("tool:", tool.Name) // with tool.Description and tool.Schema
	}
	for _, input := range []string{
		`{"file_path": "drafts/tides.md", "content": "High water at noon."}`,
		`{"file_path": "drafts/.env", "content": "KEY=1"}`,
	} {
		result, err := session.Call(ctx, corral.Call{Tool: "Write", Input: []byte(input)})
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Verdict.Decision, result.Changed) // the model gets result.Text
	}
	// Output:
	// tool: Read
	// tool: Write
	// allow [drafts/tides.md]
	// deny []
}
