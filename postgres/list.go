package postgres

import (
	"context"
	"iter"
	"time"

	"github.com/corral/corral/runstore"
)

// pages yields the rows of one statement after another. Each is given the last row so far, or first.
func pages[Row any](first Row, next func(last Row) ([]Row, error)) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for last := first; ; {
			page, err := next(last)
			if err != nil {
				yield(*new(Row), err)
				return
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
			if len(page) < listPage {
				return
			}
		}
	}
}

func orEndOfTime(t time.Time) time.Time {
	if t.IsZero() {
		return time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return t
}

// listRuns merges two index scans: of the runs, and of the first prompts of runs that do not exist
// yet. The server plans it for each call's arguments, so the tests of $7 cost nothing.
const listRuns = `
	(
		SELECT run, updated, false, summary, writer IS NOT NULL FROM corral_runs
		WHERE tenant = $1 AND agent = $2 AND (updated, run) < ($4, $3) AND updated >= $5
		AND ($7::text = '' OR CASE WHEN writer IS NULL THEN status ELSE 'running' END = $7)
		ORDER BY updated DESC, run DESC LIMIT $6
	) UNION ALL (
		SELECT run, stored, true, NULL, false FROM corral_prompts AS first
		WHERE tenant = $1 AND agent = $2 AND (stored, run) < ($4, $3) AND stored >= $5 AND $7 IN ('', 'queued')
		AND NOT EXISTS (SELECT FROM corral_runs WHERE tenant = $1 AND agent = $2 AND run = first.run OFFSET 0)
		AND number = (SELECT min(number) FROM corral_prompts WHERE tenant = $1 AND agent = $2 AND run = first.run)
		ORDER BY stored DESC, run DESC LIMIT $6
	)
	ORDER BY 2 DESC, 1 DESC LIMIT $6`

// List implements corral.Store. A run that changes meanwhile moves to the front, and may be missed.
func (s *Store) List(ctx context.Context, owner runstore.Owner, q runstore.Query) iter.Seq2[runstore.Listed, error] {
	start := runstore.Listed{Updated: orEndOfTime(q.Before)}
	if !q.After.Time.IsZero() && q.After.Time.Before(start.Updated) {
		start = runstore.Listed{Updated: q.After.Time, ID: q.After.Run}
	}
	return pages(start, func(last runstore.Listed) ([]runstore.Listed, error) {
		return queryList[runstore.Listed](ctx, s, runstore.Run{Owner: owner, ID: last.ID}, listRuns, last.Updated, q.Since, listPage, q.Status)
	})
}

// ListQuestions implements corral.Store.
func (s *Store) ListQuestions(ctx context.Context, owner runstore.Owner, q runstore.Query) iter.Seq2[runstore.Item, error] {
	start := runstore.Item{Stored: q.Since}
	if !q.After.Time.Before(q.Since) {
		start = runstore.Item{Stored: q.After.Time, Run: q.After.Run, ID: q.After.Question}
	}
	return pages(start, func(last runstore.Item) ([]runstore.Item, error) {
		return queryList[runstore.Item](ctx, s, runstore.Run{Owner: owner, ID: last.Run}, `
			SELECT run, id, question, coalesce(deadline, $8), stored FROM corral_questions
			WHERE tenant = $1 AND agent = $2 AND answer IS NULL AND (stored, run, id) > ($4, $3, $5) AND stored < $6
			ORDER BY stored, run, id LIMIT $7`, last.Stored, last.ID, orEndOfTime(q.Before), listPage, time.Time{})
	})
}

// Active implements corral.Store.
func (s *Store) Active(ctx context.Context, agent string) iter.Seq2[runstore.Run, error] {
	return pages(runstore.Run{Owner: runstore.Owner{Agent: agent}}, func(last runstore.Run) ([]runstore.Run, error) {
		const from = `SELECT tenant, agent, run FROM `
		const where = ` WHERE agent = $2 AND (tenant, run) > ($1, $3)`
		return queryList[runstore.Run](ctx, s, last,
			from+`corral_runs`+where+` AND (writer IS NOT NULL OR unfinished) UNION `+
				from+`corral_questions`+where+` AND (answer IS NOT NULL OR deadline <= now()) UNION `+
				from+`corral_prompts`+where+` ORDER BY tenant, run LIMIT $4`, listPage)
	})
}
