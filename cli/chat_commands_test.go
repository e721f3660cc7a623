//go:build unix

package cli_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// held makes a turn wait until the returned function is called.
func held(t *testing.T, turn scripted.Turn) (scripted.Turn, func()) {
	gate := make(chan struct{})
	turn.Before = func() {
		select {
		case <-gate:
		case <-t.Context().Done():
		}
	}
	return turn, func() { close(gate) }
}

func (s *studio) lastRequest() *scripted.Request {
	requests := s.model.Requests()
	return requests[len(requests)-1]
}

func TestAMessageTypedDuringATaskReachesTheNextStep(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	first, release := held(t, drafting("b.md", "beta"))
	s := newStudio(t, "", first, drafting("c.md", "gamma"), scripted.Say("Both done.")).console()
	exits := s.spawn(s.tty, "chat", "go")
	s.until("the request", &s.shown, func() bool { return len(s.model.Requests()) == 1 })
	s.types("shorter, like @sources/a.md\r/model haiku\r/clear\r")
	s.sees("Attached sources/a.md", "from its next step on")
	release()
	s.sees("allow Write drafts/b.md", "> shorter, like", "allow Write drafts/c.md", "Both done.", "This is a new conversation")
	s.types("/exit\r")
	exits(0)
	second := s.model.Requests()[1]
	s.contains(second.Text(), "shorter, like @sources/a.md", "alpha")
	s.contains(second.Model, "haiku")
	s.lacks(s.model.Text(), "/model", "/clear")
}

func TestASteeredMessageOutlivesAnInterrupt(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", scripted.Turn{Text: "Thinking aloud\n", Stall: true}, scripted.Say("As you say.")).console()
	leave := s.chat()
	s.types("go\r")
	s.sees("Think")
	s.types("the other way\r/cost\r")
	s.sees("Tokens:") // so the line before it has been taken
	s.types(keyEsc)
	s.sees("Interrupted.")
	s.types("\r")
	s.sees("> the other way", "As you say.")
	leave()
	if times := strings.Count(s.lastRequest().Text(), "the other way"); times != 1 {
		t.Errorf("the model got the message %d times", times)
	}
}

func TestClearForgetsTheConversationAndKeepsTheModeAndModel(t *testing.T) {
	s := newStudio(t, "", scripted.Say("One."))
	_, stderr := s.command(0, "/model haiku\n/plan\nfirst thing\n/clear\n/status\nsecond thing\n", "chat")
	s.lacks(s.lastRequest().Text(), "first thing")
	s.contains(s.lastRequest().Model, "haiku")
	s.contains(stderr, "To go back: /resume", "mode       plan", "exposed    no", "writes   drafts", "--model claude-haiku")
	if ids, err := s.runStore().IDs(); len(ids) != 2 {
		t.Errorf("runs %v, %v", ids, err)
	}
}

func TestCompactCostAndTheStatusLine(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	answer := scripted.Say("A long answer.")
	answer.Usage = &convo.Usage{InputTokens: 49_000, OutputTokens: 1000}
	s := newStudio(t, "modelSettings: {contextTokens: 100000, prices: {input: 10, output: 10}}", answer, scripted.Say("Next.")).console()
	leave := s.chat()
	s.types("go\r")
	s.sees("% left · $0.50")
	s.types("/cost\r")
	s.sees("$0.50 in 1 turn", "49k in, 1k out")
	s.types("/compact the figures\r")
	s.sees("its own summary")
	s.contains(s.lastRequest().Text(), "the figures")
	s.types("more\r")
	s.sees("Next.")
	leave()
	s.lacks(s.lastRequest().Text(), "A long answer.")

	_, stderr := s.command(1, "/compact piped words\n/cost\n", "chat", "--continue")
	s.contains(stderr, "must be typed", "the run has spent $0.5")
	s.lacks(s.model.Text(), "piped words")
}

func TestATypedFileIsAttachedOnceAndGrantsNothing(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "deniedPaths: [sources/private.md]", scripted.Use("Read", `{"file_path":"outside/long name.md"}`)).console()
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	s.put("outside/shot.png", picture.String())
	s.put("outside/long name.md", "bravo")
	s.put("outside/pasted.md", "CANARY")
	s.put("sources/private.md", "CANARY")
	if err := os.Symlink(s.put(".env", "KEY=CANARY"), filepath.Join(s.project, "sources/link.md")); err != nil {
		t.Fatal(err)
	}
	leave := s.chat()
	for _, denied := range []string{".env", "sources/link.md", "sources/private.md", "outside/../.env"} {
		s.types("see @" + denied + "\r")
		s.sees("nothing was sent")
	}
	s.types("@outside/lo\tand @outside/long\\ name.md, @outside/shot.png? @types/node " + pasted("@outside/pasted.md") + "\r")
	s.sees("Attached outside/long name.md", "Attached outside/shot.png", "@types/node is no file", "deny Read outside/long name.md", scripted.Final)
	s.types("/status\r")
	s.sees("exposed")
	leave()
	sent := s.lastRequest().Text()
	if strings.Count(sent, "bravo") != 1 || strings.Count(s.lastRequest().Body, "image/png") != 1 {
		t.Errorf("want the text and the image once each:\n%s", sent)
	}
	s.lacks(s.model.Text(), "CANARY", "see @")
	s.lacks(squeezed(s.shown.String()), "exposedno")
	if words := s.usersWords(); slices.ContainsFunc(words, func(w string) bool { return strings.Contains(w, "bravo") }) {
		t.Errorf("the user's words are %q", words)
	}

	s.command(0, "@outside/pasted.md\n", "chat")
	s.command(0, "", "run", "@outside/pasted.md")
	s.lacks(s.model.Text(), "CANARY")
}

func TestResumingShowsTheHistory(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", drafting("b.md", "beta"), scripted.Use("Read", `{"file_path":".env"}`), scripted.Say("Wrote it.\x1b]0;x\a"), scripted.Say("Sure.")).console()
	s.command(0, "", "run", "draft b")
	s.command(0, "", "run", "--continue", "thanks")
	exits := s.spawn(s.tty, "chat", "--continue")
	s.sees("> draft b", "allow Write drafts/b.md", "deny Read .env", "Wrote it.", "> thanks", "Sure.", "Resumed")
	s.types("/exit\r")
	exits(0)
	s.lacks(s.shown.String(), "\x1b]0;x", "had not finished")
}

func TestDiffUndoAndRedoInTheChat(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	s := newStudio(t, "", drafting("b.md", `beta\n`), scripted.Say("One."), drafting("c.md", `gamma\n`), scripted.Say("Two."),
		scripted.Say("Three.")).console()
	leave := s.chat()
	s.types("/undo\r")
	s.sees("nothing to undo")
	s.types("first\r")
	s.sees("Changed: drafts/b.md · /diff")
	s.types("second\r")
	s.sees("Changed: drafts/c.md · /diff")
	s.types("/diff\r")
	s.sees("+beta", "+gamma", "Changed: drafts/b.md, drafts/c.md")
	s.types("/undo everything\r")
	s.sees("type /undo or /undo all")
	s.types("/undo\r")
	s.sees("-gamma", "Type y to undo")
	s.types("n\r")
	s.sees("No file was changed")
	s.drafted("c.md", "gamma\n")
	s.types("/undo\r")
	s.sees("Type y to undo")
	s.types("y\r")
	s.sees("Undone: drafts/c.md")
	s.drafted("b.md", "beta\n")
	s.drafted("c.md", "")
	s.types("/redo\r")
	s.sees("Type y to redo")
	s.types("y\r")
	s.sees("Redone: drafts/c.md")
	s.types("third\r")
	s.sees("Three.")
	s.types("/undo\r")
	s.sees("from an earlier task", "Type y to undo")
	s.put("drafts/c.md", "mine")
	s.types("/undo all\r")
	s.sees("No file was changed", "Type y to undo")
	s.types("y\r")
	s.sees("Undone: drafts/b.md", "stay as they are", "drafts/c.md")
	leave()
	s.drafted("b.md", "")
	s.drafted("c.md", "mine")
}
