package dispatch

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/runstore"
)

var errDown = errors.New("the store is down")

// brittle is a store that fails at the operations whose description holds a word.
type brittle struct {
	runstore.Store
	failsAt string
}

func (b *brittle) try(operation string) error {
	if b.failsAt != "" && strings.Contains(operation, b.failsAt) {
		return errDown
	}
	return nil
}

type brittleWriter struct {
	runstore.Writer
	store *brittle
}

func (b *brittle) Create(ctx context.Context, run runstore.Run, first runstore.Change) (runstore.Writer, error) {
	writer, err := b.Store.Create(ctx, run, first)
	return brittleWriter{writer, b}, err
}

func (w brittleWriter) Append(ctx context.Context, change runstore.Change) error {
	if err := w.store.try(string(change.Transcript)); err != nil {
		return err
	}
	return w.Writer.Append(ctx, change)
}

func (b *brittle) Answer(ctx context.Context, run runstore.Run, question string, answer []byte) error {
	return errors.Join(b.try("storing an answer"), b.Store.Answer(ctx, run, question, answer))
}

func (b *brittle) AnswerTo(ctx context.Context, run runstore.Run, question string) ([]byte, error) {
	answer, err := b.Store.AnswerTo(ctx, run, question)
	return answer, errors.Join(b.try("reading an answer"), err)
}

func (b *brittle) Questions(ctx context.Context, run runstore.Run) ([]runstore.Item, error) {
	items, err := b.Store.Questions(ctx, run)
	return items, errors.Join(b.try("listing"), err)
}

// path is a dispatcher with one tool, pay, about which the user gives one reply.
type path struct {
	*Dispatcher
	store    *brittle
	ctx      context.Context
	caller   Caller
	payments int
}

func newPath(t *testing.T, reply ask.Reply) *path {
	mask, _ := redact.New(nil)
	p := &path{store: &brittle{Store: runfiles.Store{Home: t.TempDir()}}}
	run, err := runlog.Store{Agent: "till", Backend: p.store, Key: make([]byte, 32)}.Create(runlog.Header{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { run.Close() })
	policy := &guard.Policy{Secrets: mask, Ask: guard.Names{"pay"}, Limits: guard.Limits{Tokens: -1}}
	journal := &Journal{Log: run, Mask: mask}
	p.Dispatcher = &Dispatcher{Policy: policy, Journal: journal, Meter: NewMeter(policy, journal)}
	p.Asker = &Asker{Journal: journal, Meter: p.Meter}
	p.Asker.Desk = desk.Desk{Inbox: true, Approver: func(context.Context, ask.Question) (ask.Answer, error) { return ask.Answer{Reply: reply}, nil }}
	pay, err := tool.Build(tool.Def[struct{}]{Name: "pay", Run: func(context.Context, *tool.Call, struct{}) (tool.Result, error) {
		p.payments++
		return tool.Result{}, nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	p.caller.Tools = []*tool.Tool{pay}
	p.ctx, _ = journal.Begin(t.Context())
	return p
}

func (p *path) newCall() *call {
	return p.prepare(p.ctx, p.caller, convo.Block{Kind: convo.Call, ID: "1", Name: "pay"})
}

func TestAnAnswerThatIsNotOnRecordCountsForNothing(t *testing.T) {
	for failsAt, reply := range map[string]ask.Reply{
		`"asked"`: ask.Yes, `"answered"`: ask.Yes, "storing an answer": ask.Yes, `"deferred"`: ask.Later, "reading an answer": ask.Later,
	} {
		p := newPath(t, reply)
		p.store.failsAt = failsAt
		c := p.newCall()
		answer, err := p.Asker.ask(p.ctx, c, ask.Question{Kind: ask.Confirm})
		if answer.Agreed() || !errors.Is(context.Cause(p.ctx), ErrUnrecorded) || (!errors.Is(err, errDown) && failsAt != "reading an answer") {
			t.Errorf("with a fault at %s: got %+v, %v; the run ended with %v", failsAt, answer, err, context.Cause(p.ctx))
		}
	}
}

func TestAVerdictThatIsNotOnRecordIsADenial(t *testing.T) {
	p := newPath(t, ask.Yes)
	p.store.failsAt = `"decided"`
	results, _ := p.Run(p.ctx, p.caller, []convo.Block{{Kind: convo.Call, ID: "1", Name: "pay"}})
	if text := results[0].Content[0].Text; p.payments > 0 || !strings.Contains(text, "the record rule") {
		t.Errorf("%d payments, and the result %q", p.payments, text)
	}
}

func TestQuestionsThatCannotBeListedAreNotTakenForWithdrawn(t *testing.T) {
	p := newPath(t, ask.Later)
	p.store.failsAt = "listing"
	if err := p.Asker.WithdrawAll(); !errors.Is(err, errDown) {
		t.Errorf("got %v", err)
	}
}

func TestAQuestionIsRecordedWithTheTimeThatItsDeadlineCountsFrom(t *testing.T) {
	p, q := newPath(t, ask.No), &asked{Entry: runlog.Entry{Question: "a1", Time: runlog.Now().Add(-time.Hour)}}
	var shown Event
	p.Journal.Listen(func(event Event) { shown = event })
	if _, err := p.Asker.put(p.ctx, p.newCall(), q, q.question()); err != nil || !shown.Time.Equal(q.Time) {
		t.Errorf("got %v, %v", shown.Time, err)
	}
}

func TestAResultThatCannotBeMaskedIsWithheld(t *testing.T) {
	p := newPath(t, ask.Yes)
	c := p.newCall()
	p.Policy.Secrets = nil
	if block := p.finish(c, tool.Result{Text: secret}, nil); !block.IsError || !strings.Contains(block.Content[0].Text, "withheld") {
		t.Errorf("got %+v", block)
	}
}

func TestAnImageAloneIsNotCalledEmpty(t *testing.T) {
	p := newPath(t, ask.Yes)
	block := p.finish(p.newCall(), tool.Result{Media: []tool.Media{{Type: "image/png", Data: []byte("pixels")}}}, nil)
	if len(block.Content) != 2 || block.Content[0].Text != "[image/png]" {
		t.Errorf("got %+v", block)
	}
}

func TestWhatTheTranscriptSaysOfACallsQuestions(t *testing.T) {
	put := runlog.Entry{Kind: runlog.Asked, Question: "a"}
	answered := func(reply, reason string) runlog.Entry {
		return runlog.Entry{Kind: runlog.Answered, Question: "a", Reply: reply, Reason: reason}
	}
	interrupted, allowed := answered("no", "ended"), runlog.Entry{Kind: runlog.Decided, Decision: "allow"}
	interrupted.Cause = runlog.RunEnded
	for name, c := range map[string]struct {
		entries []runlog.Entry
		waiting bool
		outcome string
	}{
		"interrupted":              {[]runlog.Entry{put, interrupted, interrupted}, true, ""},
		"refused":                  {[]runlog.Entry{put, answered("no", "")}, false, "reply "},
		"timed out":                {[]runlog.Entry{put, answered("no", "nobody answered")}, false, "nobody answered"},
		"allowed since":            {[]runlog.Entry{put, allowed}, false, ""},
		"gone on with no answer":   {[]runlog.Entry{put, {Kind: runlog.Returned}}, false, ""},
		"left while another ended": {[]runlog.Entry{{Kind: runlog.Asked, Question: "b"}, put, answered("yes", ""), {Kind: runlog.Deferred, Question: "b"}}, true, "reply yes"},
	} {
		var q questions
		q.recall(c.entries)
		var outcome string
		for _, a := range q.all {
			if a.outcome != nil && a.outcome.Err != nil {
				outcome = a.outcome.Err.Error()
			} else if a.outcome != nil {
				outcome = "reply " + string(a.outcome.Answer.Reply)
			}
		}
		if waiting := WasWaiting(c.entries); waiting != c.waiting || outcome != c.outcome {
			t.Errorf("%s: waiting is %v, and the outcome %q", name, waiting, outcome)
		}
	}
}
