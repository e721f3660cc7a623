package corral

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/corral/corral/internal/loop"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// ToolInfo describes a Go tool to the model and to the guard.
type ToolInfo struct {
	// Name is the name by which the model calls the tool: up to 64 letters, digits, - and _.
	Name string
	// Description tells the model what the tool does and when to use it.
	Description string
	// ReadOnly declares that the tool changes nothing and sends no data out. A read-only tool may run in plan mode,
	// after untrusted content, and concurrently with other read-only calls.
	ReadOnly bool
	// Destructive makes each call need approval, unless the tool is in AllowedTools.
	Destructive bool
	// Idempotent declares that a second call with the same Call.Key has no further effect. Corral then reruns a
	// call that a crash interrupted, and reuses the key when the model repeats a call that failed. Without
	// Idempotent, the model is told that the outcome of an interrupted call is unknown, and repeating that call
	// needs approval.
	Idempotent bool
}

// Result is the type for a Go tool to return if it gives the model images or PDFs.
type Result struct {
	Text  string
	Media []Media
}

func (r Result) internal() (tool.Result, error) {
	result := tool.Result{Text: r.Text}
	for i, media := range r.Media {
		mediaType, err := loop.MediaType(media.Data)
		if err != nil {
			return result, fmt.Errorf("the tool has run, but its attachment %d cannot be shown: %w", i+1, err)
		}
		result.Media = append(result.Media, tool.Media{Type: mediaType, Data: media.Data})
	}
	return result, nil
}

// Tool is a Go function that the model may call. Create one with [NewTool], and list it in Options.Tools.
type Tool struct {
	tool *tool.Tool
	err  error
}

// NewTool turns a Go function into a tool that the model can call.
//
// The input schema is inferred from the struct In. A field is required unless its json tag has omitempty, and its
// jsonschema tag is its description. The tags enum:"a,b", minimum, maximum, minLength, maxLength, minItems and
// maxItems constrain its value.
//
// A result that is a string or a [Result] goes to the model unchanged, and any other result is encoded as JSON. An
// error or a panic fails only that call, unless the error wraps [ErrTemporary]. The function's context carries the
// values of the context given to [Session.Send].
//
// The function is your own code and runs outside the sandbox, so the agent's file permissions do not restrict it. A
// mistake in the tool's definition is reported by [New] or [Load].
func NewTool[In, Out any](info ToolInfo, run func(context.Context, In) (Out, error)) Tool {
	switch {
	case run == nil:
		return Tool{err: fmt.Errorf("tool %s has no function", info.Name)}
	case info.ReadOnly && info.Destructive:
		return Tool{err: fmt.Errorf("tool %s cannot be both read-only and destructive", info.Name)}
	}
	built, err := tool.Build(tool.Def[In]{
		Name:        info.Name,
		Description: info.Description,
		Traits:      tool.Traits{Origin: tool.Host, ReadOnly: info.ReadOnly, Destructive: info.Destructive, Idempotent: info.Idempotent},
		Run: func(ctx context.Context, call *tool.Call, in In) (tool.Result, error) {
			out, err := run(context.WithValue(ctx, callKey{}, call), in)
			if err != nil {
				return tool.Result{}, err
			}
			switch out := any(out).(type) {
			case string:
				return tool.Result{Text: out}, nil
			case Result:
				return out.internal()
			}
			text, err := json.Marshal(out)
			return tool.Result{Text: string(text), Structured: text}, err
		},
	})
	return Tool{built, err}
}

type callKey struct{}

// CallOf returns the call that a Go tool is handling. Call it inside the tool, with the tool's context, to get the
// tenant, the user or the idempotency key. It reports false for any other context.
func CallOf(ctx context.Context) (Call, bool) {
	call, ok := ctx.Value(callKey{}).(*tool.Call)
	if !ok {
		return Call{}, false
	}
	return call.With(call.Input), true
}

// AskPerson asks the user a question from inside a Go tool. Pass the context that the tool received. Without
// options, the user answers yes or no. With options, the user chooses among them or types an answer. AskPerson
// fails in autonomous mode, when there is nobody to ask, and when no answer arrives in time.
//
// Ask before the tool has any side effect, and return AskPerson's error from the tool. If the question is left for
// later, or the run ends first, Corral calls the tool again from the beginning, and AskPerson then returns the
// answer.
func AskPerson(ctx context.Context, question string, options ...string) (Answer, error) {
	call, ok := ctx.Value(callKey{}).(*tool.Call)
	if !ok {
		return Answer{}, errors.New("AskPerson needs the context that a tool was called with")
	}
	kind := ask.Confirm
	if len(options) > 0 {
		kind = ask.Choose
	}
	answer, err := call.Ask(ctx, ask.Question{Kind: kind, Text: question, Options: options})
	if answer.Agreed() {
		answer.Reply = ask.Yes
	}
	return answer, err
}
