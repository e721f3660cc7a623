package corral

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/corral/corral/internal/tool/ask"
)

// An Approver puts a question to the person and returns their answer. It may be
// called for several questions at once. Its context ends when the question was
// answered elsewhere or timed out; an answer after that changes nothing.
// An error or a panic counts as no.
//
// A question that it leaves for Later comes to it again, with the same ID, each time that the
// run is continued before an answer is in the store.
type Approver func(ctx context.Context, question Question) (Answer, error)

// AnswerLater is the Approver that leaves every question for Runs.Answer.
func AnswerLater(context.Context, Question) (Answer, error) { return Answer{Reply: Later}, nil }

// QuestionKind says what sort of answer a question takes.
type QuestionKind string

// The kinds of question.
const (
	Permission QuestionKind = "permission" // the guard's: may this one call run?
	Confirm    QuestionKind = "confirm"    // a tool's: yes or no
	Choose     QuestionKind = "choose"     // a tool's: Yes with some of Options, or with typed words
)

// Question covers exactly one call, with its final input. It holds no known secret,
// but its text comes from models and tools: escape it before showing it.
type Question struct {
	ID    string          `json:"id"`
	Kind  QuestionKind    `json:"kind"`
	Run   string          `json:"run"`
	Call  string          `json:"call"`
	Agent string          `json:"agent"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	// Rule is the safeguard that asks, for a Permission.
	Rule string `json:"rule,omitempty"`
	// Text is the rule's reason, or the tool's question.
	Text string `json:"text"`
	// Diff is what the call would change, where the tool can tell.
	Diff string `json:"diff,omitempty"`
	// Covers says what YesForSession would approve. If it is empty, that reply is a plain Yes.
	Covers   string   `json:"covers,omitempty"`
	Options  []string `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`

	Asked time.Time `json:"asked"`
	// Deadline is when silence counts as no, or zero for never.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Reply is the gist of an answer. The zero value is No.
type Reply string

// The replies.
const (
	No            Reply = ""
	Yes           Reply = "yes"
	YesForSession Reply = "session" // and to what Question.Covers names, until the session closes
	Stop          Reply = "stop"    // no, and end the run
	Later         Reply = "later"   // keep the question in the store, and end the Send as Waiting
)

// Answer is what the person said.
type Answer struct {
	Reply Reply `json:"reply"`
	// Text goes to the model: why not, or the person's own answer to a Choose.
	Text string `json:"text,omitempty"`
	// Chosen holds some of the question's Options.
	Chosen []string `json:"chosen,omitempty"`
	// By names who answered, for the transcript.
	By string `json:"by,omitempty"`
}

func (a Approver) internal() func(context.Context, ask.Question) (ask.Answer, error) {
	if a == nil {
		return nil
	}
	return func(ctx context.Context, q ask.Question) (ask.Answer, error) {
		answer, err := a(ctx, publicQuestion(q))
		answer.By = cmp.Or(answer.By, "the host's approver")
		return answer.internal(), err
	}
}

func publicQuestion(q ask.Question) Question {
	return Question{
		ID: q.ID, Kind: QuestionKind(q.Kind), Run: q.Run, Call: q.Call, Agent: q.Agent, Tool: q.Tool, Input: bytes.Clone(q.Input),
		Rule: q.Rule, Text: q.Text, Diff: q.Diff, Covers: q.Covers, Options: slices.Clone(q.Options), Multiple: q.Multiple,
		Asked: q.Asked, Deadline: q.Deadline,
	}
}

func (a Answer) internal() ask.Answer {
	return ask.Answer{Reply: ask.Reply(a.Reply), Text: a.Text, Chosen: a.Chosen, By: a.By}
}
