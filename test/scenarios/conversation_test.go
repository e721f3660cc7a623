package scenarios

import (
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

func lastRequest(s *stage) *scripted.Request {
	requests := s.model.Requests()
	return requests[len(requests)-1]
}

func TestAConversationIsSummarisedBeforeItFillsTheContext(t *testing.T) {
	nearlyFull := readTurn("sources/tides.txt")
	nearlyFull.Usage = &convo.Usage{InputTokens: 900_000}
	for name, turns := range map[string][]scripted.Turn{
		"by its usage":  {nearlyFull},
		"by an API 400": {readTurn("sources/tides.txt"), scripted.TooLong()},
	} {
		s := newStage(t, append(turns, writeTurn("drafts/b.md", "x"))...)
		s.write("AGENTS.md", "Answer in verse.")
		same(t, name, s.run("the walrus").last().Status, corral.Finished)
		same(t, "file", s.read("drafts/b.md"), "x")
		holds(t, lastRequest(s).Text(), "your own summary", "the walrus", "Answer in verse")
		lacks(t, lastRequest(s).Text(), "high water")

		s.session.Continue = true
		s.run("more")
		lacks(t, lastRequest(s).Text(), "high water")
	}
}

func TestACallThatWasCutOffNeverRuns(t *testing.T) {
	cut := writeTurn("drafts/a.md", "half of it")
	cut.Stop = "max_tokens"
	s := newStage(t, cut, cut, scripted.Say("Done."))
	got := s.run("go")
	same(t, "verdicts", got.verdicts(), "")
	same(t, "file", s.read("drafts/a.md"), "one\ntwo\n")
	same(t, "status", got.last().Status, corral.Finished)
}

func TestARefusalFailsTheRunAndRunsNothing(t *testing.T) {
	refused := writeTurn("drafts/b.md", "x")
	refused.Stop = "refusal"
	s := newStage(t, refused)
	got := s.run("go")
	same(t, "status", got.last().Status, corral.Failed)
	holds(t, got.err.Error(), "declined")
	same(t, "file", s.read("drafts/b.md"), "")
}

func TestAnEmptyReplyIsNudged(t *testing.T) {
	s := newStage(t, scripted.Turn{}, scripted.Say("Here."))
	same(t, "answer", s.run("go").last().Answer, "Here.")
	holds(t, lastRequest(s).Text(), "without a word")
}

func TestAPromptThatIsEmptyOrHugeIsRefused(t *testing.T) {
	s := newStage(t)
	holds(t, s.run(" \n").err.Error(), "empty")
	holds(t, s.run(strings.Repeat("x", 3<<20)).err.Error(), "2 MiB")
	same(t, "requests", len(s.model.Requests()), 0)
}

func TestAResumedRunKeepsItsThinkingAndHearsWhatChanged(t *testing.T) {
	s := newStage(t, readTurn("drafts/a.md"), scripted.Say("One."), writeTurn("drafts/b.md", "x"))
	first := s.run("the walrus").last().Run

	s.session.Resume, s.spec.Prompt, s.spec.DisallowedTools = first, "Be brief.", []string{"Write"}
	got := s.run("the penguin")
	same(t, "run", got.last().Run, first)
	same(t, "verdicts", got.verdicts(), "disallowed-tools")
	same(t, "system", lastRequest(s).System.Text(), s.model.Requests()[0].System.Text())
	holds(t, lastRequest(s).Text(), "walrus", "penguin", "Be brief.", "no longer exist: Write")
	same(t, "thinking blocks", strings.Count(lastRequest(s).Body, `"signature"`), 3)

	// A new tool changes what the thinking was bound to.
	s.spec.Web.AllowedDomains = []string{"a.test"}
	same(t, "status", s.run("the seal").last().Status, corral.Finished)
	holds(t, strings.Join(lastRequest(s).ToolNames(), " "), "WebFetch")
	lacks(t, lastRequest(s).Body, `"signature"`)
}

func TestAResumedRunIsToldNothingIfNothingChanged(t *testing.T) {
	s := newStage(t)
	s.run("one")
	s.session.Continue = true
	s.run("two")
	same(t, "messages", len(lastRequest(s).Messages), 3)
}

func TestARunInUseOrOfAnotherProjectIsNotResumed(t *testing.T) {
	s := newStage(t)
	session := s.start()
	send(t.Context(), session, "go")
	for _, options := range []corral.SessionOptions{{Resume: session.ID()}, {Resume: session.ID(), Project: t.TempDir()}} {
		if _, err := s.agent().Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), session.ID()) {
			t.Errorf("%+v: got %v", options, err)
		}
		same(t, "close", session.Close(), nil)
	}
}

func TestARunResumesInTheModeThatItWasLeftInButNeverAutonomous(t *testing.T) {
	for left, want := range map[corral.Mode]corral.Mode{corral.Plan: corral.Plan, corral.Autonomous: corral.Guided} {
		s := newStage(t)
		s.session.Mode = left
		s.run("go")
		s.session = corral.SessionOptions{Continue: true}
		same(t, "mode", s.start().Mode(), want)
	}
}

func TestTheNextPromptMayBeSentOnHearingOfTheEnd(t *testing.T) {
	session := newStage(t, scripted.Say("One."), scripted.Say("Two.")).start()
	var next outcome
	for event, err := range session.Send(t.Context(), "one") {
		same(t, "first error", err, nil)
		if event.Type == corral.RunFinished {
			next = send(t.Context(), session, "two")
		}
	}
	same(t, "error", next.err, nil)
	same(t, "text", next.text(corral.Text), "Two.")
}

func TestAWholeNumberMayHaveADecimalPoint(t *testing.T) {
	s := newStage(t, scripted.Use("Read", `{"file_path":"drafts/a.md","offset":2.0,"limit":10.00}`), scripted.Use("Read", `{"file_path":"drafts/a.md","offset":1.50}`))
	same(t, "verdicts", s.run("go").verdicts(), "allow input")
	same(t, "result", s.model.Results()[0].Text, "2\ttwo\n")
}
