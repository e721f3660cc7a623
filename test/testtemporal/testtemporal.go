// Package testtemporal finds the Temporal server for tests.
package testtemporal

import (
	"os"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// Address returns the host and port that CORRAL_TEST_TEMPORAL names.
func Address(t testing.TB) string {
	t.Helper()
	address := os.Getenv("CORRAL_TEST_TEMPORAL")
	if address == "" {
		testneed.Missing(t, "CORRAL_TEST_TEMPORAL does not give the address of a Temporal server")
	}
	return address
}
