package postgres

import (
	"context"
	"crypto/rand"

	"github.com/corral/corral/runstore"
)

// applyChange follows a statement "target" that gives the run's key and new length if the change
// may be made, and no row if it may not. Its arguments come from writer.apply.
//
// Only a durable change waits for the disk. That takes with it all that was committed before.
const applyChange = `,
	lines AS (
		INSERT INTO corral_lines (run_key, log, position, line)
		SELECT key, log, length, line
		FROM target, (VALUES ('transcript', $7::bytea), ('conversation', $8::bytea)) AS added (log, line)
		WHERE line IS NOT NULL
	),
	asked AS (
		INSERT INTO corral_questions (run_key, tenant, agent, run, id, question)
		SELECT key, $1, $2, $3, $9, $10 FROM target WHERE $9::text <> ''
		ON CONFLICT DO NOTHING
	),
	settled AS (DELETE FROM corral_questions WHERE $11::text <> '' AND run_key = (SELECT key FROM target) AND id = $11),
	taken AS (DELETE FROM corral_prompts WHERE $12::text <> '' AND ` + isRun + ` AND id = $12 AND EXISTS (SELECT FROM target))
	SELECT CASE WHEN NOT $13::boolean THEN set_config('synchronous_commit', 'off', true) END FROM target`

const (
	createRun = `
		WITH target AS (
			INSERT INTO corral_runs (tenant, agent, run, writer, length, head) VALUES ($1, $2, $3, $4, $5::bigint + 1, $6)
			ON CONFLICT DO NOTHING RETURNING key, length
		)` + applyChange
	appendToRun = `
		WITH target AS (
			UPDATE corral_runs SET length = length + 1, head = coalesce($6, head), updated = now()
			WHERE ` + isRun + ` AND writer = $4 AND length = $5 RETURNING key, length
		)` + applyChange
)

type writer struct {
	store  *Store
	run    runstore.Run
	name   string // random; the run's row has it for as long as this writer may append
	length int64  // how many changes the run has had
}

// Create implements corral.Store.
func (s *Store) Create(ctx context.Context, run runstore.Run, first runstore.Change) (runstore.Writer, error) {
	w := &writer{store: s, run: run, name: rand.Text()}
	if err := w.apply(ctx, createRun, first, runstore.ErrExists); err != nil {
		return nil, w.abandon(ctx, err)
	}
	return w, nil
}

// Open implements corral.Store.
func (s *Store) Open(ctx context.Context, run runstore.Run, takeOver bool) (runstore.Writer, error) {
	w := &writer{store: s, run: run, name: rand.Text()}
	rows, err := query[struct{ Length int64 }](ctx, s, run,
		`UPDATE corral_runs SET writer = $4 WHERE `+isRun+` AND (writer IS NULL OR $5) RETURNING length`, w.name, takeOver)
	if err != nil {
		return nil, w.abandon(ctx, err)
	}
	if len(rows) == 0 {
		return nil, s.whyNot(ctx, run)
	}
	w.length = rows[0].Length
	return w, nil
}

// abandon frees the run, in case a statement that was cancelled took it all the same.
func (w *writer) abandon(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		_ = w.Close(context.WithoutCancel(ctx))
	}
	return cause
}

func (w *writer) Append(ctx context.Context, change runstore.Change) error {
	noData := change.Transcript == nil && change.Conversation == nil && change.Head == nil
	if noData && change.Ask == nil && change.Settled == "" && change.Taken == "" && !change.Durable {
		return nil
	}
	return w.apply(ctx, appendToRun, change, runstore.ErrBusy)
}

func (w *writer) apply(ctx context.Context, sql string, change runstore.Change, refusal error) error {
	var ask runstore.Item
	if change.Ask != nil {
		ask = *change.Ask
	}
	done, err := w.store.exec(ctx, w.run, sql, w.name, w.length,
		change.Head, change.Transcript, change.Conversation, ask.ID, ask.Data, change.Settled, change.Taken, change.Durable)
	if err != nil {
		return err
	}
	if done.RowsAffected() == 0 {
		return refusal
	}
	w.length++
	return nil
}

func (w *writer) Close(ctx context.Context) error {
	_, err := w.store.exec(ctx, w.run, `UPDATE corral_runs SET writer = NULL WHERE `+isRun+` AND writer = $4`, w.name)
	return err
}
