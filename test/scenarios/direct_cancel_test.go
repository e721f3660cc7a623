package scenarios

import (
	"context"
	"fmt"
	"testing"

	"github.com/corral/corral"
)

func TestACancellationStopsASessionWithNoModelUntilTheUserTypes(t *testing.T) {
	s, sent := mailStage(t)
	answer := corral.Answer{Reply: corral.Later}
	whileAsked := func(corral.Question) {}
	s.session.Inbox = true
	s.session.Approver = func(_ context.Context, question corral.Question) (corral.Answer, error) {
		whileAsked(question)
		return answer, nil
	}
	session, runs := s.direct()
	cancel := func() { s.must(runs.Cancel(t.Context(), session.ID())) }
	mail := func(what string, want error) {
		t.Helper()
		_, err := session.Call(t.Context(), mailToAnn)
		failsWith(t, what, err, want)
	}

	mail("the first call", corral.ErrWaiting)
	cancel()
	answer = yes
	mail("the call that waited", corral.ErrStopped)
	mail("a later call", corral.ErrStopped)
	questions, err := runs.Questions(t.Context(), "")
	same(t, "questions", fmt.Sprint(len(questions), err), "0 <nil>")

	s.must(session.Typed("Try again."))
	whileAsked = func(corral.Question) { cancel() }
	mail("a call that was cancelled during its question", corral.ErrStopped)
	same(t, "mails", len(*sent), 0)

	cancel() // it comes before the prompt, so it does not stop the prompt's calls
	s.must(session.Typed("Now send it."))
	whileAsked = func(corral.Question) {}
	mail("a call after a new prompt", nil)
	same(t, "mails", len(*sent), 1)

	cancel()
	s.must(session.Close())
	info, err := runs.Info(t.Context(), session.ID())
	same(t, "the end", fmt.Sprint(info.Status, " ", err), "stopped <nil>")
}
