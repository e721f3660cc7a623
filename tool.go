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
	// Name holds up to 64 letters, digits, - and _.
	Name string
	// Description tells the model what the tool does and when to use it.
	Description string
	// ReadOnly says that the tool changes nothing and sends nothing out. It then runs in
	// plan mode, after untrusted content, and side by side with other such calls.
	ReadOnly bool
	// Destructive makes each call need approval, unless the tool is in AllowedTools.
	Destructive bool
	// Idempotent says that a second call with the same Call.Key has no further effect. A call that
	// a crash cut short is then run again, and if the model repeats a call that failed, the repeat has the same key.
	// Without Idempotent, the model is told that the outcome is unknown, and the same call again needs approval.
	Idempotent bool
}

// Result is what a tool returns to give the model images or PDFs.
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

// Tool is a Go function that the model may call. Make one with NewTool.
type Tool struct {
	tool *tool.Tool
	err  error
}

// NewTool makes a tool of a function. The schema of its input is inferred from the struct In:
// a field is required unless its json tag says omitempty, and its jsonschema tag describes it.
// The tags enum:"a,b", minimum, maximum, minLength, maxLength, minItems and maxItems bound it.
// A string or a [Result] goes to the model as it is, and any other result as JSON. An error or a panic fails
// that call alone, unless the error wraps [ErrTemporary].
// The context carries the values of the one given to Session.Send.
//
// The function is the host's own code: the file scope does not bind it.
// A fault in the description of the tool is reported by New or Load.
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

// CallOf returns the call that a Go tool is carrying out, from the context that it was given.
func CallOf(ctx context.Context) (Call, bool) {
	call, ok := ctx.Value(callKey{}).(*tool.Call)
	if !ok {
		return Call{}, false
	}
	return call.With(call.Input), true
}

// AskPerson lets a Go tool put a question to the user, with the context that the tool was given.
// With no options the question takes yes or no; with some, a choice or typed words. It fails in
// autonomous mode, when there is nobody to ask, and when no answer comes in time.
//
// Ask before you act, and return the error. If the question is left for later, or its run ends
// first, the tool is called again from its start, and AskPerson then gives the answer.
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
