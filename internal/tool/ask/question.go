// Package ask has what tools and dispatch need to put a question to the user.
package ask

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"

	"github.com/corral/corral/types"
)

type (
	// Question is put to the user. A tool sets Kind, Text, Options and Multiple; dispatch sets the rest.
	Question = types.Question
	// Answer is what the user said.
	Answer = types.Answer
	// Reply is the outcome of an answer.
	Reply = types.Reply
)

// The kinds of question, and the replies.
const (
	Permission = types.Permission
	Confirm    = types.Confirm
	Choose     = types.Choose

	No            = types.No
	Yes           = types.Yes
	YesForSession = types.YesForSession
	Stop          = types.Stop
	Later         = types.Later
)

// NewID returns an id for a question.
func NewID() string {
	id := make([]byte, 5)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// Silence returns why a question that expired counts as refused.
func Silence(q Question) error {
	return fmt.Errorf("nobody answered within %v", q.Deadline.Sub(q.Asked))
}
