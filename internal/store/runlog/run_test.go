package runlog

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
)

const (
	project = "/projects/school"

	transcriptFile   = "transcript.jsonl"
	conversationFile = "conversation.jsonl"
	headFile         = "head.json"
	lockFile         = "lock"
	ignoreFile       = ".gitignore"
	byteOrderMark    = "\ufeff"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t testing.TB) Store { return Store{Home: t.TempDir(), Agent: "tutor"} }

func start(t testing.TB, s Store) *Run {
	t.Helper()
	run, err := s.Create(Header{Project: project, Model: "model", Engine: "api"})
	must(t, err)
	t.Cleanup(func() { must(t, run.Close()) })
	return run
}

func resume(t testing.TB, s Store, id string) *Past {
	t.Helper()
	run, past, err := s.Resume(id, Header{Project: project})
	must(t, err)
	must(t, run.Close())
	return past
}

func calls(ids ...string) *convo.Message {
	message := &convo.Message{Role: convo.Assistant, Blocks: []convo.Block{{Kind: convo.Thinking, Text: "<hm>", Signature: "c2ln"}}}
	for _, id := range ids {
		message.Blocks = append(message.Blocks, convo.Block{Kind: convo.Call, ID: id, Name: "Read", Input: json.RawMessage(`{"z":"<&>","a":1.50}`)})
	}
	return message
}

func result(id string) *convo.Message {
	return &convo.Message{Role: convo.User, Blocks: []convo.Block{convo.TextResult(id, "text", false)}}
}

func TestResumeGivesBackTheMainThread(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	prefix := &convo.Prefix{System: "help", Tools: []convo.Tool{{Name: "Read", Schema: json.RawMessage(`{}`)}}}
	messages := []*convo.Message{convo.Say(convo.User, "hello"), calls("a"), result("a"), calls("a", "b", "c"), result("c")}
	must(t, run.Append(Line{Prefix: prefix, Message: messages[0], Facts: &Facts{fact.Fact{Mode: "plan", Links: []string{"link"}, Words: []string{"one"}}, Briefing{Told: "plan"}}}))
	must(t, run.Append(Line{Message: messages[1]}))
	must(t, run.Record(Entry{Kind: Returned, Agent: "tutor", Call: "a", Text: "an earlier call with this id"}))
	must(t, run.Append(Line{Message: messages[2]}))
	must(t, run.Append(Line{Message: messages[3], Facts: &Facts{Fact: fact.Fact{Mode: "guided", Words: []string{"two"}}}}))
	must(t, run.Record(Entry{Kind: Decided, Agent: "tutor", Call: "a", Decision: "allow"}))
	must(t, run.Append(Line{Thread: "a", Restart: true, Message: calls("b"), Facts: &Facts{Fact: fact.Fact{Words: []string{"a task"}}}}))
	must(t, run.Record(Entry{Kind: Decided, Agent: "builder", Call: "b", Decision: "allow"}))
	must(t, run.Record(Entry{Kind: Exposed, Reason: "a page"}))
	must(t, run.Append(Line{Message: messages[4]}))
	must(t, run.Write(Step{Durable: true}))
	must(t, run.Close())

	past := resume(t, s, run.ID)
	if !reflect.DeepEqual(past.Prefix, prefix) || !reflect.DeepEqual(past.Messages, messages) {
		t.Errorf("got %+v and %+v", past.Prefix, past.Messages)
	}
	want := []fact.Fact{{Mode: "plan", Links: []string{"link"}, Words: []string{"one"}}, {Mode: "guided", Words: []string{"two"}}, {Exposure: "a page"}}
	if !reflect.DeepEqual(past.Facts, want) || past.Briefing.Told != "plan" {
		t.Errorf("facts = %+v, want %+v", past.Facts, want)
	}
	if a, b := past.Open["a"], past.Open["b"]; len(past.Open) != 2 || len(a) != 1 || a[0].Kind != Decided || len(b) != 0 {
		t.Errorf("open = %+v", past.Open)
	}
}

func TestRestartAndDropThinking(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	summary := convo.Say(convo.User, "summary")
	for _, line := range []Line{
		{Message: convo.Say(convo.User, "forgotten")},
		{Restart: true, Message: summary},
		{Message: calls("a")},
		{DropThinking: true, Message: result("a")},
	} {
		must(t, run.Append(line))
	}
	must(t, run.Close())
	past := resume(t, s, run.ID)
	want := convo.WithoutThinking([]*convo.Message{summary, calls("a"), result("a")})
	if !reflect.DeepEqual(past.Messages, want) || len(past.Open) != 0 {
		t.Errorf("got %+v, open %v", past.Messages, past.Open)
	}
}

func TestConcurrentWritesKeepTheChain(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 20 {
				if err := errors.Join(run.Record(Entry{Kind: Said}), run.Append(Line{Message: result("a")})); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got := s.Verify(run.ID); got.Status != Running || got.Lines != 161 {
		t.Errorf("got %+v", got)
	}
}

func TestOddInputIsRecordedAndReadBack(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	deep := strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth)
	for _, input := range []string{`{"cut`, deep, "{\n\"a\": \"\xff\u2028\"\n}"} {
		must(t, run.Record(Entry{Kind: Decided, Input: json.RawMessage(input), Text: "\x00\n\xff"}))
	}
	message := &convo.Message{Role: convo.Assistant, Blocks: []convo.Block{{Kind: convo.Call, Input: json.RawMessage(deep)}}}
	wantError(t, run.Append(Line{Message: message}), "nested")
	must(t, run.Close())
	resume(t, s, run.ID)
	if got := s.Verify(run.ID); got.Calls != 3 || got.Damage != nil {
		t.Errorf("got %+v", got)
	}
}

func TestWritesFailOnceTheRunIsClosedOrGone(t *testing.T) {
	s := newStore(t)
	closed, gone := start(t, s), start(t, s)
	must(t, closed.Close())
	must(t, os.Remove(filepath.Join(gone.Dir, transcriptFile)))
	for _, run := range []*Run{closed, gone} {
		wantError(t, run.Record(Entry{Kind: Decided}), run.ID)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func BenchmarkCreate(b *testing.B) {
	s := newStore(b)
	for b.Loop() {
		run, err := s.Create(Header{Project: project})
		must(b, err)
		must(b, run.Close())
	}
}

// BenchmarkCall writes all that one tool call adds to a run.
func BenchmarkCall(b *testing.B) {
	run := start(b, newStore(b))
	for b.Loop() {
		must(b, errors.Join(
			run.Append(Line{Message: calls("a")}),
			run.Record(Entry{Kind: Decided, Call: "a", Tool: "Read", Input: json.RawMessage(`{"file_path":"a"}`)}),
			run.Record(Entry{Kind: Returned, Call: "a", Text: "text"}),
			run.Append(Line{Message: result("a")}),
		))
	}
}

func TestUsageCountsUpToAKill(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	for turn := range int64(2) {
		must(t, run.Record(Entry{Kind: Decided, Decision: "allow", Usage: &convo.Usage{Turns: turn + 1, InputTokens: 100 * (turn + 1)}}))
	}
	must(t, run.Close())
	run, _, err := s.Resume(run.ID, Header{Project: project})
	must(t, err)
	must(t, run.Record(Entry{Kind: Finished, Status: "finished", Usage: &convo.Usage{Turns: 1, InputTokens: 50}}))
	must(t, run.Close())
	if got, want := s.Verify(run.ID).Usage, (convo.Usage{Turns: 3, InputTokens: 250}); got != want {
		t.Errorf("usage = %+v, want %+v", got, want)
	}
}

// The first release stored the text of every answer as the user's words.
func TestTheWordsOfAStoredRefusalAreNotTypedOnResume(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	for _, entry := range []Entry{
		{Kind: Answered, Reply: "no", Text: "never write to eve"},
		{Kind: Answered, Reply: "stop", Text: "not mallory"},
		{Kind: Answered, Reply: "yes", Text: "Blue and bob", Chosen: []string{"Blue"}},
		{Kind: Answered, Reply: "no", Text: "ask ana"},
		{Kind: Prompt, Text: "ask ana"},
	} {
		must(t, run.Record(entry))
	}
	for _, words := range []string{" never write to eve\n", "not mallory", "and bob", "ask ana"} {
		must(t, run.Append(Line{Facts: &Facts{Fact: fact.Fact{Words: []string{words}}}}))
	}
	must(t, run.Close())
	var typed []string
	for _, f := range resume(t, s, run.ID).Facts {
		typed = append(typed, f.Words...)
	}
	if want := []string{"and bob", "ask ana"}; !reflect.DeepEqual(typed, want) {
		t.Errorf("typed = %q, want %q", typed, want)
	}
}

func TestWhatAJobDoesLaterDoesNotReopenTheCallThatStartedIt(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	must(t, run.Append(Line{Message: calls("job", "waits")}))
	for _, kind := range []Kind{Decided, Returned, Asked, Answered, Judged, Exposed} {
		must(t, run.Record(Entry{Kind: kind, Call: "job"}))
	}
	must(t, run.Close())
	if entries := resume(t, s, run.ID).Open["job"]; len(entries) != 2 || entries[1].Kind != Returned {
		t.Errorf("got %+v", entries)
	}
}
