package scenarios

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

func TestACommandThatReachesAHostExposes(t *testing.T) {
	testneed.Program(t, "curl")
	site := httptest.NewServer(http.NotFoundHandler())
	defer site.Close()
	for url, want := range map[string]int{site.URL: 0, "http://unlisted.invalid/": 1} {
		s := newShellStage(t)
		s.model = scripted.New(scripted.Use("Bash", `{"command":"curl -s `+url+`"}`), scripted.Use("send", ""))
		s.spec.Untrusted = corral.Untrusted{Paths: corral.List{}, Tools: corral.List{}}
		s.spec.Shell.MainAgent, s.spec.Shell.AllowedHosts = true, []string{site.Listener.Addr().String()}
		sent := s.withSender()
		s.run("go")
		same(t, "calls of send after "+url, *sent, want)
	}
}
