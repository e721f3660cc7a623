package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// pay dispatches one call, and returns the text that the model gets. The error says that the call is left open.
func (p *path) pay() (string, error) {
	results, err := p.Run(p.ctx, p.caller, []convo.Block{{Kind: convo.Call, ID: "1", Name: "pay"}})
	if err != nil {
		return "", err
	}
	return results[0].Content[0].Text, nil
}

// auditLog collects the entries that are written from now on.
func (p *path) auditLog() *[]runlog.Entry {
	var entries []runlog.Entry
	p.Journal.Written = func(event Event) { entries = append(entries, event.Entry) }
	return &entries
}

func ofKind(entries *[]runlog.Entry, kind runlog.Kind) []runlog.Entry {
	return slices.DeleteFunc(slices.Clone(*entries), func(entry runlog.Entry) bool { return entry.Kind != kind })
}

func (p *path) resumes(entries ...runlog.Entry) {
	p.caller.Earlier = map[string][]runlog.Entry{"1": entries}
}

func allowedWith(input string) runlog.Entry {
	return runlog.Entry{Kind: runlog.Decided, Decision: string(guard.Allow), Input: json.RawMessage(input)}
}

func TestACallThatHasStartedIsNeverRecordedAsDenied(t *testing.T) {
	p := newPath(t, ask.No)
	entries := p.auditLog()
	p.resumes(allowedWith(`{"other":1}`))
	text, err := p.pay()
	if err != nil || p.payments > 0 || !strings.Contains(text, "unknown") || len(ofKind(entries, runlog.Decided)) > 0 {
		t.Errorf("got %q, %v, %d payments and the entries %+v", text, err, p.payments, *entries)
	}
	if asked := ofKind(entries, runlog.Asked); len(asked) != 1 || !strings.Contains(asked[0].Reason, "started") {
		t.Errorf("the user is not told that the call had started: %+v", asked)
	}
}

func TestACallThatHasStartedStaysOpenIfItsVerdictCannotBeRecorded(t *testing.T) {
	p := newPath(t, ask.Yes)
	p.resumes(allowedWith(`{}`))
	p.store.failsAt = `"decided"`
	if _, err := p.pay(); !errors.Is(err, ErrUnrecorded) || p.payments > 0 {
		t.Errorf("got %v, and %d payments", err, p.payments)
	}
}

func TestAResumedCallStaysOpenIfTheRunEndsFirst(t *testing.T) {
	p := newPath(t, ask.Yes)
	p.resumes()
	p.Journal.Halt(errDown)
	if text, err := p.pay(); !errors.Is(err, errDown) {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestATemporaryFailureIsRecordedAsOne(t *testing.T) {
	p := newPath(t, ask.Yes)
	entries := p.auditLog()
	p.finish(p.newCall(), tool.Result{}, ErrTemporary)
	if got := ofKind(entries, runlog.Returned); len(got) != 1 || got[0].Cause != runlog.Temporary {
		t.Errorf("got %+v", got)
	}
}

func TestAQuestionThatWasLeftForLaterKeepsWaitingWithNobodyToAsk(t *testing.T) {
	p := newPath(t, ask.Later)
	entries := p.auditLog()
	for attempt := range 2 {
		if text, err := p.pay(); !errors.Is(err, ErrWaiting) {
			t.Fatalf("attempt %d: got %q, %v", attempt, text, err)
		}
		p.resumes(*entries...)
		p.Asker.Desk = desk.Desk{}
	}
}

func TestAStoredQuestionThatNobodyCanAnswerIsWithdrawn(t *testing.T) {
	p := newPath(t, ask.Later)
	entries := p.auditLog()
	_, _ = p.pay() // it is left open
	p.resumes(ofKind(entries, runlog.Asked)...)
	p.Asker.Desk = desk.Desk{}
	_, err := p.pay()
	if got := ofKind(entries, runlog.Answered); err != nil || len(got) != 1 || got[0].Cause != runlog.Withdrawn {
		t.Errorf("got %v, and the answers %+v", err, got)
	}
}

func TestAQuestionThatWaitsIsWithdrawnWhenItsToolGoesOnWithoutIt(t *testing.T) {
	p := newPath(t, ask.Later)
	entries, c := p.auditLog(), p.newCall()
	if _, err := p.Asker.ask(p.ctx, c, ask.Question{Kind: ask.Confirm}); !errors.Is(err, ErrWaiting) {
		t.Fatalf("got %v", err)
	}
	p.finish(c, tool.Result{}, nil)
	if got := ofKind(entries, runlog.Answered); len(got) != 1 || got[0].Cause != runlog.Withdrawn {
		t.Errorf("got %+v", got)
	}
}

func TestAStoredQuestionExpires(t *testing.T) {
	p := newPath(t, ask.Later)
	p.Asker.Desk.Timeout = time.Hour
	entries := p.auditLog()
	_, _ = p.pay() // it is left open
	stored := ofKind(entries, runlog.Asked)[0]
	if stored.Deadline.Sub(stored.Time) != time.Hour {
		t.Fatalf("asked at %v, with the deadline %v", stored.Time, stored.Deadline)
	}
	stored.Deadline = stored.Time.Add(-time.Hour)
	p.resumes(stored)
	p.Policy.Ask = nil // silence is a refusal, even if the guard would no longer ask
	_, err := p.pay()
	if got := ofKind(entries, runlog.Answered); err != nil || p.payments > 0 || len(got) != 1 || got[0].Reason == "" {
		t.Errorf("got %v, %d payments and the answers %+v", err, p.payments, got)
	}
}

func TestAQuestionInTheMiddleOfACallCannotBeLeftForLater(t *testing.T) {
	p := newPath(t, ask.Later)
	c := &call{id: "1", running: true}
	if _, err := p.Asker.ask(p.ctx, c, ask.Question{Kind: ask.Confirm}); !errors.Is(err, errCannotWait) || c.leftOpen() != nil {
		t.Errorf("got %v, and the call is left open for %v", err, c.leftOpen())
	}
}

func TestAPauseLeavesACallOpenAtItsQuestion(t *testing.T) {
	p := newPath(t, ask.Yes)
	entries := p.auditLog()
	p.Asker.Desk.Approver = func(ctx context.Context, _ ask.Question) (ask.Answer, error) {
		p.Journal.Pause()
		select {
		case <-ctx.Done():
			return ask.Answer{}, ctx.Err()
		case <-time.After(time.Minute):
			return ask.Answer{Reply: ask.Yes}, nil
		}
	}
	if text, err := p.pay(); !errors.Is(err, ErrPaused) || len(ofKind(entries, runlog.Answered)) > 0 {
		t.Errorf("got %q, %v and the entries %+v", text, err, *entries)
	}
}

func TestOnlyTheWordsOfAYesCountAsTyped(t *testing.T) {
	for reply, want := range map[ask.Reply]bool{ask.Yes: true, ask.No: false} {
		p := newPath(t, reply)
		_, err := p.Asker.applyAnswer(&desk.Outcome{Answer: ask.Answer{Reply: reply, Text: "account-42"}})
		if remembered := !reflect.ValueOf(&p.Meter.state).Elem().IsZero(); err != nil || remembered != want {
			t.Errorf("%q: got %v, and the state %+v", reply, err, p.Meter.state)
		}
	}
}
