package ask

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"
)

func TestExactlyOneOfManyAnswersWins(t *testing.T) {
	for range 20 {
		inbox, question := InboxOf(t.TempDir()), Question{ID: NewID()}
		var group sync.WaitGroup
		accepted := make(chan string, 4)
		desk := Desk{Inbox: inbox, Approver: func(context.Context, Question) (Answer, error) { return Answer{By: "terminal"}, nil }}
		got, err := desk.Ask(t.Context(), question, func() error {
			for i := range cap(accepted) {
				group.Go(func() {
					if by := strconv.Itoa(i); inbox.Answer(question.ID, Answer{Reply: Yes, By: by}) == nil {
						accepted <- by
					}
				})
			}
			return nil
		})
		group.Wait()
		accepted <- "terminal"
		if winner := <-accepted; err != nil || got.By != winner || len(accepted) > 1 {
			t.Fatalf("got %+v, %v; %s was told that it had answered, and %d more", got, err, winner, len(accepted))
		}
	}
}

func TestAQuestionWaitsInTheInboxUntilItIsAnswered(t *testing.T) {
	inbox := InboxOf(t.TempDir())
	got, err := Desk{Inbox: inbox}.Ask(t.Context(), Question{ID: NewID(), Tool: "Write"}, func() error {
		waiting, err := inbox.List()
		if err != nil || len(waiting) != 1 || waiting[0].Tool != "Write" {
			t.Fatalf("got %+v, %v", waiting, err)
		}
		return inbox.Answer(waiting[0].ID, Answer{Reply: Yes, Text: "go on"})
	})
	if left, _ := os.ReadDir(string(inbox)); err != nil || !got.Agreed() || got.Text != "go on" || len(left) > 0 {
		t.Errorf("got %+v, %v, and %v is left", got, err, left)
	}
}

func TestSilenceIsNoAndALateYesIsRefused(t *testing.T) {
	inbox, question := InboxOf(t.TempDir()), Question{ID: NewID()}
	got, err := Desk{Inbox: inbox, Timeout: time.Millisecond}.Ask(t.Context(), question, func() error { return nil })
	if err == nil || got.Agreed() {
		t.Errorf("got %+v, %v", got, err)
	}
	if err := inbox.Answer(question.ID, Answer{Reply: Yes}); !errors.Is(err, ErrNotWaiting) {
		t.Errorf("a late yes gave %v", err)
	}
}

func TestAQuestionWhoseAskerDiedIsNotListed(t *testing.T) {
	inbox := InboxOf(t.TempDir())
	posted, err := inbox.post(Question{ID: NewID()})
	if err != nil {
		t.Fatal(err)
	}
	long := time.Now().Add(-time.Hour)
	if err := errors.Join(posted.lock.Close(), os.Chtimes(posted.dir, long, long)); err != nil {
		t.Fatal(err)
	}
	if waiting, err := inbox.List(); err != nil || len(waiting) > 0 || exists(filepath.Join(posted.dir, questionFile)) {
		t.Errorf("got %+v, %v", waiting, err)
	}
}
