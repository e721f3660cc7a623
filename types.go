package corral

import (
	"context"

	"github.com/corral/corral/types"
)

// The values that pass between a host and Corral. Package [types] documents their fields.
type (
	// Approver puts a question to the user and returns the answer.
	Approver = types.Approver
	// Question asks the user about one call.
	Question = types.Question
	// QuestionKind says what sort of answer a question takes.
	QuestionKind = types.QuestionKind
	// Answer is what the user said.
	Answer = types.Answer
	// Reply is the outcome of an answer.
	Reply = types.Reply
	// Call is a tool call.
	Call = types.Call
	// Hook sees each call before the guard does, and can only narrow what runs.
	Hook = types.Hook
	// HookResult is a hook's objection or rewrite.
	HookResult = types.HookResult
	// Decision is Allow, Ask or Deny.
	Decision = types.Decision
	// Verdict is what the guard says of a call.
	Verdict = types.Verdict
	// EarlierResult is a result that a check supposes.
	EarlierResult = types.EarlierResult
	// Reach is what the agent or one subagent can get at.
	Reach = types.Reach
	// Meter sees every request to the model, and may refuse it.
	Meter = types.Meter
	// ModelRequest is one request to the model.
	ModelRequest = types.ModelRequest
	// ModelResult is how a request went.
	ModelResult = types.ModelResult
	// ModelError is found by errors.As, as a pointer, when the model's server answered with an error.
	ModelError = types.ModelError
	// Usage counts requests to the model and their tokens.
	Usage = types.Usage
	// Prompt is a message to the agent.
	Prompt = types.Prompt
	// Media is an image or a PDF.
	Media = types.Media
	// Status says how a run ended.
	Status = types.Status
	// Power is one thing that a folder asks for.
	Power = types.Power
	// Diff is a set of changes to files.
	Diff = types.Diff
)

// The kinds of [Question].
const (
	Permission = types.Permission
	Confirm    = types.Confirm
	Choose     = types.Choose
)

// The values of [Reply].
const (
	No            = types.No
	Yes           = types.Yes
	YesForSession = types.YesForSession
	Stop          = types.Stop
	Later         = types.Later
)

// The values of [Decision], from the strictest.
const (
	Deny  = types.Deny
	Ask   = types.Ask
	Allow = types.Allow
)

// The values of [Status]. After any but Finished, the event is followed by an error.
const (
	Finished    = types.Finished
	Failed      = types.Failed
	Limited     = types.Limited
	Stopped     = types.Stopped
	Interrupted = types.Interrupted
	Waiting     = types.Waiting
	Paused      = types.Paused
)

// AnswerLater is the Approver that leaves every question for Runs.Answer.
func AnswerLater(context.Context, Question) (Answer, error) { return Answer{Reply: Later}, nil }
