package corraltest

import (
	"fmt"
	"slices"
	"time"

	"github.com/corral/corral/runstore"
)

func (c storeCheck) skipping() {
	other := runstore.Change{Conversation: []byte(`{}`)}
	c.create(other, runstore.Change{Transcript: []byte(`{"n":2}`)}, other, runstore.Change{Transcript: []byte(`{"n":3}`)})
	all := []string{firstLine, `{"n":2}`, `{"n":3}`}
	for skip := range len(all) + 2 {
		var lines []string
		for line, err := range c.store.Lines(c.Context(), c.run, runstore.Transcript, int64(skip)) {
			c.want(err, nil)
			lines = append(lines, string(line))
		}
		c.same(fmt.Sprint("the lines after ", skip), lines, all[min(skip, len(all)):]...)
	}
}

func (c storeCheck) runs(query runstore.Query) (all []runstore.Listed, ids []string) {
	for run, err := range c.store.List(c.Context(), c.run.Owner, query) {
		c.want(err, nil)
		all, ids = append(all, run), append(ids, run.ID)
	}
	return all, ids
}

func (c storeCheck) runQueries() {
	for _, c.run.ID = range []string{"a", "b", "c", "d"} {
		if c.run.ID == "b" {
			c.want(c.store.Post(c.Context(), c.run, "p1", []byte("hello")), nil)
		} else {
			finished := runstore.Change{Transcript: []byte(`{}`), Head: []byte("later"), Status: "finished", Summary: []byte(c.run.ID)}
			c.want(c.create(finished, runstore.Change{Conversation: []byte(`{}`)}).Close(c.Context()), nil)
		}
		time.Sleep(tick)
	}
	all, ids := c.runs(runstore.Query{})
	c.same("the runs", ids, "d", "c", "b", "a")
	for _, run := range all {
		if run.Queued != (run.ID == "b") || (run.Summary != nil && string(run.Summary) != run.ID) {
			c.Errorf("a run is listed as %+v", run)
		}
	}
	_, ids = c.runs(runstore.Query{After: runstore.Position{Time: all[1].Updated, Run: "c"}})
	c.same("the runs after c", ids, "b", "a")
	_, ids = c.runs(runstore.Query{Since: all[2].Updated, Before: all[0].Updated})
	c.same("the runs since b and before d", ids, "c", "b")
	_, ids = c.runs(runstore.Query{Status: "finished"})
	c.same("the finished runs", slices.DeleteFunc(ids, func(id string) bool { return id == "b" }), "d", "c", "a")
	if _, ids = c.runs(runstore.Query{Status: runstore.Queued}); !slices.Contains(ids, "b") {
		c.Errorf("the queued runs are %q", ids)
	}
}

func (c storeCheck) questions(query runstore.Query) (all []runstore.Item) {
	for question, err := range c.store.ListQuestions(c.Context(), c.run.Owner, query) {
		c.want(err, nil)
		all = append(all, question)
	}
	return all
}

func (c storeCheck) questionQueries() {
	for _, c.run.ID = range []string{"c", "a", "b"} {
		c.create(asking("q"))
		time.Sleep(tick)
	}
	all := c.questions(runstore.Query{})
	c.same("the questions", c.items(all, nil), "c q may I?", "a q may I?", "b q may I?")
	later := c.questions(runstore.Query{After: runstore.Position{Time: all[0].Stored, Run: "c", Question: "q"}})
	c.same("the questions after c's", c.items(later, nil), "a q may I?", "b q may I?")
	middle := c.questions(runstore.Query{Since: all[1].Stored, Before: all[2].Stored})
	c.same("the questions since a's and before b's", c.items(middle, nil), "a q may I?")
}

func (c storeCheck) pruning() {
	prune := func(before time.Time, want error) {
		c.Helper()
		c.want(c.store.Prune(c.Context(), c.run, before), want)
	}
	future := time.Now().Add(time.Hour)
	prune(future, runstore.ErrNoRun)
	writer := c.create()
	prune(future, runstore.ErrBusy)
	c.want(writer.Close(c.Context()), nil)
	all, _ := c.runs(runstore.Query{})
	prune(all[0].Updated, runstore.ErrBusy)

	time.Sleep(tick)
	c.want(c.store.Post(c.Context(), c.run, "p1", []byte("hello")), nil)
	prune(all[0].Updated.Add(time.Millisecond), runstore.ErrBusy)
	c.same("the prompts", c.items(c.store.Prompts(c.Context(), c.run)), "run-1 p1 hello")
	prune(future, nil)
	c.same("the runs", c.listed())
}

func (c storeCheck) active() {
	expired := asking("q")
	expired.Ask.Deadline = time.Now().Add(-time.Hour)
	for id, change := range map[string]runstore.Change{
		"answered":   asking("q"),
		"expired":    expired,
		"unfinished": {Transcript: []byte(`{}`), Head: []byte("later"), Unfinished: true},
	} {
		c.run.ID = id
		c.want(c.create(change, runstore.Change{Conversation: []byte(`{}`)}).Close(c.Context()), nil)
	}
	c.run.ID = "answered"
	c.want(c.store.Answer(c.Context(), c.run, "q", []byte("yes")), nil)
	c.run.ID = "open"
	c.create()
	c.run.ID = "queued"
	c.want(c.store.Post(c.Context(), c.run, "p1", []byte("hello")), nil)

	var ids []string
	for run, err := range c.store.Active(c.Context(), c.run.Agent) {
		c.want(err, nil)
		if run.Owner == c.run.Owner {
			ids = append(ids, run.ID)
		}
	}
	slices.Sort(ids)
	c.same("the active runs", ids, "answered", "expired", "open", "queued", "unfinished")
}
