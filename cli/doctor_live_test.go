package cli_test

import (
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestDoctorLiveSaysTheCostAndReportsEachCheck(t *testing.T) {
	f := newFolder(t, map[string]string{"agent.yaml": "name: a\n"})
	for _, test := range []struct {
		flags, want []string
		code        int
	}{
		{nil, []string{"No problems."}, 0},
		{[]string{"--live", "--model", "haiku"}, []string{"claude-haiku-5-5", "roughly $0.01", "text          ok", "tool-call     problem", "Fix: Use a model that calls tools"}, 1},
		{[]string{"--live", "--json"}, []string{`"check":"live-text","level":"ok"`}, 1},
	} {
		var out strings.Builder
		model := scripted.New() // it says the same to every request
		options := corral.Options{Home: f.home, Project: f.dir, Endpoint: corral.Endpoint{URL: scripted.URL, Client: model.Client()}}
		code := cli.Run(t.Context(), cli.Config{Options: options, Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out}, append([]string{"doctor"}, test.flags...))
		if asked := len(model.Requests()) > 0; code != test.code || asked != (test.flags != nil) {
			t.Errorf("%q exited %d after %d requests:\n%s", test.flags, code, len(model.Requests()), &out)
		}
		for _, part := range test.want {
			if !strings.Contains(out.String(), part) {
				t.Errorf("%q did not print %q:\n%s", test.flags, part, &out)
			}
		}
	}
}
