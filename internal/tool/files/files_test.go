package files

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/test/testledger"
	"github.com/corral/corral/test/testneed"
	"github.com/corral/corral/test/testpdf"
)

const secret = "s3cr3t-VALUE-9f8e7d"

type args = map[string]any

// project is a folder with a scope over it, in which tools are called as dispatch would.
type project struct {
	testing.TB
	dir   string
	scope *scope.Scope
	mask  *redact.Redactor
	model engine.Abilities
}

// newProject writes the files, and grants sources for reading and drafts for writing.
func newProject(t testing.TB, files map[string]string) *project {
	base, err := realpath.Resolve(t.TempDir())
	must(t, err)
	p := &project{TB: t, dir: filepath.Join(base, "project"), model: engine.Abilities{Images: true}}
	for name, text := range files {
		p.write(name, text)
	}
	p.grant(scope.Config{Sources: p.path("sources"), Writable: []string{p.path("drafts")}, Denied: []string{"drafts/private"}})
	return p
}

func (p *project) grant(config scope.Config) {
	var err error
	config.Project = p.dir
	p.scope, err = scope.New(config)
	must(p, err)
	p.mask, err = redact.New([]redact.Secret{{Name: "TOKEN", Value: secret}})
	must(p, err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, text string) {
	must(p, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	must(p, os.WriteFile(p.path(name), []byte(text), 0o644))
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(p.path(name))
	must(p, err)
	return string(data)
}

func (p *project) link(name, target string) {
	if err := os.Symlink(filepath.FromSlash(target), p.path(name)); err != nil {
		testneed.Missing(p, "links cannot be made: "+err.Error())
	}
}

// prepare validates and judges a call.
func (p *project) prepare(name string, input args) (*tool.Tool, *tool.Call, error) {
	var called *tool.Tool
	for _, candidate := range Tools() {
		if candidate.Name == name {
			called = candidate
		}
	}
	call := &tool.Call{Mask: p.mask, CacheDir: testpdf.CacheDir(), Abilities: p.model}
	call.Input, _ = json.Marshal(input)
	if err := called.Schema.Validate(call.Input); err != nil {
		return nil, nil, err
	}
	claims, err := called.Claim(call.Input)
	if err != nil {
		return nil, nil, err
	}
	for _, claim := range claims.Paths {
		path, err := p.scope.Resolve(claim.Name, claim.Access)
		if err == nil {
			err = p.scope.Check(path)
		}
		if err != nil {
			return nil, nil, err
		}
		call.Paths = append(call.Paths, path)
	}
	call.Files = tool.NewFiles(tool.FilesConfig{Ledger: testledger.Direct{}, Context: context.Background(), Scope: p.scope, Judged: call.Paths, Mask: p.mask})
	return called, call, nil
}

// outcome is a result, with what the call's Files recorded.
type outcome struct {
	tool.Result
	From []string
	Diff string
}

func (p *project) call(name string, input args) (outcome, error) {
	called, call, err := p.prepare(name, input)
	if err != nil {
		return outcome{}, err
	}
	result, err := called.Run(p.Context(), call)
	return outcome{result, call.Files.Cited(), call.Files.Changed().Diff}, err
}

// ok returns the text of a call that must work.
func (p *project) ok(name string, input args) string {
	p.Helper()
	result, err := p.call(name, input)
	if err != nil {
		p.Fatalf("%s %.200v: %v", name, input, err)
	}
	return result.Text
}

func (p *project) gives(name string, input args, want string) {
	p.Helper()
	if got := p.ok(name, input); got != want {
		p.Errorf("%s %v:\n got %.500q\nwant %.500q", name, input, got, want)
	}
}

func (p *project) says(name string, input args, want string) {
	p.Helper()
	if got := p.ok(name, input); !strings.Contains(got, want) || len(got) > tool.MaxText {
		p.Errorf("%s %v: got %d bytes ending in %q, want %q", name, input, len(got), got[max(0, len(got)-300):], want)
	}
}

func (p *project) fails(name string, input args, want string) {
	p.Helper()
	if result, err := p.call(name, input); err == nil || !strings.Contains(err.Error(), want) {
		p.Errorf("%s %.200v: got %.200q, %v; want an error with %q", name, input, result.Text, err, want)
	}
}
