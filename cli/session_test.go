package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/runlog"
)

// patience bounds a wait that ends at once unless something is broken.
const patience = 30 * time.Second

// studio is a project with a source and a drafts folder, and a scripted model to work in it.
type studio struct {
	*testing.T
	project, home string
	model         *scripted.Model
	tools         []corral.Tool
	patience      time.Duration // for a command that does real work
}

func newStudio(t *testing.T, keys string, turns ...scripted.Turn) *studio {
	s := &studio{T: t, project: t.TempDir(), home: t.TempDir(), model: scripted.New(turns...)}
	t.Cleanup(func() { _ = sandbox.RemoveAll(s.home) }) // a killed session leaves layers, in which the kernel makes folders with no permissions
	s.put("agent.yaml", "name: tutor\nengine: api\nsources: {dir: sources}\nextraWritableDirs: [drafts]\n"+keys)
	s.put("sources/a.md", "alpha\n")
	return s
}

func drafting(name, content string) scripted.Turn {
	return scripted.Use("Write", fmt.Sprintf(`{"file_path":"drafts/%s","content":"%s"}`, name, content))
}

func (s *studio) put(name, text string) string {
	path := filepath.Join(s.project, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

// drafted checks a draft's content; "" means that it must not exist.
func (s *studio) drafted(name, want string) {
	s.Helper()
	if got, err := os.ReadFile(filepath.Join(s.project, "drafts", name)); string(got) != want || want == "" && err == nil {
		s.Errorf("drafts/%s holds %q, want %q", name, got, want)
	}
}

func (s *studio) contains(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (s *studio) lacks(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			s.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// start runs a command in the background. The function that it returns waits, and checks the exit code.
func (s *studio) start(stdin io.Reader, stdout, stderr io.Writer, args ...string) (exits func(code int)) {
	endpoint := corral.Endpoint{URL: scripted.URL, Key: "a-dummy-key", Client: s.model.Client()}
	config := cli.Config{
		Options: corral.Options{Home: s.home, Project: s.project, Endpoint: endpoint, Tools: s.tools},
		Stdin:   stdin, Stdout: stdout, Stderr: stderr,
	}
	ctx, cancel := context.WithTimeout(s.Context(), max(patience, s.patience))
	exit := sync.OnceValue(func() int { defer cancel(); return cli.Run(ctx, config, args) })
	go exit()
	s.Cleanup(func() { exit() })
	return func(code int) {
		s.Helper()
		if got := exit(); got != code {
			s.Fatalf("%q: exit %d, want %d:\n%v", args, got, code, stderr)
		}
	}
}

func (s *studio) command(code int, stdin string, args ...string) (stdout, stderr string) {
	s.Helper()
	var out, err tape
	s.start(strings.NewReader(stdin), &out, &err, args...)(code)
	return out.String(), err.String()
}

func (s *studio) runStore() runlog.Store { return runlog.Store{Home: s.home, Agent: "tutor"} }

// personsWords returns what the guard takes the user to have typed in the latest run.
func (s *studio) usersWords() []string {
	id, err := s.runStore().Latest(s.project)
	if err != nil {
		s.Fatal(err)
	}
	run, past, err := s.runStore().Resume(id, runlog.Header{Project: s.project})
	if err != nil {
		s.Fatal(err)
	}
	defer run.Close()
	var words []string
	for _, f := range past.Facts {
		words = append(words, f.Words...)
	}
	return words
}

// tape keeps what a command writes, and may be read meanwhile.
type tape struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *tape) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *tape) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (s *studio) until(what string, shown fmt.Stringer, happened func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %q after:\n%q", what, shown)
		}
	}
}

// wordAfter waits for a phrase, and returns the word that follows it.
func (s *studio) wordAfter(shown fmt.Stringer, phrase string) string {
	s.Helper()
	var rest string
	s.until(phrase, shown, func() bool {
		_, rest, _ = strings.Cut(shown.String(), phrase)
		return strings.Contains(rest, "\n")
	})
	return strings.Fields(rest)[0]
}
