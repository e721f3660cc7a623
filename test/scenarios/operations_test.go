package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func (s *stage) history() outcome {
	s.t.Helper()
	events, err := s.runs().History(s.t.Context(), s.session.ID)
	s.must(err)
	return outcome{events: events}
}

func (s *stage) post(run, id, words string) {
	s.t.Helper()
	s.must(s.runs().Post(s.t.Context(), run, corral.Prompt{ID: id, Words: words}))
}

func TestNoCallStartsAfterACancellationAndALaterPromptSurvivesIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.options.Hooks = []corral.Hook{func(ctx context.Context, call corral.Call) (corral.HookResult, error) {
			if !bytes.Contains(call.Input, []byte(`"b"`)) {
				return corral.HookResult{}, nil
			}
			s.post("ticket-1", "earlier", "the earlier walrus")
			err := s.runs().Cancel(ctx, "ticket-1")
			s.post("ticket-1", "later", "the later badger")
			return corral.HookResult{}, err
		}}
		fails(t, s.run("go").err, corral.ErrStopped)
		s.did("notify a")
		posted, err := s.runs().Posted(t.Context(), "ticket-1")
		s.must(err)
		same(t, "what is posted", fmt.Sprint(posted), fmt.Sprint([]corral.Prompt{{ID: "later", Words: "the later badger"}}))

		s.post("ticket-1", "earlier", "the earlier walrus") // a second delivery does not bring it back
		same(t, "status", s.goOn().last().Status, corral.Finished)
		s.did("notify a, notify d")
		holds(t, s.model.Text(), "badger")
		lacks(t, s.model.Text(), "walrus")
	}, scripted.Together(notifyTurn("a"), notifyTurn("b"), notifyTurn("c")), notifyTurn("d"))
}

func TestACancellationOutweighsAnAnswerThatCameBeforeIt(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		fails(t, s.runs().Cancel(t.Context(), "ticket-1"), corral.ErrNoRun)
		s.run("go")
		s.must(s.reply(s.onlyQuestion(), yes))
		s.must(s.runs().Cancel(t.Context(), "ticket-1"))
		s.post("ticket-1", "", "only notify")
		same(t, "status", s.goOn().last().Status, corral.Finished)
		s.did("notify b")
		same(t, "the first prompt's end", s.history().of(corral.RunFinished)[1].Status, corral.Stopped)

		s.must(s.runs().Cancel(t.Context(), "ticket-1"))
		same(t, "status when nothing was left to cancel", s.goOn().last().Status, corral.Finished)
	}, refundTurn("a"), notifyTurn("b"))
}

func TestTheKeyRotatesUnderARunThatWaits(t *testing.T) {
	old, fresh := signingKey, bytes.Repeat([]byte("n"), 32)
	onEachStore(t, func(t *testing.T, s *till) {
		use := func(signing []byte, others ...[]byte) {
			s.options.SigningKey, s.options.VerificationKeys = signing, others
		}
		use(old)
		s.run("go")
		question := s.onlyQuestion()

		use(fresh) // a replica that skipped the recipe
		_, err := s.runs().Questions(t.Context(), "")
		fails(t, err, corral.ErrUnknownKey)
		_, err = s.runs().QuestionsPage(t.Context(), corral.ListOptions{})
		fails(t, err, corral.ErrUnknownKey)
		fails(t, s.runs().Post(t.Context(), "ticket-1", corral.Prompt{Words: "hello"}), corral.ErrUnknownKey)

		// Replicas at steps 1 and 2 take turns.
		use(fresh, old)
		s.must(s.reply(question, yes))
		use(old, fresh)
		same(t, "status", s.goOn().last().Status, corral.Waiting)
		s.must(s.reply(s.onlyQuestion(), yes))
		use(fresh, old)
		same(t, "status", s.goOn().last().Status, corral.Finished)
		s.did("refund a, refund b")
		same(t, "questions asked", len(s.history().of(corral.ApprovalRequested)), 2)
		_, err = s.runs().Verify(t.Context(), "ticket-1")
		s.must(err)
		s.session.ID = "ticket-2"
		s.run("go")

		use(old)
		same(t, "runs without the new key", s.listed(), "ticket-2 unverified, ticket-1 unverified")
		use(fresh)
		_, err = s.runs().Verify(t.Context(), "ticket-2")
		s.must(err)
	}, refundTurn("a"), refundTurn("b"))
}

func TestAPromptWithAnUnknownKeyWaitsAndSpoilsNothing(t *testing.T) {
	fresh := bytes.Repeat([]byte("n"), 32)
	onEachStore(t, func(t *testing.T, s *till) {
		s.options.SigningKey = fresh
		s.post("ticket-1", "", "the walrus")
		s.options.SigningKey = signingKey
		got := s.run("go")
		s.must(got.err)
		holds(t, got.text(corral.Warning), "another key")
		lacks(t, s.model.Text(), "walrus")

		s.options.VerificationKeys = [][]byte{fresh}
		s.must(s.goOn().err)
		holds(t, s.model.Text(), "walrus")
	})
}

func TestARunGoesOnFromANewReleaseFolder(t *testing.T) {
	for keys, moves := range map[string]bool{"": true, "extraReadableDirs: [.]": true, "extraWritableDirs: [drafts]": false} {
		s := newTill(t, refundTurn("a"))
		release := func() (outcome, error) {
			file := filepath.Join(t.TempDir(), "agent.yaml")
			s.must(os.WriteFile(file, []byte("name: trial\n"+keys), 0o600))
			agent, err := corral.Load(file, corral.Options{
				Home: s.home, Tools: s.options.Tools, Endpoint: corral.Endpoint{URL: scripted.URL, Client: s.model.Client()},
			})
			s.must(err)
			session, err := agent.Start(t.Context(), s.session)
			if err != nil {
				return outcome{}, err
			}
			defer session.Close()
			return gather(session.SendPrompt(t.Context(), corral.Prompt{ID: "first", Words: "go"})), nil
		}
		_, err := release()
		s.must(err)
		s.must(s.reply(s.onlyQuestion(), yes))
		if _, err = release(); moves {
			s.must(err)
			s.did("refund a")
		} else {
			holds(t, fmt.Sprint(err), "another project")
		}
	}
}

func TestTurnsCountAfreshWithEachPrompt(t *testing.T) {
	s := newTill(t, notifyTurn("a"), scripted.Say("One."), notifyTurn("b"), notifyTurn("c"), scripted.Say("Two."))
	s.spec.Limits.MaxTurns = 2
	s.must(s.run("first").err)
	fails(t, s.run("second").err, corral.ErrLimit)
	fails(t, s.goOn().err, corral.ErrLimit)
	same(t, "answer", s.run("third").last().Answer, "Two.")
}

func TestAReaderStartsFromAnyEventAndGetsTheTypedOutput(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.session.OutputSchema = json.RawMessage(`{"type":"object"}`)
		live := s.run("go").events
		live = append(live, s.goOn().events...) // it asks again
		s.must(s.reply(s.onlyQuestion(), corral.Answer{}))
		live = append(live, s.goOn().events...)
		all := s.history()
		same(t, "output", string(all.last().Output), `{"refunded":false}`)
		same(t, "denied", all.last().Denied, 1)
		for i, event := range all.events {
			later, _, err := s.runs().HistoryAfter(t.Context(), "ticket-1", event.Seq)
			s.must(err)
			got, _ := json.Marshal(append([]corral.Event{}, later...))
			want, _ := json.Marshal(all.events[i+1:])
			same(t, "the later events", string(got), string(want))
			if event.Type == corral.ToolDecision || event.Type == corral.ToolResult || event.Type == corral.RunFinished {
				seenLive := slices.ContainsFunc(live, func(e corral.Event) bool { return e.Type == event.Type && e.Seq == event.Seq })
				same(t, "the live "+string(event.Type)+" has the same Seq", seenLive, true)
			}
		}
		_, _, err := s.runs().HistoryAfter(t.Context(), "ticket-2", 3)
		fails(t, err, corral.ErrNoRun)
	}, refundTurn("a"), scripted.Say(`{"refunded":false}`))
}

func TestRunsAndQuestionsComeInPagesAndArePrunedByAge(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		const tick = 20 * time.Millisecond // longer than that of a file system's clock
		for _, s.session.ID = range []string{"done-1", "waits-1", "done-2", "waits-2", "waits-3", "prompted"} {
			if s.model = scripted.New(); strings.HasPrefix(s.session.ID, "waits") {
				s.model = scripted.New(refundTurn("a"))
			}
			s.run("go")
			time.Sleep(tick)
		}
		s.post("prompted", "", "more")
		s.post("queued", "", "hello")
		pages := func(options corral.ListOptions) (all string) {
			for options.Limit = 2; all == "" || options.Cursor != ""; all += "|" {
				page, err := s.runs().ListPage(t.Context(), options)
				s.must(err)
				for _, run := range page.Items {
					all += " " + run.ID
				}
				options.Cursor = page.Next
			}
			return all
		}
		same(t, "all", pages(corral.ListOptions{}), " queued prompted| waits-3 waits-2| done-2 waits-1| done-1|")
		same(t, "waiting", pages(corral.ListOptions{Status: corral.Waiting}), " waits-3 waits-2| waits-1|")
		same(t, "queued", pages(corral.ListOptions{Status: corral.Queued}), " queued|")
		same(t, "old", pages(corral.ListOptions{Before: time.Now().Add(-time.Hour)}), "|")
		for _, bad := range []corral.ListOptions{{Status: "done"}, {Cursor: "x"}, {Limit: -1}, {Limit: 1001}} {
			_, err := s.runs().ListPage(t.Context(), bad)
			fails(t, err, corral.ErrInvalid)
		}

		first, err := s.runs().QuestionsPage(t.Context(), corral.ListOptions{Limit: 2})
		s.must(err)
		s.must(s.reply(first.Items[1], yes)) // a cursor outlives its question
		second, err := s.runs().QuestionsPage(t.Context(), corral.ListOptions{Cursor: first.Next})
		s.must(err)
		same(t, "questions", fmt.Sprint(first.Items[0].Run, len(second.Items), second.Items[0].Run, second.Next), "waits-11waits-3")

		pruned, err := s.runs().Prune(t.Context(), time.Now().Add(-time.Hour))
		same(t, "pruned", fmt.Sprint(pruned, err), "[] <nil>")
		pruned, err = s.runs().Prune(t.Context(), time.Now().Add(time.Hour))
		same(t, "pruned", fmt.Sprint(pruned, err), "[done-2 done-1] <nil>")
		s.must(s.runs().Delete(t.Context(), "queued"))
		same(t, "left", pages(corral.ListOptions{}), " prompted waits-3| waits-2 waits-1|")
	})
}
