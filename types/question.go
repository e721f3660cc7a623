package types

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An Approver shows a question to the user and returns the user's answer. Set one in SessionOptions so that calls
// can be approved. It may be called for several questions at once. Its context ends when the question is answered
// elsewhere or times out, and an answer after that is ignored. An error or a panic counts as No.
//
// If the approver answers Later, it is called again with the same question ID each time the run is continued, until
// an answer is in the store.
type Approver func(ctx context.Context, question Question) (Answer, error)

// QuestionKind says what kind of answer a question takes.
type QuestionKind string

// The kinds of question.
const (
	Permission QuestionKind = "permission" // from the guard: may this one call run?
	Confirm    QuestionKind = "confirm"    // from a tool: yes or no
	Choose     QuestionKind = "choose"     // from a tool: answer Yes with some of Options, or with typed text
)

// Question asks the user about exactly one tool call, with the call's final input. Known secrets are masked, but
// the text comes from models and tools, so escape it before you show it.
type Question struct {
	ID    string          `json:"id"`
	Kind  QuestionKind    `json:"kind"`
	Run   string          `json:"run"`
	Call  string          `json:"call"`
	Agent string          `json:"agent"`
	Tool  string          `json:"tool"`
	Input json.RawMessage `json:"input"`
	// Action and Target are set if the question is about something that the call does while it runs, and not about
	// the call itself. Action is "host", "request", "push" or "landing", and Target names the host, the request, the
	// repository and its refs, or the files.
	Action string `json:"action,omitempty"`
	Target string `json:"target,omitempty"`
	// Rule names the guard's rule that requires approval. It is set for a Permission question.
	Rule string `json:"rule,omitempty"`
	// Text is the rule's reason, or the tool's question.
	Text string `json:"text"`
	// Advice is for the agent's owner. It says why the agent file did not approve the call in advance, or which
	// line would approve it. Do not show it to a customer. It is often empty.
	Advice string `json:"advice,omitempty"`
	// Diff shows what the call would change, if the tool can tell in advance.
	Diff string `json:"diff,omitempty"`
	// Covers says what YesForSession would approve. If Covers is empty, YesForSession is the same as Yes.
	Covers   string   `json:"covers,omitempty"`
	Options  []string `json:"options,omitempty"`
	Multiple bool     `json:"multiple,omitempty"`

	Asked time.Time `json:"asked"`
	// Deadline is when an unanswered question counts as refused. Zero means never.
	Deadline time.Time `json:"deadline,omitzero"`
}

// Expired reports whether the question's deadline has passed.
func (q Question) Expired() bool { return !q.Deadline.IsZero() && !time.Now().Before(q.Deadline) }

// Check returns an error if answer is not a valid final answer to this question. Use it to validate input from a
// form.
func (q Question) Check(answer Answer) error {
	if !slices.Contains([]Reply{No, Yes, YesForSession, Stop}, answer.Reply) {
		return fmt.Errorf("%.40q is not a reply that settles a question; use Yes, YesForSession, No or Stop", answer.Reply)
	}
	for _, choice := range answer.Chosen {
		if !slices.Contains(q.Options, choice) {
			return fmt.Errorf("%.80q is not one of the question's options", choice)
		}
	}
	if len(answer.Chosen) > 1 && !q.Multiple {
		return errors.New("this question takes one option")
	}
	return nil
}

// Reply is the decision in an [Answer]. The zero value is No.
type Reply string

// The replies.
const (
	No            Reply = ""
	Yes           Reply = "yes"
	YesForSession Reply = "session" // yes, and also approve what Question.Covers names until the session closes
	Stop          Reply = "stop"    // no, and end the run
	Later         Reply = "later"   // keep the question in the store, and end the Send as Waiting
)

// Answer is the user's answer to a [Question].
type Answer struct {
	Reply Reply `json:"reply" redact:"keep"`
	// Text is passed to the model. It holds the reason for a refusal, or the user's own answer to a Choose
	// question.
	Text string `json:"text,omitempty"`
	// Chosen holds the options that the user selected from the question's Options.
	Chosen []string `json:"chosen,omitempty"`
	// By names who answered, for the audit log.
	By string `json:"by,omitempty"`
}

// Agreed reports whether the answer is Yes or YesForSession.
func (a Answer) Agreed() bool { return a.Reply == Yes || a.Reply == YesForSession }
