package cli_test

import (
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
)

func TestInitAsksForAKeyOnlyIfThereIsNone(t *testing.T) {
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "")
	for _, key := range []string{"", "a-dummy-key"} {
		t.Setenv("ANTHROPIC_API_KEY", key)
		for _, kind := range []string{"--coder", "--coder=false"} {
			var out strings.Builder
			config := cli.Config{Options: corral.Options{Home: t.TempDir(), Project: t.TempDir()}, Stdout: &out, Stderr: &out}
			if code := cli.Run(t.Context(), config, []string{"init", "--yes", kind}); code != 0 || strings.Contains(out.String(), "ANTHROPIC_API_KEY") != (key == "") {
				t.Errorf("with the key %q, init %s exited %d and said:\n%s", key, kind, code, &out)
			}
		}
	}
}
