package corraltest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral/runstore"
)

// Store is a conformance test for your own implementation of [runstore.Store]. It checks the behaviour on which
// Corral's guarantees depend: that no effect happens twice, that no answer is lost, and that tenants cannot see
// each other's data. It writes under random tenant names, and does not clean up.
func Store(t *testing.T, store runstore.Store) {
	t.Helper()
	for name, check := range map[string]func(storeCheck){
		"lines come back unchanged and in order":   storeCheck.lines,
		"a run has one writer":                     storeCheck.oneWriter,
		"a displaced writer changes nothing":       storeCheck.takeOver,
		"one of many creates a run":                storeCheck.creators,
		"the last changed run is listed first":     storeCheck.listing,
		"a reader can skip lines":                  storeCheck.skipping,
		"runs are listed by age and position":      storeCheck.runQueries,
		"questions are listed by age and position": storeCheck.questionQueries,
		"runs with work left are active":           storeCheck.active,
		"the first answer wins":                    storeCheck.answers,
		"prompts keep their order":                 storeCheck.prompts,
		"deleting leaves nothing":                  storeCheck.deleting,
		"pruning leaves what is newer":             storeCheck.pruning,
		"owners see nothing of one another":        storeCheck.owners,
	} {
		t.Run(name, func(t *testing.T) {
			owner := runstore.Owner{Tenant: "Tenant/../" + rand.Text(), Agent: "agent"}
			check(storeCheck{t, store, runstore.Run{Owner: owner, ID: "run-1"}})
		})
	}
}

// storeCheck is a check on one run.
type storeCheck struct {
	*testing.T
	store runstore.Store
	run   runstore.Run
}

const (
	firstLine = `{"n":1}`
	tick      = 20 * time.Millisecond // longer than that of a file system's clock
)

func firstChange() runstore.Change {
	return runstore.Change{Transcript: []byte(firstLine), Conversation: []byte(firstLine), Head: []byte("first")}
}

func asking(id string) runstore.Change {
	return runstore.Change{Ask: &runstore.Item{ID: id, Data: []byte("may I?")}}
}

func (c storeCheck) want(err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Fatalf("got the error %v, want %v", err, want)
	}
}

func (c storeCheck) same(what string, got []string, want ...string) {
	c.Helper()
	if !slices.Equal(got, want) {
		c.Fatalf("%s: got %.200q, want %.200q", what, got, want)
	}
}

func (c storeCheck) create(changes ...runstore.Change) runstore.Writer {
	c.Helper()
	writer, err := c.store.Create(c.Context(), c.run, firstChange())
	c.want(err, nil)
	c.Cleanup(func() { _ = writer.Close(c.Context()) })
	for _, change := range changes {
		c.want(writer.Append(c.Context(), change), nil)
	}
	return writer
}

func (c storeCheck) read(log runstore.Log) (lines []string) {
	for line, err := range c.store.Lines(c.Context(), c.run, log, 0) {
		if err == nil {
			lines = append(lines, string(line))
		}
	}
	return lines
}

func (c storeCheck) listed() (ids []string) {
	for run, err := range c.store.List(c.Context(), c.run.Owner, runstore.Query{}) {
		c.want(err, nil)
		ids = append(ids, run.ID)
	}
	return ids
}

func (c storeCheck) items(items []runstore.Item, err error) (all []string) {
	c.Helper()
	c.want(err, nil)
	for _, item := range items {
		all = append(all, fmt.Sprintf("%s %s %s", item.Run, item.ID, item.Data))
	}
	return all
}

func (c storeCheck) allQuestions() []string {
	return c.items(c.questions(runstore.Query{}), nil)
}

// winners does something eight times at once, and returns the tries that succeeded.
func (c storeCheck) winners(try func(name string) error, refusals ...error) (names []string) {
	var group sync.WaitGroup
	var mu sync.Mutex
	for i := range 8 {
		group.Go(func() {
			err := try(fmt.Sprint(i))
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				names = append(names, fmt.Sprint(i))
			} else if !slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
				c.Errorf("got the error %v, want one of %v", err, refusals)
			}
		})
	}
	group.Wait()
	return names
}

func (c storeCheck) lines() {
	writer := c.create()
	want := []string{firstLine, "{\"z\": 1.50, \"a\":\"\\u0000 \xff <é>\"}", `{"long":"` + strings.Repeat("x", 2<<20) + `"}`}
	for i := range 40 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, i))
	}
	for _, line := range want[1:] {
		c.want(writer.Append(c.Context(), runstore.Change{Transcript: []byte(line), Head: []byte("later")}), nil)
	}
	c.want(writer.Append(c.Context(), runstore.Change{Conversation: []byte(`{}`), Durable: true}), nil)
	c.same("the transcript", c.read(runstore.Transcript), want...)
	c.same("the conversation", c.read(runstore.Conversation), firstLine, `{}`)
	state, err := c.store.Stat(c.Context(), c.run)
	c.want(err, nil)
	c.same("the head", []string{string(bytes.TrimSpace(state.Head))}, "later")
}

func (c storeCheck) oneWriter() {
	_, err := c.store.Open(c.Context(), c.run, true)
	c.want(err, runstore.ErrNoRun)
	first := c.create()
	_, err = c.store.Open(c.Context(), c.run, false)
	c.want(err, runstore.ErrBusy)
	during, _ := c.store.Stat(c.Context(), c.run)
	c.want(first.Close(c.Context()), nil)
	if after, _ := c.store.Stat(c.Context(), c.run); !during.Open || after.Open {
		c.Errorf("Open is %v with a writer, and %v without", during.Open, after.Open)
	}
	if first.Append(c.Context(), runstore.Change{Transcript: []byte(`{"by":"first"}`)}) == nil {
		c.Error("a closed writer could append")
	}
	second, err := c.store.Open(c.Context(), c.run, false)
	c.want(err, nil)
	defer second.Close(c.Context())
	c.want(second.Append(c.Context(), runstore.Change{Transcript: []byte(`{"by":"second"}`)}), nil)
	c.same("the transcript", c.read(runstore.Transcript), firstLine, `{"by":"second"}`)
}

func (c storeCheck) takeOver() {
	stale := c.create(asking("q1"))
	c.want(c.store.Post(c.Context(), c.run, "p1", []byte("hello")), nil)
	fresh, err := c.store.Open(c.Context(), c.run, true)
	if errors.Is(err, runstore.ErrBusy) {
		return // a store that cannot stop a writer must refuse
	}
	c.want(err, nil)
	defer fresh.Close(c.Context())
	change := asking("q2")
	change.Transcript, change.Settled, change.Taken = []byte(`{"by":"stale"}`), "q1", "p1"
	c.want(stale.Append(c.Context(), change), runstore.ErrBusy)
	_ = stale.Close(c.Context())
	_, err = c.store.Open(c.Context(), c.run, false)
	c.want(err, runstore.ErrBusy)
	c.want(fresh.Append(c.Context(), runstore.Change{Transcript: []byte(`{"by":"fresh"}`)}), nil)
	c.same("the transcript", c.read(runstore.Transcript), firstLine, `{"by":"fresh"}`)
	c.same("the questions", c.allQuestions(), "run-1 q1 may I?")
	c.same("the prompts", c.items(c.store.Prompts(c.Context(), c.run)), "run-1 p1 hello")
}

func (c storeCheck) creators() {
	winners := c.winners(func(string) error {
		writer, err := c.store.Create(c.Context(), c.run, firstChange())
		if err != nil {
			return err
		}
		return writer.Close(c.Context())
	}, runstore.ErrExists, runstore.ErrBusy)
	if len(winners) != 1 {
		c.Errorf("%d created the run", len(winners))
	}
	c.same("the transcript", c.read(runstore.Transcript), firstLine)
}

func (c storeCheck) listing() {
	writer := c.create()
	time.Sleep(tick)
	c.run.ID = "run-10"
	c.create()
	c.same("the runs", c.listed(), "run-10", "run-1")
	time.Sleep(tick)
	c.want(writer.Append(c.Context(), runstore.Change{Transcript: []byte(`{}`)}), nil)
	c.same("the runs", c.listed(), "run-1", "run-10")
	c.run.ID = "run"
	_, err := c.store.Stat(c.Context(), c.run)
	c.want(err, runstore.ErrNoRun)
}

func (c storeCheck) answers() {
	writer := c.create(asking("q1"), asking("q2"), asking("q1"))
	c.same("the questions", c.items(c.store.Questions(c.Context(), c.run)), "run-1 q1 may I?", "run-1 q2 may I?")
	if answer, err := c.store.AnswerTo(c.Context(), c.run, "q1"); answer != nil || err != nil {
		c.Fatalf("before any answer, got %q, %v", answer, err)
	}
	winners := c.winners(func(name string) error { return c.store.Answer(c.Context(), c.run, "q1", []byte(name)) }, runstore.ErrNotWaiting)
	c.want(writer.Append(c.Context(), asking("q1")), nil)
	answer, err := c.store.AnswerTo(c.Context(), c.run, "q1")
	c.want(err, nil)
	c.same("who answered", winners, string(answer))
	c.same("the questions", c.allQuestions(), "run-1 q2 may I?")

	c.want(writer.Append(c.Context(), runstore.Change{Settled: "q2"}), nil)
	c.same("the questions", c.allQuestions())
	c.want(c.store.Answer(c.Context(), c.run, "q2", []byte("late")), runstore.ErrNotWaiting)
}

func (c storeCheck) prompts() {
	for i, id := range []string{"z", "a", "z", "m"} {
		c.want(c.store.Post(c.Context(), c.run, id, fmt.Append(nil, i)), nil)
	}
	c.same("the runs, of which one is queued", c.listed(), "run-1")
	c.same("the prompts", c.items(c.store.Prompts(c.Context(), c.run)), "run-1 z 0", "run-1 a 1", "run-1 m 3")
	c.create(runstore.Change{Taken: "z"})
	c.same("the runs", c.listed(), "run-1")
	c.same("the prompts", c.items(c.store.Prompts(c.Context(), c.run)), "run-1 a 1", "run-1 m 3")
}

func (c storeCheck) deleting() {
	writer := c.create(asking("q1"))
	c.want(c.store.Post(c.Context(), c.run, "p1", []byte("hello")), nil)
	c.want(c.store.Delete(c.Context(), c.run), runstore.ErrBusy)
	c.same("the prompts", c.items(c.store.Prompts(c.Context(), c.run)), "run-1 p1 hello")
	c.want(writer.Close(c.Context()), nil)
	c.want(c.store.Delete(c.Context(), c.run), nil)
	c.seesNothing()
	c.create()
	c.same("a new run of that id", c.read(runstore.Transcript), firstLine)
}

func (c storeCheck) seesNothing() {
	c.Helper()
	c.same("the runs", c.listed())
	c.same("the lines", append(c.read(runstore.Transcript), c.read(runstore.Conversation)...))
	c.same("the questions", append(c.allQuestions(), c.items(c.store.Questions(c.Context(), c.run))...))
	c.same("the prompts", c.items(c.store.Prompts(c.Context(), c.run)))
	_, err := c.store.Open(c.Context(), c.run, true)
	c.want(err, runstore.ErrNoRun)
	c.want(c.store.Answer(c.Context(), c.run, "q1", []byte("yes")), runstore.ErrNotWaiting)
	c.want(c.store.Delete(c.Context(), c.run), runstore.ErrNoRun)
}

func (c storeCheck) owners() {
	c.want(c.create(asking("q1")).Close(c.Context()), nil)
	c.want(c.store.Post(c.Context(), c.run, "p1", []byte("hello")), nil)
	tenant := c.run.Tenant
	for _, owner := range []runstore.Owner{
		{Tenant: strings.ToLower(tenant), Agent: "agent"},
		{Tenant: tenant + " ", Agent: "agent"},
		{Tenant: tenant[:len(tenant)-1] + "%", Agent: "agent"},
		{Tenant: "", Agent: "agent"},
		{Tenant: tenant, Agent: "other"},
	} {
		stranger := c
		stranger.run.Owner = owner
		stranger.seesNothing()
	}
	c.same("the owner's questions", c.allQuestions(), "run-1 q1 may I?")
	c.same("the owner's prompts", c.items(c.store.Prompts(c.Context(), c.run)), "run-1 p1 hello")
}
