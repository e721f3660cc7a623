//go:build unix

package claudecode

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/models"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// rig is a thread on a scripted model, with a conversation kept as the loop keeps it.
type rig struct {
	*testing.T
	engine.Request
	thread                  *thread
	model                   *scripted.Model
	dir                     string // holds the project, and the script that starts the CLI
	said, retries, warnings []string
}

// newRig starts the real CLI through a shell script that first runs before.
func newRig(t *testing.T, before string, turns ...scripted.Turn) *rig {
	t.Helper()
	// Only this environment variable names the CLI, so that no test runs a developer's own copy by accident.
	binary := os.Getenv("CORRAL_CLAUDE")
	if binary == "" {
		testneed.Missing(t, "CORRAL_CLAUDE does not name the Claude Code CLI")
	}
	return newFakeRig(t, fmt.Sprintf("%s\nexec '%s' \"$@\"", before, binary), turns...)
}

// newFakeRig runs a shell script in place of the CLI.
func newFakeRig(t *testing.T, script string, turns ...scripted.Turn) *rig {
	t.Helper()
	r := &rig{T: t, dir: t.TempDir(), model: scripted.New(turns...)}
	r.Model, r.Prefix = "claude-opus-5-5", prefix("Read", "Agent", "mcp__crm__lookup")
	r.write("project/.keep", "")
	r.write("claude", fmt.Sprintf("#!/bin/sh\nRIG='%s'\necho $$ >> \"$RIG/pids\"\n%s\n", r.dir, script))
	url, stop, err := r.model.Listen()
	r.must(err)
	t.Cleanup(stop)
	given := configFor(r.path("claude"), url)
	given.Project, given.Warn = r.path("project"), func(text string) { r.warnings = append(r.warnings, text) }
	made, err := newEngine(given)
	r.must(err)
	r.thread = made.Open().(*thread)
	t.Cleanup(func() { r.must(r.thread.Close()) })
	return r
}

func configFor(binary, url string) engine.Config {
	provider := Kind().Provider
	return engine.Config{
		Endpoint: engine.Endpoint{Provider: provider, URL: url, Credentials: map[string]string{provider.Key: "not-a-real-key"}},
		Paths:    map[string]string{binaryVariable: binary},
		Model:    models.Named,
	}
}

func prefix(names ...string) *convo.Prefix {
	made := &convo.Prefix{System: "Keep the tide tables."}
	for _, name := range names {
		made.Tools = append(made.Tools, convo.Tool{Name: name, Description: "Does " + name, Schema: json.RawMessage(`{"type":"object"}`)})
	}
	return made
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name, text string) {
	r.must(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	r.must(os.WriteFile(r.path(name), []byte(text), 0o700))
}

func (r *rig) Text(delta string)  { r.said = append(r.said, delta) }
func (r *rig) Retry(cause string) { r.said, r.retries = nil, append(r.retries, cause) }

// try adds the messages and asks for the reply, which it adds too.
func (r *rig) try(messages ...*convo.Message) (engine.Reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Minute)
	defer cancel()
	r.Messages = append(r.Messages, messages...)
	reply, err := r.thread.Next(ctx, r.Request, r)
	if err == nil && len(reply.Message.Blocks) > 0 {
		r.Messages = append(r.Messages, reply.Message)
	}
	return reply, err
}

func (r *rig) next(messages ...*convo.Message) engine.Reply {
	r.Helper()
	reply, err := r.try(messages...)
	r.must(err)
	if refusals := r.model.Refusals(); len(refusals) > 0 {
		r.Fatalf("the model refused a request: %q", refusals)
	}
	return reply
}

func (r *rig) last() *scripted.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// pids lists the CLIs started so far.
func (r *rig) pids() []int {
	text, _ := os.ReadFile(r.path("pids"))
	var pids []int
	for field := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(field)
		r.must(err)
		pids = append(pids, pid)
	}
	return pids
}

func (r *rig) wantCounts(starts, requests int) {
	r.Helper()
	if gotStarts, gotRequests := len(r.pids()), len(r.model.Requests()); gotStarts != starts || gotRequests != requests {
		r.Errorf("%d starts and %d requests, want %d and %d", gotStarts, gotRequests, starts, requests)
	}
}

// wantSent checks that the last request holds the texts in this order.
func (r *rig) wantSent(texts ...string) {
	r.Helper()
	rest := r.last().Text()
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			r.Fatalf("no %.100q, in order, in the request:\n%.3000s", text, r.last().Text())
		}
		rest = after
	}
}

func user(text string) *convo.Message { return convo.Say(convo.User, text) }

// results gives each call of the reply the same result.
func results(reply engine.Reply, isError bool, text string, media ...convo.Block) *convo.Message {
	message := &convo.Message{Role: convo.User}
	for _, call := range reply.Message.Calls() {
		result := convo.TextResult(call.ID, text, isError)
		result.Content = append(result.Content, media...)
		message.Blocks = append(message.Blocks, result)
	}
	return message
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until " + what)
		}
	}
}
