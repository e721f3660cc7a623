// Package ask defines a question to the person, and its answer.
package ask

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Kind says what sort of answer a question takes.
type Kind string

// The kinds of question.
const (
	Permission Kind = "permission" // the guard's: may this one call run?
	Confirm    Kind = "confirm"    // a tool's: yes or no
	Choose     Kind = "choose"     // a tool's: some of Options, or typed words
)

// Question is put to the person. A tool sets Kind, Text, Options and Multiple; dispatch sets the rest.
type Question struct {
	ID       string          `json:"id"`
	Kind     Kind            `json:"kind"`
	Run      string          `json:"run"`
	Call     string          `json:"call"`
	Agent    string          `json:"agent"`
	Tool     string          `json:"tool"`
	Input    json.RawMessage `json:"input"`
	Rule     string          `json:"rule,omitempty"`
	Text     string          `json:"text"`
	Diff     string          `json:"diff,omitempty"`
	Covers   string          `json:"covers,omitempty"`
	Options  []string        `json:"options,omitempty"`
	Multiple bool            `json:"multiple,omitempty"`
	Asked    time.Time       `json:"asked"`
	Deadline time.Time       `json:"deadline,omitzero"`
}

// NewID returns an id for a question.
func NewID() string {
	id := make([]byte, 5)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// Expired reports whether the question's deadline has passed.
func (q Question) Expired() bool { return !q.Deadline.IsZero() && !time.Now().Before(q.Deadline) }

// Silence returns why a question that expired counts as refused.
func (q Question) Silence() error {
	return fmt.Errorf("nobody answered within %v", q.Deadline.Sub(q.Asked))
}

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

// Reply is the gist of an answer. The zero value is no.
type Reply string

// The replies.
const (
	No            Reply = ""
	Yes           Reply = "yes"
	YesForSession Reply = "session"
	Stop          Reply = "stop"
	Later         Reply = "later"
)

// Answer is what the person said.
type Answer struct {
	Reply  Reply    `json:"reply" redact:"keep"`
	Text   string   `json:"text,omitempty"`
	Chosen []string `json:"chosen,omitempty"`
	By     string   `json:"by,omitempty"`
}

// Agreed reports whether the answer is a yes of either kind.
func (a Answer) Agreed() bool { return a.Reply == Yes || a.Reply == YesForSession }
