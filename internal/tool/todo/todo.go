// Package todo is the tool with which a model keeps a list of its steps.
package todo

import (
	"context"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/tool"
)

const maxItems = 200

type input struct {
	Todos []item `json:"todos" jsonschema:"The whole list, which replaces the previous one"`
}

type item struct {
	Content    string `json:"content" jsonschema:"The step as an instruction, such as: Run the tests"`
	Status     string `json:"status"`
	ActiveForm string `json:"activeForm,omitempty" jsonschema:"The step while under way, such as: Running the tests"`
}

// Tool returns TodoWrite. The list lives in the conversation, so the tool keeps nothing.
func Tool() *tool.Tool {
	return tool.New(tool.Def[input]{
		Name: "TodoWrite",
		Description: "Keep a checklist for a task of three or more steps, so that the user can follow your progress. " +
			"Send the whole list each time. Mark a step in_progress when you start it, and completed as soon as it is really done.",
		Refine: func(schema *jsonschema.Schema) {
			list := schema.Properties["todos"]
			list.Type, list.Types, list.MaxItems = "array", nil, new(maxItems)
			list.Items.Properties["content"].MinLength = new(1)
			list.Items.Properties["status"].Enum = []any{"pending", "in_progress", "completed"}
		},
		Run: func(_ context.Context, _ *tool.Call, in input) (tool.Result, error) {
			count := map[string]int{}
			for _, step := range in.Todos {
				count[step.Status]++
			}
			return tool.Result{Text: fmt.Sprintf("The list now has %d completed, %d in progress and %d pending.",
				count["completed"], count["in_progress"], count["pending"])}, nil
		},
	})
}
