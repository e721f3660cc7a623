package knowledge

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/test/testledger"
)

const secret = "walrus-4711-carpenter"

type args map[string]any

// session calls a wiki's tools as dispatch does.
type session struct {
	t        testing.TB
	dir      string
	wiki     *Wiki
	scope    *scope.Scope
	base     tool.Call
	answer   ask.Answer
	warnings []string
}

func newSession(t testing.TB, denied ...string) *session {
	project, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return sessionIn(t, filepath.Join(project, "notes"), denied...)
}

func sessionIn(t testing.TB, dir string, denied ...string) *session {
	s := &session{t: t, dir: dir, wiki: New(dir)}
	s.must(os.MkdirAll(dir, 0o700))
	var err error
	s.scope, err = scope.New(scope.Config{Project: filepath.Dir(dir), Knowledge: dir, Denied: denied})
	s.must(err)
	s.base.Mask, err = redact.New([]redact.Secret{{Name: "KEY", Value: secret}})
	s.must(err)
	s.base.Warn = func(text string) { s.warnings = append(s.warnings, text) }
	s.base.Ask = func(context.Context, ask.Question) (ask.Answer, error) { return s.answer, nil }
	return s
}

func (s *session) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) prepare(name string, input args) (*tool.Tool, *tool.Call, error) {
	var found *tool.Tool
	for _, candidate := range s.wiki.Tools() {
		if candidate.Name == "knowledge_"+name {
			found = candidate
		}
	}
	call := s.base
	call.Input, _ = json.Marshal(input)
	if err := found.Schema.Validate(call.Input); err != nil {
		return nil, nil, err
	}
	claims, err := found.Claim(call.Input)
	for _, claim := range claims.Paths {
		var at scope.Path
		if err == nil {
			at, err = s.scope.Resolve(claim.Name, claim.Access)
		}
		if err == nil {
			err = s.scope.Check(at)
		}
		call.Paths = append(call.Paths, at)
	}
	call.Files = tool.NewFiles(tool.FilesConfig{Ledger: testledger.Direct{}, Context: context.Background(), Scope: s.scope, Judged: call.Paths, Mask: call.Mask})
	return found, &call, err
}

// outcome is a result, with the files that it draws on.
type outcome struct {
	tool.Result
	From      []string
	Untrusted string // one of them that is marked
}

// call puts an error into the result's text.
func (s *session) call(name string, input args) (result outcome) {
	found, call, err := s.prepare(name, input)
	if err == nil {
		result.Result, err = found.Run(s.t.Context(), call)
		result.From = call.Files.Cited()
	}
	if len(result.From) > 0 && err == nil {
		result.Untrusted, err = s.wiki.FirstUntrusted(s.scope, s.base.Mask, result.From)
	}
	if err != nil {
		result.Text += "error: " + err.Error()
	}
	return result
}

func (s *session) text(name string, input args) string { return s.call(name, input).Text }

func (s *session) search(query string) string { return s.text("search", args{"query": query}) }

func (s *session) tryCreate(id, title, content string) string {
	kind, slug, _ := strings.Cut(id, "/")
	return s.text("create", args{"type": kind, "slug": slug, "title": title, "content": content})
}

func (s *session) create(id, title, content string) {
	s.t.Helper()
	has(s.t, s.tryCreate(id, title, content), "Created")
}

func (s *session) edit(id, oldText, newText string) string {
	return s.text("edit", args{"page": id, "oldText": oldText, "newText": newText})
}

// put saves a file as a user's editor would.
func (s *session) put(name, text string) {
	s.must(os.MkdirAll(filepath.Dir(filepath.Join(s.dir, name)), 0o700))
	s.must(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *session) disk(name string) string {
	data, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(data)
}

func has(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.2000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in:\n%.2000s", part, text)
		}
	}
}
