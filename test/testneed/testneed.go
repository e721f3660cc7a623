// Package testneed lets a test skip on a machine that lacks something, except in CI.
package testneed

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" is not installed")
	}
	return path
}

// Missing skips the test with the reason, or fails it if CORRAL_TEST_ALL is 1.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CORRAL_TEST_ALL") == "1" {
		t.Fatal(reason + ", and CORRAL_TEST_ALL is set")
	}
	t.Skip(reason)
}
