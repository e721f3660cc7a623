package corral_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func TestOptionalPackagesAreLinkedOnlyByThoseWhoImportThem(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), testneed.Program(t, "go"), "list", "-deps", ".", "./corraltest", "./cmd/corral").Output()
	if err != nil || !strings.Contains(string(out), "corral/runstore") {
		t.Fatalf("%v: %s", err, out)
	}
	for _, module := range []string{"github.com/jackc/", "go.temporal.io/"} {
		if strings.Contains(string(out), module) {
			t.Errorf("%s is linked", module)
		}
	}
}
