// Package postgres stores Corral's runs in PostgreSQL, so that any replica of a service can continue any run.
// Create a [Store] with [New] or [Connect], and set it in corral.Options together with a SigningKey.
//
// The store creates its own tables, whose names start with corral_, in the first schema of the connection's search
// path. Each operation is one statement that commits before it returns. A session holds no connection, transaction
// or lock, so a frozen worker blocks nobody.
//
// The store works through PgBouncer in transaction mode: it stops using named prepared statements as soon as one
// goes missing. After a serialization failure or a lost connection, the store retries the statement for up to 30
// seconds.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corral/corral/runstore"
)

const (
	// Rows are read in pages, so that no connection is held while the caller works. The first
	// is short, because opening a run begins with its first line alone.
	firstPage, laterPages = 16, 512
	listPage              = 128

	// isRun picks a run's rows by the first three arguments, which query supplies.
	isRun = `tenant = $1 AND agent = $2 AND run = $3`
)

// Store is a corral.Store that keeps runs in PostgreSQL. It is safe for concurrent use.
type Store struct {
	pool *pgxpool.Pool
	own  bool // Connect made the pool

	// Named statements are planned once, which nearly halves the time of a write. But each belongs
	// to one server connection, which a pooler may swap at any time.
	usual, unnamed pgx.QueryExecMode
	pooled         atomic.Bool // a named statement has shown that there is such a pooler
}

var _ runstore.Store = (*Store)(nil)

// New returns a store that uses your connection pool, after creating or migrating the tables. Any number of
// replicas may call New at the same time.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	mode := pool.Config().ConnConfig.DefaultQueryExecMode
	store := &Store{pool: pool, usual: mode, unnamed: mode}
	if mode == pgx.QueryExecModeCacheStatement {
		store.unnamed = pgx.QueryExecModeCacheDescribe
	}
	if err := store.migrate(ctx); err != nil {
		return nil, fmt.Errorf("preparing Corral's tables: %w", err)
	}
	return store, nil
}

// Connect is like New, but opens its own pool from a pgx connection string. The caller must Close the store.
func Connect(ctx context.Context, url string) (*Store, error) {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return nil, err
	}
	store, err := New(ctx, pool)
	if err != nil {
		pool.Close()
		return nil, err
	}
	store.own = true
	return store, nil
}

// Close closes the pool that Connect opened. It does not close a pool that was given to New.
func (s *Store) Close() {
	if s.own {
		s.pool.Close()
	}
}

// Stat implements corral.Store.
func (s *Store) Stat(ctx context.Context, run runstore.Run) (runstore.State, error) {
	rows, err := query[runstore.State](ctx, s, run, `SELECT head, writer IS NOT NULL, summary FROM corral_runs WHERE `+isRun)
	if err != nil {
		return runstore.State{}, err
	}
	if len(rows) == 0 {
		return runstore.State{}, runstore.ErrNoRun
	}
	return rows[0], nil
}

// Lines implements corral.Store.
func (s *Store) Lines(ctx context.Context, run runstore.Run, log runstore.Log, skip int64) iter.Seq2[[]byte, error] {
	type row struct {
		Position int64
		Line     []byte
	}
	return func(yield func([]byte, error) bool) {
		last := row{Position: skip}
		for size := firstPage; ; size = laterPages {
			page, err := query[row](ctx, s, run, `
				SELECT position, line FROM corral_lines
				WHERE run_key = (SELECT key FROM corral_runs WHERE `+isRun+`) AND log = $4 AND position > $5
				ORDER BY position LIMIT $6`, string(log), last.Position, size)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, last = range page {
				if !yield(last.Line, nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
		}
	}
}

// Delete implements corral.Store.
func (s *Store) Delete(ctx context.Context, run runstore.Run) error {
	return s.remove(ctx, run, `
		WITH prompts AS (
			DELETE FROM corral_prompts WHERE `+isRun+`
			AND NOT EXISTS (SELECT FROM corral_runs WHERE `+isRun+` AND writer IS NOT NULL)
		)
		DELETE FROM corral_runs WHERE `+isRun+` AND writer IS NULL`)
}

// Prune implements corral.Store.
func (s *Store) Prune(ctx context.Context, run runstore.Run, before time.Time) error {
	return s.remove(ctx, run, `
		WITH pruned AS (
			DELETE FROM corral_runs WHERE `+isRun+` AND writer IS NULL AND updated < $4
			AND NOT EXISTS (SELECT FROM corral_prompts WHERE `+isRun+` AND stored >= $4)
			RETURNING key
		),
		prompts AS (DELETE FROM corral_prompts WHERE `+isRun+` AND stored < $4 AND EXISTS (SELECT FROM pruned))
		SELECT FROM pruned`, before)
}

// remove runs a statement that affects a row only if it has deleted the run.
func (s *Store) remove(ctx context.Context, run runstore.Run, sql string, args ...any) error {
	done, err := s.exec(ctx, run, sql, args...)
	if err != nil || done.changed {
		return err
	}
	err = s.whyNot(ctx, run)
	if done.inDoubt && errors.Is(err, runstore.ErrNoRun) {
		return nil
	}
	return err
}

// whyNot tells why a statement found no free run.
func (s *Store) whyNot(ctx context.Context, run runstore.Run) error {
	if _, err := s.Stat(ctx, run); err != nil {
		return err
	}
	return runstore.ErrBusy
}
