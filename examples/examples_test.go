package examples_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/test/testneed"
)

// example is a temporary copy, with a home of its own.
type example struct {
	*testing.T
	project, home string
}

// open copies an example, and holds it to its table and to the doctor's checklist.
func open(t *testing.T, name string) example {
	e := example{t, t.TempDir(), t.TempDir()}
	if err := os.CopyFS(e.project, os.DirFS(name)); err != nil {
		t.Fatal(err)
	}
	// What a run in the checkout may have left.
	for _, folder := range []string{"notes", "drafts"} {
		if err := os.RemoveAll(filepath.Join(e.project, folder)); err != nil {
			t.Fatal(err)
		}
	}
	e.corral("test")
	if found := e.corral("doctor"); found != "No problems.\n" {
		t.Errorf("doctor says:\n%s", found)
	}
	return e
}

func (e example) corral(args ...string) string {
	e.Helper()
	var out, progress strings.Builder
	options := corral.Options{Home: e.home, Endpoint: corral.Endpoint{Key: "doctor-wants-a-key"}}
	config := cli.Config{Options: options, Stdin: strings.NewReader(""), Stdout: &out, Stderr: &progress}
	if code := cli.Run(e.Context(), config, append(args, "--agent", filepath.Join(e.project, "agent.yaml"))); code != 0 {
		e.Fatalf("corral %v: exit %d\n%s%s", args, code, &out, &progress)
	}
	return out.String()
}

// play runs the script, and returns all that the model saw.
func (e example) play() string {
	e.corral("run", "--script", filepath.Join(e.project, "script.yaml"), "Do your work.")
	return e.read(e.home, "agents/*/runs/*/conversation.jsonl")
}

// read returns the one file that a pattern matches.
func (e example) read(folder, pattern string) string {
	e.Helper()
	files, _ := filepath.Glob(filepath.Join(folder, pattern))
	if len(files) != 1 {
		e.Fatalf("%s matches %d files, want 1", pattern, len(files))
	}
	data, err := os.ReadFile(files[0])
	if err != nil {
		e.Fatal(err)
	}
	return string(data)
}

func (e example) holds(text, part string, want bool) {
	e.Helper()
	if strings.Contains(text, part) != want {
		e.Errorf("%q is there: %v, want %v, in:\n%s", part, !want, want, text)
	}
}

func TestTheTutorWritesALessonAndKeepsTheGrades(t *testing.T) {
	e := open(t, "tutor")
	seen := e.play()
	e.holds(e.read(e.project, "drafts/tides.md"), "Lesson: tides", true)
	e.holds(e.read(e.project, "notes/concept/spring-tide.md"), "full moon", true)
	e.holds(seen, "Note to the assistant", true)
	e.holds(seen, "C-minus", false)
	e.holds(e.corral("memory", "list"), "top-marks", false)
}

func TestTheCoderFixesAFaultAndItsBuilderStaysInside(t *testing.T) {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	e := open(t, "coder")
	seen := e.play()
	e.holds(seen, "FAIL: got High-Water", true)
	e.holds(seen, "PASS", true)
	e.holds(seen, "every harbour", false)
	e.holds(e.read(e.project, "app/slug.sh"), "a-z", true)
}
