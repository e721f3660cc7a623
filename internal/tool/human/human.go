// Package human has the tools with which the model turns to the user.
package human

import (
	"context"
	"errors"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// Planner is the session's side of present_plan.
type Planner struct {
	Planning func() bool
	Accept   func() error // leaves plan mode
}

// Tools returns request_human_approval, ask_human and present_plan.
func Tools(planner Planner) []*tool.Tool {
	return []*tool.Tool{
		tool.New(tool.Def[approvalInput]{
			Name: "request_human_approval", Run: requestApproval,
			Description: "Ask the user a yes-or-no question before a step that is theirs to decide. " +
				"It approves no tool call: calls that need approval ask by themselves, so do not use this ahead of them.",
		}),
		tool.New(tool.Def[questionInput]{
			Name: "ask_human", Run: askHuman,
			Description: "Ask the user to choose, when the answer changes what you do and you cannot find it out. " +
				"They may type an answer of their own instead.",
			Refine: func(schema *jsonschema.Schema) {
				options := schema.Properties["options"]
				options.Type, options.Types, options.MinItems, options.MaxItems = "array", nil, new(2), new(8)
			},
		}),
		tool.New(tool.Def[planInput]{
			Name: "present_plan", Run: planner.present,
			Description: "In plan mode only: show the user your finished plan. " +
				"If they accept it, plan mode ends and you carry it out; if not, you go on planning.",
		}),
	}
}

type approvalInput struct {
	Summary string `json:"summary" jsonschema:"What you mean to do, and what would follow from it."`
}

func requestApproval(ctx context.Context, call *tool.Call, in approvalInput) (tool.Result, error) {
	answer, err := call.Ask(ctx, ask.Question{Kind: ask.Confirm, Text: in.Summary})
	if answer.Agreed() {
		return report("The user said yes.", answer, err)
	}
	return report("The user said no.", answer, err)
}

type questionInput struct {
	Question string   `json:"question" jsonschema:"One clear question."`
	Options  []string `json:"options" jsonschema:"Two to eight short answers to choose from."`
	Multiple bool     `json:"multiple,omitempty" jsonschema:"Whether several may be chosen."`
}

func askHuman(ctx context.Context, call *tool.Call, in questionInput) (tool.Result, error) {
	answer, err := call.Ask(ctx, ask.Question{Kind: ask.Choose, Text: in.Question, Options: in.Options, Multiple: in.Multiple})
	switch {
	case !answer.Agreed():
		return report("The user declined to answer.", answer, err)
	case len(answer.Chosen) > 0:
		return report("The user chose: "+strings.Join(answer.Chosen, "; "), answer, err)
	}
	return report("The user chose none of the options.", answer, err)
}

type planInput struct {
	Plan string `json:"plan" jsonschema:"The whole plan, in Markdown."`
}

func (p Planner) present(ctx context.Context, call *tool.Call, in planInput) (tool.Result, error) {
	if !p.Planning() {
		return tool.Result{}, errors.New("the session is not in plan mode, so there is no plan to accept; go on with the work")
	}
	answer, err := call.Ask(ctx, ask.Question{Kind: ask.Confirm, Text: in.Plan})
	if err != nil || !answer.Agreed() {
		return report("The user did not accept the plan. You are still in plan mode.", answer, err)
	}
	return report("The user accepted the plan. Carry it out.", answer, p.Accept())
}

func report(gist string, answer ask.Answer, err error) (tool.Result, error) {
	if err != nil {
		return tool.Result{}, err
	}
	if answer.Text != "" {
		gist += "\nThey wrote: " + answer.Text
	}
	return tool.Result{Text: gist}, nil
}
