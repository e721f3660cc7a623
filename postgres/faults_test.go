package postgres_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/runstore"
	"github.com/corral/corral/test/testpostgres"
)

var signingKey = bytes.Repeat([]byte("k"), 32)

// connectWith returns a store on a pool whose settings a test has changed.
func connectWith(t testing.TB, url string, change func(*pgxpool.Config)) *postgres.Store {
	t.Helper()
	config, err := pgxpool.ParseConfig(url)
	must(t, err)
	change(config)
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	must(t, err)
	t.Cleanup(pool.Close)
	store, err := postgres.New(t.Context(), pool)
	must(t, err)
	return store
}

// doRuns does 40 runs of one payment each, eight at a time.
func doRuns(t *testing.T, store corral.Store) {
	var paid atomic.Int64
	pay := corral.NewTool(corral.ToolInfo{Name: "pay"}, func(context.Context, struct{}) (int64, error) { return paid.Add(1), nil })
	agent, err := corral.New(corral.Spec{Name: "desk", AllowedTools: []string{"pay"}}, corral.Options{
		Home: t.TempDir(), Store: store, SigningKey: signingKey, Tools: []corral.Tool{pay},
		Endpoint: corraltest.NewSharedModel("desk", corraltest.Call("pay", nil), corraltest.Say("It is paid.")).Endpoint(),
	})
	must(t, err)
	runs, err := agent.Runs(corral.SessionOptions{})
	must(t, err)
	doRun := func(id string) error {
		if err := runs.Post(t.Context(), id, corral.Prompt{Words: "Pay " + id}); err != nil {
			return err
		}
		session, err := agent.Start(t.Context(), corral.SessionOptions{ID: id})
		if err != nil {
			return err
		}
		defer session.Close()
		for _, err := range session.Continue(t.Context()) {
			if err != nil {
				return err
			}
		}
		_, err = runs.Verify(t.Context(), id)
		return err
	}
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for i := range 5 {
				if err := doRun(fmt.Sprintf("run-%d-%d", worker, i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	workers.Wait()
	finished, err := runs.ListPage(t.Context(), corral.ListOptions{Status: corral.Finished})
	if err != nil || len(finished.Items) != 40 || paid.Load() != 40 {
		t.Errorf("%d runs finished with %d payments: %v", len(finished.Items), paid.Load(), err)
	}
}

func TestThroughPgBouncerInTransactionMode(t *testing.T) {
	store := connect(t, testpostgres.Pooled(t, testpostgres.URL(t))+"&pool_max_conns=8")
	doRuns(t, store)
	corraltest.Store(t, store)
}

func TestWithSerializableAsTheDefault(t *testing.T) {
	store := connect(t, testpostgres.URL(t)+"&pool_max_conns=8&default_transaction_isolation=serializable")
	doRuns(t, store)
	corraltest.Store(t, store)
}

// lossyConn loses the reply to a statement that has committed, whenever lose says so.
type lossyConn struct {
	net.Conn
	lose func() bool
}

func (c lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	// A CommandComplete message, and then ReadyForQuery.
	completed := bytes.Contains(p[:n], []byte("C\x00\x00\x00")) && bytes.HasSuffix(p[:n], []byte("Z\x00\x00\x00\x05I"))
	if completed && c.lose() {
		_ = c.Close()
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func connectLossy(t *testing.T, lose func() bool) *postgres.Store {
	return connectWith(t, testpostgres.URL(t), func(config *pgxpool.Config) {
		config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
		config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			return lossyConn{conn, lose}, err
		}
	})
}

func TestACommitWhoseReplyIsLostCountsOnce(t *testing.T) {
	var armed atomic.Bool
	ctx, store := t.Context(), connectLossy(t, func() bool { return armed.Swap(false) })
	losing := func(what string, do func() error) {
		t.Helper()
		armed.Store(true)
		if err := do(); err != nil || armed.Load() {
			t.Fatalf("%s gave %v, and its reply was lost: %v", what, err, !armed.Load())
		}
	}
	run := runstore.Run{Owner: runstore.Owner{Agent: "desk"}, ID: "ticket-1"}
	line := runstore.Change{Transcript: []byte(`{}`), Head: []byte(`{}`), Ask: &runstore.Item{ID: "q", Data: []byte("may I?")}}
	var writer runstore.Writer
	losing("Create", func() (err error) { writer, err = store.Create(ctx, run, line); return err })
	losing("Append", func() error { return writer.Append(ctx, line) })
	losing("Close", func() error { return writer.Close(ctx) })
	losing("Answer", func() error { return store.Answer(ctx, run, "q", []byte("yes")) })
	losing("Post", func() error { return store.Post(ctx, run, "p", []byte("hello")) })
	losing("Open", func() (err error) { writer, err = store.Open(ctx, run, false); return err })
	must(t, writer.Append(ctx, line))
	must(t, writer.Close(ctx))

	var lines int
	for _, err := range store.Lines(ctx, run, runstore.Transcript, 0) {
		must(t, err)
		lines++
	}
	if prompts, _ := store.Prompts(ctx, run); lines != 3 || len(prompts) != 1 {
		t.Errorf("the run has %d lines and %d prompts", lines, len(prompts))
	}
	losing("Delete", func() error { return store.Delete(ctx, run) })
}
