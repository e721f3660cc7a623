package scenarios

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/runlog"
)

// auditLog returns the entries of a run's transcript, as they are on the disk.
func auditLog(t *testing.T, dir string) (entries []runlog.Entry) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, "transcript.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var entry runlog.Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, entry)
	}
	return entries
}

// actions returns a line for each verdict on anything but a call, and checks that the audit log has the same lines.
func (o outcome) actions(t *testing.T) string {
	t.Helper()
	var shown, logged []string
	for _, e := range o.of(corral.ActionDecision) {
		shown = append(shown, strings.TrimSpace(strings.Join([]string{e.Tool, e.Action, e.Target, string(e.Decision), e.Rule, e.By}, " ")))
	}
	for _, e := range auditLog(t, o.events[0].Dir) {
		if e.Kind == runlog.Judged {
			logged = append(logged, strings.TrimSpace(strings.Join([]string{e.Tool, e.Action, e.Target, e.Decision, e.Rule, e.By}, " ")))
		}
	}
	same(t, "the audit log", strings.Join(logged, "\n"), strings.Join(shown, "\n"))
	return strings.Join(shown, "\n")
}

func TestTheVerdictOnARedirectOrALandingIsInTheAuditLog(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		http.Redirect(out, in, map[string]string{"/": "/next", "/next": other.URL}[in.URL.Path], http.StatusFound)
	}))
	defer site.Close()
	s := newStage(t, scripted.Use("WebFetch", `{"url":"`+site.URL+`"}`), writeTurn("drafts/b.md", "b"))
	s.spec.Web = corral.Web{AllowedDomains: []string{site.Listener.Addr().String()}}
	o := s.run("go")
	same(t, "actions", o.actions(t), "WebFetch redirect "+site.URL+"/next allow\nWebFetch redirect "+other.URL+" deny web\nWrite landing drafts/b.md allow")
	s.countsDenials(o, 1)
}

// countsDenials checks the count in the last event, in the run's history and in its summary.
func (s *stage) countsDenials(o outcome, want int) {
	s.t.Helper()
	history, err := s.runs().History(s.t.Context(), o.last().Run)
	s.must(err)
	info, err := s.runs().Info(s.t.Context(), o.last().Run)
	s.must(err)
	same(s.t, "denials", [3]int{o.last().Denied, history[len(history)-1].Denied, info.Denied}, [3]int{want, want, want})
}
