package scenarios

import (
	"encoding/base64"
	"os/exec"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

func TestErasingATenantForgetsThePathsInItsRepositorysHistory(t *testing.T) {
	testneed.Program(t, "git")
	s := newShellStage(t)
	s.spec.Sources, s.spec.Subagents, s.spec.Shell.MainAgent = corral.Folder{}, nil, true
	cached := func(tenant string) string { return base64.StdEncoding.EncodeToString([]byte(tenant + "-diagnosis")) }
	for _, tenant := range []string{"walrus", "badger"} {
		s.session.Tenant, s.session.Project = tenant, t.TempDir()
		commit := exec.Command("sh", "-ec", "git init -q; touch $0-diagnosis; git add .; git -c user.name=A -c user.email=a@example.com commit -qm first", tenant)
		commit.Dir = s.session.Project
		s.must(commit.Run())
		s.model = scripted.New(scripted.Use("Bash", `{"command":"true"}`))
		same(t, "verdicts", s.run("go").verdicts(), "allow")
		holds(t, s.stored(), cached(tenant))
	}
	s.session = corral.SessionOptions{Tenant: "walrus"}
	s.must(s.runs().Erase(t.Context()))
	lacks(t, s.stored(), cached("walrus"))
	holds(t, s.stored(), cached("badger"))
}
