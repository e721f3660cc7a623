package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const (
	undefinedTable = "42P01"
	readVersion    = `SELECT coalesce(max(version), 0) FROM corral_schema`
)

// migrations lead from each version of the tables to the next. Add to them, and never change one.
// Signed data is bytea, since json and text would not give every byte back.
var migrations = [...]string{`
	CREATE TABLE corral_runs (
		key     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		tenant  text NOT NULL,
		agent   text NOT NULL,
		run     text NOT NULL,
		writer  text,
		length  bigint NOT NULL,
		head    bytea,
		updated timestamptz NOT NULL DEFAULT now(),
		UNIQUE (tenant, agent, run)
	);
	CREATE INDEX corral_runs_by_use ON corral_runs (tenant, agent, updated, run);
	CREATE TABLE corral_lines (
		run_key  bigint NOT NULL REFERENCES corral_runs ON DELETE CASCADE,
		log      text NOT NULL,
		position bigint NOT NULL,
		line     bytea NOT NULL,
		PRIMARY KEY (run_key, log, position)
	);
	CREATE TABLE corral_questions (
		number   bigint GENERATED ALWAYS AS IDENTITY,
		run_key  bigint NOT NULL REFERENCES corral_runs ON DELETE CASCADE,
		tenant   text NOT NULL,
		agent    text NOT NULL,
		run      text NOT NULL,
		id       text NOT NULL,
		question bytea NOT NULL,
		answer   bytea,
		PRIMARY KEY (run_key, id)
	);
	CREATE INDEX corral_questions_by_run ON corral_questions (tenant, agent, run);
	CREATE TABLE corral_prompts (
		number bigint GENERATED ALWAYS AS IDENTITY,
		tenant text NOT NULL,
		agent  text NOT NULL,
		run    text NOT NULL,
		id     text NOT NULL,
		prompt bytea NOT NULL,
		PRIMARY KEY (tenant, agent, run, id)
	);`,

	// Version 2 numbers each log's lines without gaps, and adds what lists and sweeps need. It
	// renames length, so that a replica of version 1 that is still running can write nothing more.
	`
	ALTER TABLE corral_runs RENAME length TO changes;
	ALTER TABLE corral_runs
		ADD transcript_lines   bigint NOT NULL DEFAULT 0,
		ADD conversation_lines bigint NOT NULL DEFAULT 0,
		ADD summary            bytea,
		ADD status             text NOT NULL DEFAULT 'unfinished',
		ADD unfinished         boolean NOT NULL DEFAULT false;

	ALTER TABLE corral_lines DROP CONSTRAINT corral_lines_pkey;
	UPDATE corral_lines SET position = numbered.number
	FROM (SELECT run_key, log, position, row_number() OVER (PARTITION BY run_key, log ORDER BY position) AS number FROM corral_lines) AS numbered
	WHERE (corral_lines.run_key, corral_lines.log, corral_lines.position) = (numbered.run_key, numbered.log, numbered.position);
	ALTER TABLE corral_lines ADD PRIMARY KEY (run_key, log, position);

	UPDATE corral_runs SET
		transcript_lines   = (SELECT count(*) FROM corral_lines WHERE run_key = key AND log = 'transcript'),
		conversation_lines = (SELECT count(*) FROM corral_lines WHERE run_key = key AND log = 'conversation'),
		status = coalesce((
			SELECT CASE WHEN kind = 'finished' THEN substring(encode(line, 'escape') FROM ',"status":"([a-z]+)"') END
			FROM corral_lines, substring(encode(substring(line FOR 200), 'escape') FROM '"kind":"([a-z]+)"') AS kind
			WHERE run_key = key AND log = 'transcript' AND kind IN ('prompt', 'said', 'asked', 'answered', 'decided', 'finished')
			ORDER BY position DESC LIMIT 1
		), 'unfinished');
	CREATE INDEX corral_runs_by_status ON corral_runs (tenant, agent, (CASE WHEN writer IS NULL THEN status ELSE 'running' END), updated, run);
	CREATE INDEX corral_runs_active ON corral_runs (agent, tenant, run) WHERE writer IS NOT NULL OR unfinished;

	ALTER TABLE corral_questions ADD stored timestamptz NOT NULL DEFAULT clock_timestamp(), ADD deadline timestamptz;
	-- The true deadline is inside the signed question. One that has passed makes the sweep read it there.
	UPDATE corral_questions SET stored = runs.updated + number * interval '1 microsecond', deadline = runs.updated
	FROM corral_runs AS runs WHERE runs.key = run_key;
	CREATE INDEX corral_questions_by_age ON corral_questions (tenant, agent, stored, run, id) WHERE answer IS NULL;

	ALTER TABLE corral_prompts ADD stored timestamptz NOT NULL DEFAULT now();
	CREATE INDEX corral_prompts_by_age ON corral_prompts (tenant, agent, stored, run);`,
}

// migrate changes nothing if the tables are up to date, so a role that may not create tables can use them.
func (s *Store) migrate(ctx context.Context) error {
	var version int
	if err := s.pool.QueryRow(ctx, readVersion, s.unnamed).Scan(&version); err != nil && !hasCode(err, undefinedTable) {
		return err
	}
	if version >= len(migrations) {
		return checkVersion(version)
	}
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			SELECT pg_advisory_xact_lock(hashtext('corral_schema'));
			CREATE TABLE IF NOT EXISTS corral_schema (version integer PRIMARY KEY)`)
		if err != nil {
			return err
		}
		// Another replica may have done the work while this one waited for the lock.
		if err := tx.QueryRow(ctx, readVersion, s.unnamed).Scan(&version); err != nil {
			return err
		}
		for ; version < len(migrations); version++ {
			if _, err := tx.Exec(ctx, migrations[version]); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, `INSERT INTO corral_schema VALUES ($1)`, s.unnamed, version+1); err != nil {
				return err
			}
		}
		return checkVersion(version)
	})
}

func checkVersion(version int) error {
	if version > len(migrations) {
		return fmt.Errorf("they have version %d, newer than this Corral's %d: upgrade Corral", version, len(migrations))
	}
	return nil
}
