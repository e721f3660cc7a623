// Package testpostgres gives a test a database of its own.
package testpostgres

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/corral/corral/test/testneed"
)

// URL returns the URL of an empty schema on the server that CORRAL_TEST_POSTGRES names.
// The schema is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	server := os.Getenv("CORRAL_TEST_POSTGRES")
	if server == "" {
		testneed.Missing(t, "CORRAL_TEST_POSTGRES does not give the URL of a PostgreSQL server")
	}
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	exec := func(sql string) {
		conn, err := pgx.Connect(context.Background(), server)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(context.Background())
		if _, err := conn.Exec(context.Background(), sql); err != nil {
			t.Fatal(err)
		}
	}
	schema := "test_" + strings.ToLower(rand.Text())
	exec("CREATE SCHEMA " + schema)
	t.Cleanup(func() { exec("DROP SCHEMA " + schema + " CASCADE") })
	settings := address.Query()
	settings.Set("search_path", schema)
	address.RawQuery = settings.Encode()
	return address.String()
}
