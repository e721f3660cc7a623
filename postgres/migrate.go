package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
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
}

// migrate changes nothing if the tables are up to date, so a role that may not create tables can use them.
func migrate(ctx context.Context, pool *pgxpool.Pool) error {
	var version int
	if err := pool.QueryRow(ctx, readVersion).Scan(&version); err != nil && !hasCode(err, undefinedTable) {
		return err
	}
	if version >= len(migrations) {
		return checkVersion(version)
	}
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `
			SELECT pg_advisory_xact_lock(hashtext('corral_schema'));
			CREATE TABLE IF NOT EXISTS corral_schema (version integer PRIMARY KEY)`)
		if err != nil {
			return err
		}
		// Another replica may have done the work while this one waited for the lock.
		if err := tx.QueryRow(ctx, readVersion).Scan(&version); err != nil {
			return err
		}
		for ; version < len(migrations); version++ {
			if _, err := tx.Exec(ctx, migrations[version]); err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, `INSERT INTO corral_schema VALUES ($1)`, version+1); err != nil {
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
