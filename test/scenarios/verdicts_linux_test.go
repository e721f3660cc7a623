package scenarios

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/test/testneed"
)

func TestTheVerdictOnAHostIsInTheAuditLog(t *testing.T) {
	testneed.Program(t, "curl")
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	fetch, host := "curl -s --noproxy '' "+server.URL, "Bash host "+server.Listener.Addr().String()
	for mode, want := range map[corral.Mode]string{
		corral.Guided:     host + " deny web bo\n" + host + " allow web ann\n" + host + " allow web",
		corral.Autonomous: host + " deny web\n" + host + " deny web\n" + host + " deny web",
	} {
		s := newShellStage(t, fetch, fetch+"/a", fetch+"/b")
		s.session.Mode, s.session.Approver = mode, answering(new([]corral.Question), corral.Answer{By: "bo"}, corral.Answer{Reply: corral.Yes, By: "ann"})
		o := s.run("go")
		same(t, string(mode), o.actions(t), want)
		s.countsDenials(o, strings.Count(want, " deny "))
	}
}

func TestTheVerdictOnACommandsChangesIsInTheAuditLog(t *testing.T) {
	s := newShellStage(t, "echo first > AGENTS.md", "echo second > AGENTS.md")
	s.session.Approver = answering(new([]corral.Question), corral.Answer{By: "bo"}, corral.Answer{Reply: corral.Yes, By: "ann"})
	o := s.run("go")
	same(t, "actions", o.actions(t), "Bash landing AGENTS.md deny file-scope bo\nBash landing AGENTS.md allow file-scope ann")
	s.countsDenials(o, 1)
}
