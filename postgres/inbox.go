package postgres

import (
	"bytes"
	"context"

	"github.com/corral/corral/runstore"
)

// items returns the questions or prompts that a statement selects.
func (s *Store) items(ctx context.Context, run runstore.Run, sql string) (items []runstore.Item, err error) {
	rows, err := query[struct {
		ID   string
		Data []byte
	}](ctx, s, run, sql)
	for _, row := range rows {
		items = append(items, runstore.Item{Run: run.ID, ID: row.ID, Data: row.Data})
	}
	return items, err
}

// Questions implements corral.Store.
func (s *Store) Questions(ctx context.Context, run runstore.Run) ([]runstore.Item, error) {
	return s.items(ctx, run, `SELECT id, question FROM corral_questions WHERE `+isRun+` AND answer IS NULL ORDER BY number`)
}

// Answer implements corral.Store.
func (s *Store) Answer(ctx context.Context, run runstore.Run, question string, answer []byte) error {
	done, err := s.exec(ctx, run, `UPDATE corral_questions SET answer = $5 WHERE `+isRun+` AND id = $4 AND answer IS NULL`, question, answer)
	if err != nil || done.changed {
		return err
	}
	if done.inDoubt {
		if stored, err := s.AnswerTo(ctx, run, question); err != nil || bytes.Equal(stored, answer) {
			return err
		}
	}
	return runstore.ErrNotWaiting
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
	return s.items(ctx, run, `SELECT id, prompt FROM corral_prompts WHERE `+isRun+` ORDER BY number`)
}
