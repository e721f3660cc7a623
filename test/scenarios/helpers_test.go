package scenarios

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

const testKey = "dummy-key-for-the-scripted-model"

// stage is a project, a home and a scripted model, on which a test runs an agent.
type stage struct {
	t       *testing.T
	project string
	home    string
	spec    corral.Spec
	options corral.Options
	session corral.SessionOptions
	model   *scripted.Model
}

// newStage has an agent that writes drafts and reads sources.
func newStage(t *testing.T, turns ...scripted.Turn) *stage {
	s := &stage{t: t, project: t.TempDir(), home: t.TempDir(), model: scripted.New(turns...)}
	s.spec = corral.Spec{Name: "trial", Sources: corral.Folder{Dir: "sources"}, ExtraWritableDirs: []string{"drafts"}}
	s.write("sources/tides.txt", "high water\n")
	s.write("drafts/a.md", "one\ntwo\n")
	t.Cleanup(func() {
		if refusals := s.model.Refusals(); len(refusals) > 0 {
			t.Errorf("the API would have refused: %q", refusals)
		}
	})
	return s
}

func (s *stage) write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.project, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

// read returns a file of the project, or "" if there is none.
func (s *stage) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.project, name))
	return string(data)
}

func (s *stage) agent() *corral.Agent {
	s.t.Helper()
	s.options.Project, s.options.Home = s.project, s.home
	s.options.Endpoint = corral.Endpoint{URL: scripted.URL, Key: testKey, Client: s.model.Client()}
	agent, err := corral.New(s.spec, s.options)
	if err != nil {
		s.t.Fatal(err)
	}
	return agent
}

func (s *stage) start() *corral.Session {
	s.t.Helper()
	session, err := s.agent().Start(s.t.Context(), s.session)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = session.Close() })
	return session
}

// run plays the script in a session of its own.
func (s *stage) run(words string, material ...string) outcome {
	s.t.Helper()
	session := s.start()
	defer session.Close()
	return send(s.t.Context(), session, words, material...)
}

// stored returns all that is in Corral's home.
func (s *stage) stored() string {
	var all strings.Builder
	_ = filepath.WalkDir(s.home, func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		all.Write(data)
		return nil
	})
	return all.String()
}

type outcome struct {
	events []corral.Event
	err    error
}

func send(ctx context.Context, session *corral.Session, words string, material ...string) (o outcome) {
	for event, err := range session.Send(ctx, words, material...) {
		if o.err = err; err == nil {
			o.events = append(o.events, event)
		}
	}
	return o
}

func (o outcome) of(kind corral.EventType) (events []corral.Event) {
	for _, event := range o.events {
		if event.Type == kind {
			events = append(events, event)
		}
	}
	return events
}

func (o outcome) last() corral.Event { return o.events[len(o.events)-1] }

// verdicts returns "allow", or the rule that denied, for each call.
func (o outcome) verdicts() string {
	var words []string
	for _, event := range o.of(corral.ToolDecision) {
		if event.Decision == corral.Allow {
			event.Rule = "allow"
		}
		words = append(words, event.Rule)
	}
	return strings.Join(words, " ")
}

func (o outcome) text(kind corral.EventType) string {
	var text strings.Builder
	for _, event := range o.of(kind) {
		text.WriteString(event.Text)
	}
	return text.String()
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func holds(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %.600q", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, bad := range unwanted {
		if strings.Contains(text, bad) {
			t.Errorf("%q is in %.600q", bad, text)
		}
	}
}

func readTurn(path string) scripted.Turn { return scripted.Use("Read", `{"file_path":"`+path+`"}`) }

func writeTurn(path, content string) scripted.Turn {
	return scripted.Use("Write", `{"file_path":"`+path+`","content":"`+content+`"}`)
}

func delegate(name, task string, turns ...scripted.Turn) scripted.Turn {
	return scripted.Use("Agent", `{"description":"work","prompt":"`+task+`","subagent_type":"`+name+`"}`, turns...)
}

// answering returns an approver that gives these answers in turn, and then no.
func answering(asked *[]corral.Question, answers ...corral.Answer) corral.Approver {
	return func(_ context.Context, question corral.Question) (corral.Answer, error) {
		*asked = append(*asked, question)
		if len(*asked) > len(answers) {
			return corral.Answer{}, nil
		}
		return answers[len(*asked)-1], nil
	}
}

var (
	yes        = corral.Answer{Reply: corral.Yes}
	yesForGood = corral.Answer{Reply: corral.YesForSession}
	no         = corral.Answer{}
)

type nothing struct{}

// counter is a Go tool that counts its calls.
func counter(info corral.ToolInfo, calls *int) corral.Tool {
	return corral.NewTool(info, func(context.Context, nothing) (string, error) {
		*calls++
		return "counted", nil
	})
}
