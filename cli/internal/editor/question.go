package editor

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"

	acp "github.com/coder/acp-go-sdk"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

// noTyping goes to the model, since a permission request can only be answered with one of its options.
const noTyping = "The editor cannot take a typed answer here. Ask in your reply instead."

// choice is a button of a permission request.
type choice struct {
	name   string
	kind   acp.PermissionOptionKind
	answer corral.Answer
}

func yesChoice() choice {
	return choice{"Yes", acp.PermissionOptionKindAllowOnce, corral.Answer{Reply: corral.Yes}}
}

func noChoice() choice { return choice{"No", acp.PermissionOptionKindRejectOnce, corral.Answer{}} }

func choicesFor(q corral.Question) (choices []choice) {
	if q.Kind == corral.Choose {
		for _, option := range q.Options {
			choices = append(choices, choice{printable.Line(option), acp.PermissionOptionKindAllowOnce, corral.Answer{Reply: corral.Yes, Chosen: []string{option}}})
		}
		return append(choices, choice{"Answer in a message", acp.PermissionOptionKindRejectOnce, corral.Answer{Text: noTyping}})
	}
	choices = append(choices, yesChoice())
	if q.Covers != "" {
		choices = append(choices, choice{"Always in this session: " + printable.Line(q.Covers), acp.PermissionOptionKindAllowAlways, corral.Answer{Reply: corral.YesForSession}})
	}
	return append(choices, noChoice())
}

// approve is the session's Approver. The request shows all that an answer would cover, as the terminal does.
func (s *session) approve(ctx context.Context, q corral.Question) (corral.Answer, error) {
	c := s.announce(callKey{q.Agent, q.Call}, q.Tool, q.Input)
	content := slices.Concat(verbatim(tui.QuestionInWords(q)), diffContent(s.folder.Project, q.Diff))
	answer, err := s.ask(ctx, acp.ToolCallUpdate{ToolCallId: c.id, Title: acp.PatchSet(c.title), Kind: acp.PatchSet(kindOf(q.Tool)), Content: acp.PatchSet(content)}, choicesFor(q))
	answer.By = tui.UserName() + ", in the editor"
	return answer, err
}

// confirm asks a question of Corral's own. The protocol has questions only about calls, so it is shown as one.
func (s *session) confirm(ctx context.Context, title, text string) (bool, error) {
	id := acp.ToolCallId(rand.Text())
	s.update(acp.StartToolCall(id, title, acp.WithStartKind(acp.ToolKindOther), acp.WithStartStatus(acp.ToolCallStatusPending)))
	answer, err := s.ask(ctx, acp.ToolCallUpdate{ToolCallId: id, Title: acp.PatchSet(title), Content: acp.PatchSet(verbatim(text))}, []choice{yesChoice(), noChoice()})
	status := acp.ToolCallStatusFailed
	if answer.Agreed() {
		status = acp.ToolCallStatusCompleted
	}
	s.update(acp.UpdateToolCall(id, acp.WithUpdateStatus(status)))
	if answer.Reply == corral.Stop {
		return false, corral.ErrStopped
	}
	return answer.Agreed(), err
}

// ask returns the answer of the button that the user pressed. Any reply that names no button is a no.
func (s *session) ask(ctx context.Context, about acp.ToolCallUpdate, choices []choice) (corral.Answer, error) {
	request := acp.RequestPermissionRequest{SessionId: s.id, ToolCall: about}
	for i, c := range choices {
		request.Options = append(request.Options, acp.PermissionOption{OptionId: acp.PermissionOptionId(strconv.Itoa(i)), Name: c.name, Kind: c.kind})
	}
	response, err := s.editor.RequestPermission(ctx, request)
	switch {
	case ctx.Err() != nil:
		return corral.Answer{}, ctx.Err()
	case err != nil:
		return corral.Answer{}, err
	case response.Outcome.Cancelled != nil:
		return corral.Answer{Reply: corral.Stop}, nil
	}
	for i, option := range request.Options {
		if selected := response.Outcome.Selected; selected != nil && selected.Outcome == "selected" && selected.OptionId == option.OptionId {
			return choices[i].answer, nil
		}
	}
	return corral.Answer{}, nil
}
