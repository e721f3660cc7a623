package corral

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/tool"
)

// SchemaFor returns the JSON Schema of T, for SessionOptions.OutputSchema. Its fields are read as
// [NewTool] reads those of an input.
func SchemaFor[T any]() (json.RawMessage, error) {
	schema, err := tool.Infer(reflect.TypeFor[T]())
	if err != nil {
		return nil, setup.Invalid(fmt.Errorf("the answer's type: %w", err))
	}
	return json.Marshal(schema)
}

// RunTyped runs one prompt in a session of its own, and returns the answer as a T. Unless the options
// have an OutputSchema, that of T is used. To see the events too, use Send, and decode Event.Output.
func RunTyped[T any](ctx context.Context, agent *Agent, options SessionOptions, words string, material ...string) (answer T, err error) {
	if options.OutputSchema == nil {
		if options.OutputSchema, err = SchemaFor[T](); err != nil {
			return answer, err
		}
	}
	session, err := agent.Start(ctx, options)
	if err != nil {
		return answer, err
	}
	defer session.Close()
	var output json.RawMessage
	for event, err := range session.Send(ctx, words, material...) {
		if err != nil {
			return answer, err
		}
		output = event.Output
	}
	if err := json.Unmarshal(output, &answer); err != nil {
		return answer, fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return answer, session.Close()
}
