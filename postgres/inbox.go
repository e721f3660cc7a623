package postgres

import (
	"context"

	"github.com/corral/corral/runstore"
)

// Questions implements corral.Store.
func (s *Store) Questions(ctx context.Context, run runstore.Run) ([]runstore.Item, error) {
	which := isRun
	if run.ID == "" {
		which = `tenant = $1 AND agent = $2 AND run <> $3`
	}
	return query[runstore.Item](ctx, s, run, `SELECT run, id, question FROM corral_questions WHERE `+which+` AND answer IS NULL ORDER BY number`)
}

// Answer implements corral.Store.
func (s *Store) Answer(ctx context.Context, run runstore.Run, question string, answer []byte) error {
	done, err := s.exec(ctx, run, `UPDATE corral_questions SET answer = $5 WHERE `+isRun+` AND id = $4 AND answer IS NULL`, question, answer)
	if err == nil && done.RowsAffected() == 0 {
		return runstore.ErrNotWaiting
	}
	return err
}

// AnswerTo implements corral.Store.
func (s *Store) AnswerTo(ctx context.Context, run runstore.Run, question string) ([]byte, error) {
	rows, err := query[struct{ Answer []byte }](ctx, s, run, `SELECT answer FROM corral_questions WHERE `+isRun+` AND id = $4`, question)
	if len(rows) == 0 {
		return nil, err
	}
	return rows[0].Answer, nil
}

// Post implements corral.Store.
func (s *Store) Post(ctx context.Context, run runstore.Run, id string, prompt []byte) error {
	_, err := s.exec(ctx, run, `INSERT INTO corral_prompts (tenant, agent, run, id, prompt) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`, id, prompt)
	return err
}

// Prompts implements corral.Store.
func (s *Store) Prompts(ctx context.Context, run runstore.Run) ([]runstore.Item, error) {
	return query[runstore.Item](ctx, s, run, `SELECT run, id, prompt FROM corral_prompts WHERE `+isRun+` ORDER BY number`)
}
