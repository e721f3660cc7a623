// Package ask puts questions to the person and takes the first answer.
package ask

import "encoding/json"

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
}

// Reply is the gist of an answer. The zero value is no.
type Reply string

// The replies.
const (
	No            Reply = ""
	Yes           Reply = "yes"
	YesForSession Reply = "session"
	Stop          Reply = "stop"
)

// Answer is what the person said.
type Answer struct {
	Reply  Reply    `json:"reply"`
	Text   string   `json:"text,omitempty"`
	Chosen []string `json:"chosen,omitempty"`
	By     string   `json:"by,omitempty"`
}

// Agreed reports whether the answer is a yes of either kind.
func (a Answer) Agreed() bool { return a.Reply == Yes || a.Reply == YesForSession }
