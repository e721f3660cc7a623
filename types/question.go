package types

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// An Approver puts a question to the user and returns their answer. It may be
// called for several questions at once. Its context ends when the question was
// answered elsewhere or timed out; an answer after that changes nothing.
// An error or a panic counts as no.
//
// A question that it leaves for Later comes to it again, with the same ID, each time that the
// run is continued before an answer is in the store.
type Approver func(ctx context.Context, question Question) (Answer, error)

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
	// Advice is for the agent's owner: why the agent file did not approve the call in advance, or the
	// line that would. Do not show it to a customer. It is often empty.
	Advice string `json:"advice,omitempty"`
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

// Expired reports whether the question's deadline has passed.
func (q Question) Expired() bool { return !q.Deadline.IsZero() && !time.Now().Before(q.Deadline) }

// Check returns an error for an answer that does not settle this question.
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

// Reply is the outcome of an answer. The zero value is No.
type Reply string

// The replies.
const (
	No            Reply = ""
	Yes           Reply = "yes"
	YesForSession Reply = "session" // and to what Question.Covers names, until the session closes
	Stop          Reply = "stop"    // no, and end the run
	Later         Reply = "later"   // keep the question in the store, and end the Send as Waiting
)

// Answer is what the user said.
type Answer struct {
	Reply Reply `json:"reply" redact:"keep"`
	// Text goes to the model: why not, or the user's own answer to a Choose.
	Text string `json:"text,omitempty"`
	// Chosen holds some of the question's Options.
	Chosen []string `json:"chosen,omitempty"`
	// By names who answered, for the audit log.
	By string `json:"by,omitempty"`
}

// Agreed reports whether the answer is Yes or YesForSession.
func (a Answer) Agreed() bool { return a.Reply == Yes || a.Reply == YesForSession }
