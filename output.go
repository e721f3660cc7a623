package corral

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/tool"
)

// SchemaFor returns the JSON Schema of T, for use as SessionOptions.OutputSchema. It reads the same struct tags as
// [NewTool].
func SchemaFor[T any]() (json.RawMessage, error) {
	schema, err := tool.Infer(reflect.TypeFor[T]())
	if err != nil {
		return nil, setup.Invalid(fmt.Errorf("the answer's type: %w", err))
	}
	return json.Marshal(schema)
}

// RunTyped starts a session, sends one prompt, and returns the model's answer decoded as a T. Use it for one-off
// tasks with structured output. If options.OutputSchema is not set, RunTyped uses the schema of T. If you also need
// the events, call [Session.Send] instead and decode Event.Output.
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
