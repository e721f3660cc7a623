package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/text/printable"
)

// reload reads the agent file and the project's files again, and goes on with the same run.
func (c *Chat) reload(ctx context.Context, in input) error {
	if in.words != "" {
		return errors.New("/reload takes no words, so nothing was reloaded")
	}
	agent, err := c.loadTrusted(ctx)
	if err != nil {
		return fmt.Errorf("nothing was reloaded: %w", err)
	}
	old := c.agent.Load()
	if agent.Name() != old.Name() {
		return errors.New("nothing was reloaded: runs are kept under the agent's name, which has changed; start a new chat")
	}
	options := c.Options
	options.Resume, options.Continue, options.Model = c.session().ID(), false, c.Model()
	if options.Mode != "" { // the flag must not take back a change that the user has made since
		options.Mode = c.session().Mode()
	}
	// A run has one session at a time, so the old session must end before the new one can start.
	closeErr := c.session().Close()
	notes := c.Warnings()
	session, err := agent.Start(ctx, options)
	if err != nil {
		err, agent = fmt.Errorf("nothing was reloaded: %w", err), old
		var fault error
		if session, fault = old.Start(context.WithoutCancel(ctx), options); fault != nil {
			return fmt.Errorf("%w; the conversation is kept, but cannot go on until you fix that and /reload again", err)
		}
	}
	c.agent.Store(agent)
	c.current.Store(session)
	for _, text := range notes {
		in.out.Tell(printable.Line(text))
	}
	if err = errors.Join(err, closeErr, c.showWarnings(in.out)); err == nil {
		in.out.Tell("Reloaded the agent file and the project's instructions. The conversation goes on.")
	}
	return err
}

// loadTrusted asks about all that waits for trust, and loads the agent. After a no, loading
// fails, or the session says what stays off. One yes can bring up another question.
func (c *Chat) loadTrusted(ctx context.Context) (*corral.Agent, error) {
	for c.Ask != nil {
		review, err := c.ReviewTrust()
		if err != nil || !review.Pending() { // loading reports a fault, if it matters
			break
		}
		answer, err := c.Ask(ctx, corral.Question{Kind: corral.Confirm, Agent: "Corral", Tool: "/reload", Input: []byte("{}"), Text: TrustInWords(review)})
		if err != nil {
			return nil, err
		}
		if !answer.Agreed() {
			break
		}
		if err := review.Accept(); err != nil {
			return nil, err
		}
	}
	return c.Load()
}

// TrustInWords asks for what a folder wants beyond what the user has accepted.
func TrustInWords(review *corral.Trust) string {
	lines := []string{printable.Line(review.Project) + " asks to:"}
	for _, permission := range review.Powers {
		switch {
		case permission.Accepted:
		case permission.Was != "":
			lines = append(lines, "CHANGED  "+permission.Text, "    was  "+permission.Was)
		default:
			lines = append(lines, "NEW  "+permission.Text)
		}
	}
	return strings.Join(append(lines, "Trust this folder with all of that?"), "\n")
}
