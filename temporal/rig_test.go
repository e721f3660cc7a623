package temporal_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/temporal"
	"github.com/corral/corral/test/testpostgres"
	"github.com/corral/corral/test/testtemporal"
)

// patience bounds a wait for what is sure to happen, however slow the machine.
const patience = 10 * time.Minute

// site is all that a worker needs to know, in this process or another.
type site struct {
	Postgres, Temporal, Model string
	Queue                     string // also the agent's name, since tests share one Temporal
	Limits                    corral.Limits
	Pause                     time.Duration // that a tool takes, before its effect and again after
	Slots                     int           // the runs that a worker does at once; 0 for any number
	Keys                      string        // a letter for each key, of which the first signs; "" for one
	NewSchema                 bool          // pay needs a currency
}

// replica is one process's connections and agent.
type replica struct {
	site
	pool       *pgxpool.Pool
	connection client.Client
	config     temporal.Config
}

// unprepared lets the test's own statements pass through PgBouncer.
const unprepared = pgx.QueryExecModeExec

const secret = "the-tenants-own-token-4711"

func (s site) connect(ctx context.Context, extra ...corral.Tool) (_ *replica, err error) {
	r := &replica{site: s}
	if r.pool, err = pgxpool.New(ctx, s.Postgres+"&pool_max_conns=16"); err != nil {
		return nil, err
	}
	store, err := postgres.New(ctx, r.pool)
	if err != nil {
		return nil, err
	}
	quiet := slog.New(slog.DiscardHandler)
	if r.connection, err = client.DialContext(ctx, client.Options{HostPort: s.Temporal, Logger: log.NewStructuredLogger(quiet)}); err != nil {
		return nil, err
	}
	r.config.Options = func(context.Context, temporal.Run) (corral.SessionOptions, error) {
		return corral.SessionOptions{Secrets: map[string]string{"CRM_TOKEN": secret}}, nil
	}
	spec := corral.Spec{Name: s.Queue, SettingSources: corral.List{}, AllowedTools: corral.List{"mail", "pay"}, Limits: s.Limits}
	if len(extra) > 0 {
		spec.AllowedTools = append(spec.AllowedTools, "hold")
	}
	var keys [][]byte
	for _, letter := range cmp.Or(s.Keys, "k") {
		keys = append(keys, []byte(strings.Repeat(string(letter), 32)))
	}
	pay := tool[note]
	if s.NewSchema {
		pay = tool[struct {
			Currency string `json:"currency"`
		}]
	}
	r.config.Agent, err = corral.New(spec, corral.Options{
		Store: store, SigningKey: keys[0], VerificationKeys: keys[1:],
		Endpoint: corral.Endpoint{URL: s.Model, Key: "a-dummy-key"},
		Tools: append(extra,
			tool[note](r, corral.ToolInfo{Name: "mail"}),
			pay(r, corral.ToolInfo{Name: "pay", Idempotent: true}),
			tool[note](r, corral.ToolInfo{Name: "refund", Destructive: true})),
	})
	return r, err
}

func (r *replica) close() {
	r.connection.Close()
	r.pool.Close()
}

type note struct {
	Note string `json:"note,omitempty"`
}

// tool adds a row to a table each time that it runs. An idempotent one adds one for each key.
func tool[In any](r *replica, info corral.ToolInfo) corral.Tool {
	info.Description = "Has an effect."
	return corral.NewTool(info, func(ctx context.Context, _ In) (string, error) {
		call, _ := corral.CallOf(ctx)
		key := rand.Text()
		if info.Idempotent {
			key = call.Key
		}
		time.Sleep(r.Pause)
		_, err := r.pool.Exec(context.WithoutCancel(ctx), `INSERT INTO effects VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			unprepared, key, call.Tenant, call.Run, call.ID, call.Tool)
		time.Sleep(r.Pause)
		return "RESULT of " + call.Tool, err
	})
}

func (r *replica) newWorker() worker.Worker {
	w := worker.New(r.connection, r.Queue, worker.Options{WorkerStopTimeout: patience, MaxConcurrentActivityExecutionSize: r.Slots})
	temporal.Register(w, r.config)
	return w
}

// rig is a test's own replica, with a model and a schema of its own.
type rig struct {
	testing.TB
	*replica
	model  *scripted.Model
	client *temporal.Client
}

func newRig(t testing.TB, s site, model *scripted.Model, extra ...corral.Tool) *rig {
	if s.Temporal == "" {
		s.Temporal, s.Postgres = testtemporal.Address(t), testpostgres.URL(t)
	}
	s.Queue = "desk-" + strings.ToLower(rand.Text()[:8])
	t.Chdir(t.TempDir())
	t.Setenv("CORRAL_HOME", t.TempDir())
	r := &rig{TB: t, model: model}
	url, stop, err := model.Listen()
	r.must(err)
	t.Cleanup(stop)
	s.Model = url
	r.replica, err = s.connect(t.Context(), extra...)
	r.must(err)
	t.Cleanup(r.close)
	_, err = r.pool.Exec(t.Context(), `CREATE TABLE effects (key text PRIMARY KEY, tenant text, run text, call text, tool text)`)
	r.must(err)
	r.client = temporal.NewClient(r.connection, s.Queue, r.config)
	t.Cleanup(func() {
		if refusals := model.Refusals(); len(refusals) > 0 {
			t.Errorf("the API would have refused: %q", refusals)
		}
	})
	return r
}

func (r *rig) must(err error) {
	if err != nil {
		r.Helper()
		r.Fatal(err)
	}
}

// work starts a worker in this process.
func (r *rig) work() (stop func()) {
	w := r.newWorker()
	r.must(w.Start())
	stop = sync.OnceFunc(w.Stop)
	r.Cleanup(stop)
	return stop
}

func (r *rig) prompt(run temporal.Run, id, words string) {
	r.Helper()
	r.must(r.client.Prompt(r.Context(), run, corral.Prompt{ID: id, Words: words}))
}

// follow returns the run's history, once it has finished or waits.
func (r *rig) follow(run temporal.Run) (events history) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	for event, err := range r.client.Follow(ctx, run, 0) {
		r.must(err)
		events = append(events, event)
	}
	return events
}

func (r *rig) runs(tenant string) *corral.Runs {
	runs, err := r.config.Agent.Runs(corral.SessionOptions{Tenant: tenant})
	r.must(err)
	return runs
}

func (r *rig) questions(run temporal.Run) []corral.Question {
	r.Helper()
	questions, err := r.runs(run.Tenant).Questions(r.Context(), run.ID)
	r.must(err)
	return questions
}

// waiting returns the one question at which the run comes to rest.
func (r *rig) waiting(run temporal.Run) corral.Question {
	r.Helper()
	events, questions := r.follow(run), r.questions(run)
	if events.last().Status != corral.Waiting || len(questions) != 1 {
		r.Fatalf("%s has %d questions after:\n%s", run.ID, len(questions), events)
	}
	return questions[0]
}

// effects returns how often each of a run's calls had its effect.
func (r *rig) effects(run temporal.Run) map[string]int {
	r.Helper()
	var counts map[string]int
	r.must(r.pool.QueryRow(r.Context(), `
		SELECT json_object_agg(call, count)
		FROM (SELECT call, count(*) FROM effects WHERE tenant = $1 AND run = $2 GROUP BY call) AS counts`,
		unprepared, run.Tenant, run.ID).Scan(&counts))
	return counts
}

func (r *rig) wantEffects(run temporal.Run, want map[string]int) {
	r.Helper()
	if got := r.effects(run); fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("the effects are %v, want %v", got, want)
	}
}

func (r *rig) until(what string, happened func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("it never happened that " + what)
		}
	}
}

// use is a turn with one call, whose id is its tool's name and the suffix. The suffix is also
// its note, so that no call is a repeat of another.
func use(tool, suffix string) scripted.Turn {
	call := scripted.Call{ID: tool + suffix, Name: tool}
	if suffix != "" {
		call.Input = `{"note":"` + suffix + `"}`
	}
	return scripted.Turn{Calls: []scripted.Call{call}}
}

type history []corral.Event

func (h history) last() corral.Event {
	if len(h) == 0 {
		return corral.Event{}
	}
	return h[len(h)-1]
}

func (h history) of(kind corral.EventType) history {
	return slices.DeleteFunc(slices.Clone(h), func(event corral.Event) bool { return event.Type != kind })
}

func (h history) String() string {
	var text strings.Builder
	for _, e := range h {
		fmt.Fprintln(&text, e.Time.Format("04:05.000"), e.Type, e.Call, e.Decision, e.Status, e.Reply, e.Reason, e.Text)
	}
	return text.String()
}

var yes = corral.Answer{Reply: corral.Yes}

func TestMain(m *testing.M) {
	if site := os.Getenv(workerVariable); site != "" {
		if err := beWorker(site); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}
