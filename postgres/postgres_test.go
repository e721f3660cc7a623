package postgres_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/test/testpostgres"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t testing.TB, url string) *postgres.Store {
	t.Helper()
	store, err := postgres.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(store.Close)
	return store
}

// execute changes the tables behind the store's back.
func execute(t testing.TB, url, sql string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), sql)
	must(t, err)
}

func TestPostgresIsAStore(t *testing.T) { corraltest.Store(t, connect(t, testpostgres.URL(t))) }

func TestReplicasMayStartAtOnce(t *testing.T) {
	url := testpostgres.URL(t)
	var replicas sync.WaitGroup
	for range 4 {
		replicas.Go(func() {
			store, err := postgres.Connect(t.Context(), url)
			if err != nil {
				t.Error(err)
				return
			}
			store.Close()
		})
	}
	replicas.Wait()
}

func TestNewerTablesAreRefused(t *testing.T) {
	url := testpostgres.URL(t)
	connect(t, url)
	execute(t, url, `INSERT INTO corral_schema VALUES (99)`)
	if _, err := postgres.Connect(t.Context(), url); err == nil || !strings.Contains(err.Error(), "upgrade Corral") {
		t.Errorf("got %v", err)
	}
}
