package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

func TestAnAnswerNamesWhatTheCommandAskedFor(t *testing.T) {
	testneed.Program(t, "curl")
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	listed, unlisted := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer listed.Close()
	defer unlisted.Close()
	const curl = "curl -s --noproxy '' "
	post := curl + "-d x " + listed.URL + "/issues"
	for _, c := range []struct{ command, answer, said, closing string }{
		{post, "approve", "Approved the request POST " + listed.URL + "/issues.", "finished: "},
		{post, "deny", "Denied the request POST " + listed.URL + "/issues.", ", 1 denied."},
		{curl + unlisted.URL, "deny", "Denied access to " + unlisted.Listener.Addr().String() + ".", ", 1 denied."},
		{"echo x > drafts/AGENTS.md", "deny", "Denied the file changes of Bash.", ", 1 denied."},
	} {
		s := newStudio(t, fmt.Sprintf("shell: {mainAgent: true, http: [{url: %q, write: ask}]}", listed.URL),
			scripted.Use("Bash", fmt.Sprintf(`{"command":%q}`, c.command)))
		var shown tape
		exits := s.start(strings.NewReader(""), &shown, &shown, "run", "--agent", s.project+"/agent.yaml", "--approvals", "wait", "go")
		said, _ := s.command(0, "", c.answer, s.wordAfter(&shown, "To say yes: corral approve"))
		exits(0)
		s.contains(said, c.said)
		s.contains(shown.String(), c.closing)
	}
}
