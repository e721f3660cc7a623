package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
)

func TestTheRecordHasEachChangeOfStateOnce(t *testing.T) {
	s := newStage(t, readTurn("drafts/a.md"), readTurn("sources/tides.txt"))
	session := s.start()
	send(t.Context(), session, "go")
	s.must(session.SetMode(corral.Plan))
	stored := s.stored()
	same(t, "exposures", strings.Count(stored, `"kind":"exposed"`), 1)
	same(t, "changes of mode", strings.Count(stored, `"kind":"mode"`), 1)
	lacks(t, stored, `"facts":{}`)
}

func TestAnInterruptedQuestionIsRecordedWithACode(t *testing.T) {
	s := newTill(t, refundTurn("a"))
	s.must(interruptAtQuestion(s.stage).Close())
	holds(t, s.stored(), `"cause":"run_ended"`)
}

func TestWithoutTheListOfMarkedFilesNoFileReachesTheModel(t *testing.T) {
	s := newStage(t, readTurn("sources/tides.txt"))
	s.must(os.WriteFile(filepath.Join(s.home, "written.jsonl"), []byte(`{"version":99}`+"\n"), 0o600))
	s.run("go")
	holds(t, s.model.Text(), "the result is withheld")
	s.write("CLAUDE.md", "@sources/tides.txt")
	same(t, "status with an import", s.run("go").last().Status, corral.Failed)
	lacks(t, s.model.Text(), "high water")
}

func TestTheUserHearsThatAVersionCouldNotBeRecorded(t *testing.T) {
	s := newStage(t, readTurn("drafts/a.md"))
	s.session.ID = "ticket-1"
	session := s.start()
	s.must(os.MkdirAll(filepath.Join(s.home, "agents/trial/undo/ticket-1/seen.jsonl"), 0o700))
	holds(t, send(t.Context(), session, "go").text(corral.Warning), "could not be recorded")
}
