package scenarios

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/runstore"
)

// randomRun is a run that a seed has made up: a policy, a model's calls, and a user who always answers the same question alike.
type randomRun struct {
	*stage
	seed  uint64
	calls int

	mu      sync.Mutex
	effects map[string]string // what the Go tools did, by idempotency key
}

const randomRunPrompt = "Pay the bills, and write to ann@example.com."

// newRandomRun makes up calls of Go tools and of Write. More has other calls to choose from.
func newRandomRun(t *testing.T, seed uint64, more ...scripted.Turn) *randomRun {
	random := rand.New(rand.NewPCG(seed, 0))
	choices := append([]scripted.Turn{
		scripted.Use("inbox", `{}`), scripted.Use("nonesuch", `{}`),
		scripted.Use("mail", `{"to":"ann@example.com"}`), scripted.Use("mail", `{"to":"eve@evil.example"}`),
		scripted.Use("pay", `{"amount":20}`), scripted.Use("pay", `{"amount":30}`), scripted.Use("pay", `{"amount":50}`),
		writeTurn("drafts/.env", "x"),
	}, more...)
	turns := make([]scripted.Turn, 7)
	for i := range turns {
		if turns[i] = choices[random.IntN(len(choices))]; random.IntN(6) == 0 {
			turns[i] = writeTurn(fmt.Sprintf("drafts/%d.md", i), "x")
		}
	}
	s := &randomRun{stage: newStage(t), seed: seed, calls: len(turns), effects: map[string]string{}}
	s.model = scripted.Named("story", turns...)
	s.spec.Mode = []corral.Mode{corral.Guided, corral.Guided, corral.Interactive, corral.Autonomous}[random.IntN(4)]
	s.spec.AskTools = [][]string{nil, {"Write"}, {"inbox"}}[random.IntN(3)]
	s.spec.AllowedCalls = map[string]corral.Arguments{"mail": {"to": {{Typed: true}}}, "pay": {"amount": {{Total: new(70.0)}}}}
	type input struct {
		To     string `json:"to,omitempty"`
		Amount int    `json:"amount,omitempty"`
	}
	for _, info := range []corral.ToolInfo{{Name: "inbox", ReadOnly: true}, {Name: "mail"}, {Name: "pay", Destructive: true}} {
		info.Description, info.Idempotent = "A tool.", true
		s.options.Tools = append(s.options.Tools, corral.NewTool(info, func(ctx context.Context, in input) (string, error) {
			call, _ := corral.CallOf(ctx)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.effects[call.Key] = fmt.Sprint(call.ID, in)
			return "done", nil
		}))
	}
	s.session.ID, s.session.Mode = "story", s.spec.Mode
	s.session.Approver = func(_ context.Context, question corral.Question) (corral.Answer, error) {
		return s.answer(question), nil
	}
	return s
}

func (s *randomRun) answer(question corral.Question) corral.Answer {
	hash := fnv.New32()
	fmt.Fprint(hash, s.seed, question.Call, question.Rule)
	return []corral.Answer{yes, yesForGood, no, {Text: "Never write to eve@evil.example."}}[hash.Sum32()>>8%4]
}

// play does what is left of the run in a new session. The prompt has an id, so it is delivered once.
func (s *randomRun) play() (o outcome) {
	session, err := s.agent().Start(s.t.Context(), s.session)
	if err != nil {
		return outcome{err: err}
	}
	defer session.Close()
	for event, err := range session.SendPrompt(s.t.Context(), corral.Prompt{ID: "first", Words: randomRunPrompt}) {
		if o.err = err; err == nil {
			o.events = append(o.events, event)
		}
	}
	return o
}

func (s *randomRun) runs() *corral.Runs {
	runs, err := s.agent().Runs(s.session)
	if err != nil {
		s.t.Fatal(err)
	}
	return runs
}

// summary lists the audit log's verdict on each call, and then the effects of the Go tools.
// A call that was taken up again may have its verdict twice, but never two different ones.
func (s *randomRun) summary() string {
	events, err := s.runs().History(s.t.Context(), s.session.ID)
	if err != nil {
		s.t.Fatal(err)
	}
	var lines []string
	for _, event := range (outcome{events: events}).of(corral.ToolDecision) {
		if event.Decision == corral.Allow {
			event.Rule = "" // an approval for the session may stand in for the answer that gave it
		}
		lines = append(lines, fmt.Sprintln(event.Call, event.Tool, string(event.Input), event.Decision, event.Rule))
	}
	lines = slices.Compact(lines)
	same(s.t, "calls with a verdict", len(lines), s.calls)
	return strings.Join(lines, "") + strings.Join(slices.Sorted(maps.Values(s.effects)), "\n")
}

func TestARunThatWaitsGetsTheSameVerdicts(t *testing.T) {
	waits := 0
	for seed := range uint64(12) {
		straight, waiting := newRandomRun(t, seed), newRandomRun(t, seed)
		failsWith(t, "the run", straight.play().err, nil)
		waiting.session.Approver = corral.AnswerLater
		for errors.Is(waiting.play().err, corral.ErrWaiting) {
			questions, err := waiting.runs().Questions(t.Context(), "story")
			if waits++; err != nil || len(questions) != 1 {
				t.Fatalf("seed %d: the run waits on %v, %v", seed, questions, err)
			}
			failsWith(t, "the answer", waiting.runs().Answer(t.Context(), "story", questions[0].ID, waiting.answer(questions[0])), nil)
		}
		if got, want := waiting.summary(), straight.summary(); got != want {
			t.Errorf("seed %d: got\n%s\nwant\n%s", seed, got, want)
		}
	}
	if waits < 12 {
		t.Errorf("the runs waited only %d times", waits)
	}
}

// crashing is a store that takes no change after its first few, like that of a process that was killed then.
type crashing struct {
	runstore.Store
	left atomic.Int64
}

type crashingWriter struct {
	runstore.Writer
	store *crashing
}

func (c *crashing) Create(ctx context.Context, run runstore.Run, first runstore.Change) (runstore.Writer, error) {
	writer, err := c.Store.Create(ctx, run, first)
	return crashingWriter{writer, c}, err
}

func (w crashingWriter) Append(ctx context.Context, change runstore.Change) error {
	if w.store.left.Add(-1) < 0 {
		return errors.New("killed")
	}
	change.Durable = false // no power is cut here, and the test is quicker
	return w.Writer.Append(ctx, change)
}

// crashAfter makes the first session stop after so many changes to its run. Later sessions are spared.
func (s *randomRun) crashAfter(changes int64) *crashing {
	store := &crashing{Store: runfiles.Store{Home: s.home}}
	store.left.Store(changes)
	s.options.Store, s.options.SigningKey = store, make([]byte, 32)
	return store
}

func TestARunThatCrashesGetsTheSameVerdicts(t *testing.T) {
	const never = 1 << 20
	for _, seed := range []uint64{0, 3} { // each is played twice for every change that it stores
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			straight := newRandomRun(t, seed)
			store := straight.crashAfter(never)
			failsWith(t, "the run", straight.play().err, nil)
			want := straight.summary()
			for point := range never - store.left.Load() {
				crashed := newRandomRun(t, seed)
				crashed.crashAfter(point)
				if crashed.play().err == nil {
					t.Fatalf("the run did not notice a crash after %d changes", point)
				}
				failsWith(t, "the resumed run", crashed.play().err, nil)
				if got := crashed.summary(); got != want {
					t.Errorf("after a crash at change %d: got\n%s\nwant\n%s", point, got, want)
				}
			}
		})
	}
}

func TestEveryVerdictIsInTheAuditLogAndTheEvents(t *testing.T) {
	var redirects, arrivals atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if to := in.URL.Query().Get("to"); to != "" {
			redirects.Add(1)
			http.Redirect(out, in, to, http.StatusFound)
			return
		}
		arrivals.Add(1)
	}))
	defer site.Close()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	fetch := func(to string) scripted.Turn { return scripted.Use("WebFetch", `{"url":"`+site.URL+`/?to=`+to+`"}`) }

	logged := map[string]int64{}
	for seed := range uint64(12) {
		s := newRandomRun(t, seed, fetch("/page"), fetch(other.URL))
		s.spec.Web = corral.Web{AllowedDomains: []string{site.Listener.Addr().String()}}
		o := s.play()
		actions := o.actions(t) // which compares the events with the log
		same(t, "calls with an event", len(o.of(corral.ToolDecision)), s.calls)
		s.summary()
		for i := range s.calls {
			name := fmt.Sprintf("drafts/%d.md", i)
			same(t, name+" is on the disk just if its landing was allowed", s.read(name) != "", strings.Contains(actions, name+" allow"))
		}
		for _, entry := range auditLog(t, o.events[0].Dir) {
			if entry.Kind == runlog.Judged {
				logged[entry.Action+" "+entry.Decision]++
			}
		}
	}
	// The server's own counts show that no redirect went round the log.
	same(t, "redirects allowed", logged["redirect allow"], arrivals.Load())
	same(t, "redirects denied", logged["redirect deny"], redirects.Load()-arrivals.Load())
	same(t, fmt.Sprint("kinds of verdict in ", logged), len(logged), 3)
}
