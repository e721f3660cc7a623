// Package subagent has the Agent tool, which hands a task to a child conversation.
package subagent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/tool"
)

// Kind is a subagent as the model is told of it.
type Kind struct {
	Name, Description, Tools string
}

// Runner carries out one task, under the id of the call that gave it, and returns the subagent's last message.
type Runner func(ctx context.Context, call, name, task string) (string, error)

type input struct {
	Description string `json:"description,omitempty" jsonschema:"The task in three to five words."`
	Prompt      string `json:"prompt" jsonschema:"The whole task. The subagent sees nothing else of this conversation."`
	Type        string `json:"subagent_type,omitempty" jsonschema:"Required: which subagent does it."`
}

// Tool returns the Agent tool.
func Tool(kinds []Kind, run Runner) *tool.Tool {
	return tool.New(tool.Def[input]{
		Name:        tool.Agent,
		Description: describe(kinds),
		Refine: func(schema *jsonschema.Schema) {
			// Models send these out of habit. The owner chooses how a subagent runs.
			for _, habit := range []string{"run_in_background", "model", "effort", "isolation"} {
				schema.Properties[habit] = &jsonschema.Schema{Description: "Has no effect."}
			}
		},
		Claim: func(in input) (tool.Claims, error) {
			if strings.TrimSpace(in.Prompt) == "" {
				return tool.Claims{}, errors.New("prompt is empty")
			}
			return tool.Claims{Subagent: in.Type}, nil
		},
		Run: func(ctx context.Context, call *tool.Call, in input) (tool.Result, error) {
			answer, err := run(ctx, call.ID, in.Type, in.Prompt)
			return tool.Result{Text: answer}, err
		},
	})
}

func describe(kinds []Kind) string {
	var text strings.Builder
	text.WriteString("Hand a task to a subagent and wait for its report. It has your folders and its own tools. " +
		"Several calls in one turn run side by side. subagent_type is one of:")
	for _, kind := range kinds {
		fmt.Fprintf(&text, "\n- %s (%s): %s", kind.Name, kind.Tools, kind.Description)
	}
	return text.String()
}
