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
	// QuestionKind says what kind of answer a question takes.
	QuestionKind = types.QuestionKind
	// Answer is the user's answer to a question.
	Answer = types.Answer
	// Reply is the decision in an answer, such as Yes or No.
	Reply = types.Reply
	// Call is a tool call.
	Call = types.Call
	// Hook inspects each tool call before the guard does. It can restrict a call, but cannot override the guard.
	Hook = types.Hook
	// HookResult is a hook's decision on a call, or a replacement for the call's input.
	HookResult = types.HookResult
	// Decision is Allow, Ask or Deny.
	Decision = types.Decision
	// Verdict is the guard's decision on a call, with the rule and the reason.
	Verdict = types.Verdict
	// EarlierResult is a tool result that Agent.Check assumes the run has seen.
	EarlierResult = types.EarlierResult
	// Reach lists what the agent or one subagent can access.
	Reach = types.Reach
	// Meter observes every request to the model, and may refuse the request.
	Meter = types.Meter
	// ModelRequest is one request to the model.
	ModelRequest = types.ModelRequest
	// ModelResult is the outcome of a request to the model.
	ModelResult = types.ModelResult
	// ModelError is an error response from the model's server. Test for a *ModelError with errors.As.
	ModelError = types.ModelError
	// Usage counts requests to the model and their tokens.
	Usage = types.Usage
	// Prompt is a message to the agent.
	Prompt = types.Prompt
	// Media is an image or a PDF.
	Media = types.Media
	// Status says how a run ended.
	Status = types.Status
	// Power is one permission that a project asks for. See ReviewTrust.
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

// The values of [Status]. Unless the status is Finished, an error follows the RunFinished event.
const (
	Finished    = types.Finished
	Failed      = types.Failed
	Limited     = types.Limited
	Stopped     = types.Stopped
	Interrupted = types.Interrupted
	Waiting     = types.Waiting
	Paused      = types.Paused
)

// AnswerLater is an [Approver] that answers every question with Later. Use it in a service where users answer
// asynchronously, through [Runs.Answer].
func AnswerLater(context.Context, Question) (Answer, error) { return Answer{Reply: Later}, nil }
