// Package postgres keeps Corral's runs in PostgreSQL, so that any replica of a service can go
// on with any run. Give a [Store] to corral.Options, together with a signing key.
//
// It makes its own tables, whose names start with corral_, in the first schema of the
// connection's search path. Each request is one statement that commits before it returns. No
// connection, transaction or lock is held for a session, so a frozen worker blocks nobody.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corral/corral/runstore"
)

const (
	// timeout bounds each statement, since a run's end is recorded even after its context has ended.
	timeout = 30 * time.Second
	// Rows are read in pages, so that no connection is held while the caller works. The first
	// is short, because a listing needs only a run's first line.
	firstPage, laterPages = 16, 512

	// isRun picks a run's rows by the first three arguments, which Store.exec and query supply.
	isRun = `tenant = $1 AND agent = $2 AND run = $3`
)

// Store is a corral.Store. It is safe for concurrent use.
type Store struct {
	pool *pgxpool.Pool
	own  bool // Open made the pool
}

var _ runstore.Store = (*Store)(nil)

// New returns a store on the host's pool, after it has made or migrated the tables.
// Any number of replicas may call it at once.
func New(ctx context.Context, pool *pgxpool.Pool) (*Store, error) {
	if err := migrate(ctx, pool); err != nil {
		return nil, fmt.Errorf("preparing Corral's tables: %w", err)
	}
	return &Store{pool: pool}, nil
}

// Connect is like New, with a pool of its own for a connection string as pgx takes it. The caller must Close it.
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

// Close closes the pool, if Connect made it.
func (s *Store) Close() {
	if s.own {
		s.pool.Close()
	}
}

func (s *Store) exec(ctx context.Context, run runstore.Run, sql string, args ...any) (pgconn.CommandTag, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return s.pool.Exec(ctx, sql, append([]any{run.Tenant, run.Agent, run.ID}, args...)...)
}

// query returns every row, as a struct with a field for each column.
func query[Row any](ctx context.Context, s *Store, run runstore.Run, sql string, args ...any) ([]Row, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	rows, _ := s.pool.Query(ctx, sql, append([]any{run.Tenant, run.Agent, run.ID}, args...)...) // the rows carry the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// Stat implements corral.Store.
func (s *Store) Stat(ctx context.Context, run runstore.Run) (runstore.State, error) {
	rows, err := query[runstore.State](ctx, s, run, `SELECT head, writer IS NOT NULL FROM corral_runs WHERE `+isRun)
	if err != nil {
		return runstore.State{}, err
	}
	if len(rows) == 0 {
		return runstore.State{}, runstore.ErrNoRun
	}
	return rows[0], nil
}

// Lines implements corral.Store.
func (s *Store) Lines(ctx context.Context, run runstore.Run, log runstore.Log) iter.Seq2[[]byte, error] {
	type row struct {
		Position int64
		Line     []byte
	}
	return func(yield func([]byte, error) bool) {
		var last row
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

// List implements corral.Store. A run that changes meanwhile moves to the front, and may be missed.
func (s *Store) List(ctx context.Context, owner runstore.Owner) iter.Seq2[runstore.Listed, error] {
	return func(yield func(runstore.Listed, error) bool) {
		last := runstore.Listed{Updated: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}
		for {
			page, err := query[runstore.Listed](ctx, s, runstore.Run{Owner: owner, ID: last.ID}, `
				SELECT run, updated FROM corral_runs
				WHERE tenant = $1 AND agent = $2 AND (updated, run) < ($4, $3)
				ORDER BY updated DESC, run DESC LIMIT $5`, last.Updated, laterPages)
			if err != nil {
				yield(runstore.Listed{}, err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < laterPages {
				return
			}
		}
	}
}

// Delete implements corral.Store.
func (s *Store) Delete(ctx context.Context, run runstore.Run) error {
	deleted, err := s.exec(ctx, run, `
		WITH prompts AS (
			DELETE FROM corral_prompts WHERE `+isRun+`
			AND NOT EXISTS (SELECT FROM corral_runs WHERE `+isRun+` AND writer IS NOT NULL)
		)
		DELETE FROM corral_runs WHERE `+isRun+` AND writer IS NULL`)
	if err != nil || deleted.RowsAffected() == 1 {
		return err
	}
	return s.whyNot(ctx, run)
}

// whyNot tells why a statement found no free run.
func (s *Store) whyNot(ctx context.Context, run runstore.Run) error {
	if _, err := s.Stat(ctx, run); err != nil {
		return err
	}
	return runstore.ErrBusy
}

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}
