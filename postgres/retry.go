package postgres

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/corral/corral/runstore"
)

const (
	// timeout bounds a statement with all its attempts, since a run's end is recorded even after its context has ended.
	timeout                  = 30 * time.Second
	firstPause, longestPause = 2 * time.Millisecond, 500 * time.Millisecond

	serializationFailure, deadlock    = "40001", "40P01"
	statementExists, statementMissing = "42P05", "26000"
)

// outcome is what is known of a statement that writes.
type outcome struct {
	changed bool // its last attempt affected a row
	inDoubt bool // an attempt got no reply, and may have committed
}

// exec runs a statement that is safe to repeat. Its first three arguments are the run's names.
func (s *Store) exec(ctx context.Context, run runstore.Run, sql string, args ...any) (done outcome, err error) {
	done.inDoubt, err = s.retry(ctx, func(ctx context.Context) error {
		tag, err := s.pool.Exec(ctx, sql, arguments(s.mode(), run, args)...)
		done.changed = err == nil && tag.RowsAffected() > 0
		return err
	})
	return done, err
}

// query is like exec, and returns every row as a struct with a field for each column.
func query[Row any](ctx context.Context, s *Store, run runstore.Run, sql string, args ...any) ([]Row, error) {
	return queryIn[Row](ctx, s, s.mode, run, sql, args)
}

// queryList is query for a statement whose best plan depends on its arguments.
func queryList[Row any](ctx context.Context, s *Store, run runstore.Run, sql string, args ...any) ([]Row, error) {
	return queryIn[Row](ctx, s, func() pgx.QueryExecMode { return s.unnamed }, run, sql, args)
}

func queryIn[Row any](ctx context.Context, s *Store, mode func() pgx.QueryExecMode, run runstore.Run, sql string, args []any) (all []Row, err error) {
	_, err = s.retry(ctx, func(ctx context.Context) (err error) {
		rows, _ := s.pool.Query(ctx, sql, arguments(mode(), run, args)...) // the rows carry the error
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
		return err
	})
	return all, err
}

func (s *Store) mode() pgx.QueryExecMode {
	if s.pooled.Load() {
		return s.unnamed
	}
	return s.usual
}

func arguments(mode pgx.QueryExecMode, run runstore.Run, more []any) []any {
	return append([]any{mode, run.Tenant, run.Agent, run.ID}, more...)
}

// retry repeats an attempt that lost a conflict with another transaction, or lost its connection or its statement.
func (s *Store) retry(ctx context.Context, attempt func(context.Context) error) (inDoubt bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err = attempt(ctx)
		switch {
		case err == nil:
			return inDoubt, nil
		case ctx.Err() != nil, isDisconnection(err):
			inDoubt = true
		case hasCode(err, statementExists, statementMissing):
			s.pooled.Store(true)
		case !hasCode(err, serializationFailure, deadlock):
			return inDoubt, err
		}
		select {
		case <-ctx.Done():
			return inDoubt, errors.Join(err, ctx.Err())
		case <-time.After(rand.N(pause)): // at random, so that two that conflicted do not meet again
		}
	}
}

// isDisconnection reports whether the server, or a pooler in front of it, went away or is restarting.
func isDisconnection(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		const connectionClass, shutdown, crash, starting = "08", "57P01", "57P02", "57P03"
		return strings.HasPrefix(failure.Code, connectionClass) || hasCode(err, shutdown, crash, starting)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

func hasCode(err error, codes ...string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, failure.Code)
}
