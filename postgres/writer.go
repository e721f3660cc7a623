package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/corral/corral/runstore"
)

// applyChange follows a statement "target" that gives the run's key and the new lengths of its logs if the change
// may be made, and no row if it may not. Its arguments come from writer.apply.
//
// Only a durable change waits for the disk. That takes with it all that was committed before.
const applyChange = `,
	lines AS (
		INSERT INTO corral_lines (run_key, log, position, line)
		SELECT key, log, position, line
		FROM target, LATERAL (VALUES ('transcript', transcript_lines, $7::bytea), ('conversation', conversation_lines, $8::bytea)) AS added (log, position, line)
		WHERE line IS NOT NULL
	),
	asked AS (
		INSERT INTO corral_questions (run_key, tenant, agent, run, id, question, deadline)
		SELECT key, $1, $2, $3, $9, $10, $17::timestamptz FROM target WHERE $9::text <> ''
		ON CONFLICT DO NOTHING
	),
	settled AS (DELETE FROM corral_questions WHERE $11::text <> '' AND run_key = (SELECT key FROM target) AND id = $11),
	taken AS (DELETE FROM corral_prompts WHERE $12::text <> '' AND ` + isRun + ` AND id = $12 AND EXISTS (SELECT FROM target))
	SELECT CASE WHEN NOT $13::boolean THEN set_config('synchronous_commit', 'off', true) END FROM target`

const (
	createRun = `
		WITH target AS (
			INSERT INTO corral_runs (tenant, agent, run, writer, changes, head, transcript_lines, conversation_lines, summary, status, unfinished)
			VALUES ($1, $2, $3, $4, $5::bigint + 1, $6, num_nonnulls($7::bytea), num_nonnulls($8::bytea), $14, $15, $16)
			ON CONFLICT DO NOTHING RETURNING key, transcript_lines, conversation_lines
		)` + applyChange
	appendToRun = `
		WITH target AS (
			UPDATE corral_runs SET
				changes = changes + 1, updated = now(), head = coalesce($6::bytea, head),
				transcript_lines   = transcript_lines + num_nonnulls($7::bytea),
				conversation_lines = conversation_lines + num_nonnulls($8::bytea),
				summary    = CASE WHEN $6::bytea IS NULL THEN summary ELSE $14 END,
				status     = CASE WHEN $6::bytea IS NULL THEN status ELSE $15 END,
				unfinished = CASE WHEN $6::bytea IS NULL THEN unfinished ELSE $16 END
			WHERE ` + isRun + ` AND writer = $4 AND changes = $5 RETURNING key, transcript_lines, conversation_lines
		)` + applyChange
)

type writer struct {
	store   *Store
	run     runstore.Run
	name    string // random; the run's row has it for as long as this writer may append
	changes int64  // how many the run has had
	// failure is set once a change may or may not have been made. A later change could be mistaken
	// for that one, so the writer makes no more.
	failure error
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
	rows, err := query[struct{ Changes int64 }](ctx, s, run,
		`UPDATE corral_runs SET writer = $4 WHERE `+isRun+` AND (writer IS NULL OR writer = $4 OR $5) RETURNING changes`, w.name, takeOver)
	if err != nil {
		return nil, w.abandon(ctx, err)
	}
	if len(rows) == 0 {
		return nil, s.whyNot(ctx, run)
	}
	w.changes = rows[0].Changes
	return w, nil
}

// abandon frees the run, in case a statement that failed took it all the same.
func (w *writer) abandon(ctx context.Context, cause error) error {
	if !errors.Is(cause, runstore.ErrExists) {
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
	if w.failure != nil {
		return w.failure
	}
	var ask runstore.Item
	if change.Ask != nil {
		ask = *change.Ask
	}
	var deadline *time.Time
	if !ask.Deadline.IsZero() {
		deadline = &ask.Deadline
	}
	done, err := w.store.exec(ctx, w.run, sql, w.name, w.changes,
		change.Head, change.Transcript, change.Conversation, ask.ID, ask.Data, change.Settled, change.Taken, change.Durable,
		change.Summary, change.Status, change.Unfinished, deadline)
	if err == nil && !done.changed && done.inDoubt {
		done.changed, err = w.madeChange(ctx)
	}
	switch {
	case err != nil && done.inDoubt:
		w.failure = err
		return err
	case err != nil:
		return err
	case !done.changed:
		return refusal
	}
	w.changes++
	return nil
}

// madeChange reports whether an attempt whose reply was lost had committed. It writes the row
// again, because that waits for the disk, as a durable change must.
func (w *writer) madeChange(ctx context.Context) (bool, error) {
	done, err := w.store.exec(ctx, w.run, `UPDATE corral_runs SET writer = $4 WHERE `+isRun+` AND writer = $4 AND changes = $5`, w.name, w.changes+1)
	return done.changed, err
}

func (w *writer) Close(ctx context.Context) error {
	_, err := w.store.exec(ctx, w.run, `UPDATE corral_runs SET writer = NULL WHERE `+isRun+` AND writer = $4`, w.name)
	return err
}
