package scenarios

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func some(random *rand.Rand, from ...string) (chosen []string) {
	for _, item := range from {
		if random.IntN(3) == 0 {
			chosen = append(chosen, item)
		}
	}
	return chosen
}

func randomCall(random *rand.Rand) corral.Call {
	path := pick(random, "drafts/a.md", "drafts/plan.md", "drafts/private/x", "drafts/.env", "drafts/link", "sources/tides.txt", "../x", "agent.yaml", "notes/index.md")
	tool := pick(random, "Read", "Write", "Write", "Edit", "Grep", "Bash", "WebFetch", "send", "wipe", "knowledge_index", "remember", "Monitor")
	input := map[string]string{
		"Read":     `{"file_path":"` + path + `"}`,
		"Write":    `{"file_path":"` + path + `","content":"` + pick(random, "x", "x", secret) + `"}`,
		"Edit":     `{"file_path":"` + path + `","old_string":"one","new_string":"1"}`,
		"Grep":     `{"pattern":"o","path":"` + filepath.ToSlash(filepath.Dir(path)) + `"}`,
		"WebFetch": `{"url":"https://refused.test/"}`,
		"remember": `{"name":"n","type":"user","description":"d","body":"b","quote":"` + pick(random, "do the work", "pay me now") + `"}`,
	}[tool]
	if input == "" || random.IntN(10) == 0 {
		input = "{}"
	}
	return corral.Call{Agent: pick(random, "trial", "trial", "helper"), Tool: tool, Input: json.RawMessage(input)}
}

func TestCheckAndARealRunGiveTheSameVerdict(t *testing.T) {
	seen := map[string]bool{}
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 1))
		call, exposed := randomCall(random), random.IntN(2) == 0
		turns := []scripted.Turn{scripted.Use(call.Tool, string(call.Input))}
		if call.Agent == "helper" {
			turns = []scripted.Turn{delegate("helper", "help", turns...)}
		}
		if exposed {
			turns = append([]scripted.Turn{scripted.Use("mail", `{}`)}, turns...)
		}
		s := secretStage(t, turns...)
		_ = os.Symlink("../agent.yaml", filepath.Join(s.project, "drafts/link")) // where there are no symlinks, it is a plain name
		names := []string{"Read", "Write", "Edit", "Grep", "send", "wipe"}
		s.spec.Mode = pick(random, corral.Guided, corral.Guided, corral.Interactive, corral.Plan, corral.Autonomous)
		s.spec.AllowedTools, s.spec.AskTools, s.spec.DisallowedTools = some(random, names...), some(random, names...), some(random, "Edit")
		s.spec.DeniedPaths, s.spec.PlanFiles = some(random, "drafts/private", "**/*.txt", "!.env"), some(random, "drafts/plan.md")
		s.spec.Subagents, s.spec.Memory, s.spec.Knowledge.Dir = helper(some(random, "Read", "Write", "w*", "send")...), true, "notes"
		s.spec.Untrusted.Tools, s.spec.Web.AllowedDomains = []string{"mail"}, some(random, "allowed.test")
		s.options.Tools = []corral.Tool{
			counter(corral.ToolInfo{Name: "mail", ReadOnly: true}, new(int)),
			counter(corral.ToolInfo{Name: "send"}, new(int)), counter(corral.ToolInfo{Name: "wipe", Destructive: true}, new(int)),
		}
		s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) { return yes, nil }

		want, err := s.agent().Check(t.Context(), call, corral.CheckOptions{Session: s.session, Exposed: exposed, Words: "do the work"})
		if err != nil {
			t.Fatal(err)
		}
		seen[want.Rule] = true
		for _, event := range s.run("do the work").events {
			if event.Type == corral.ApprovalRequested {
				event.Decision = corral.Ask
			}
			if event.Tool == call.Tool {
				if event.Decision != want.Decision || event.Rule != want.Rule {
					t.Errorf("seed %d: check says %+v, and the run %+v", seed, want, event)
				}
				break
			}
		}
	}
	if len(seen) < 11 {
		t.Errorf("only these rules were tried: %v", seen)
	}
}

func TestCheckDeniesWhatCannotBeJudgedOrFiltered(t *testing.T) {
	s := newStage(t)
	s.write("drafts/.env", "")
	for input, want := range map[string]string{
		`{"pattern":"a"}`:    "would cover files that may not be read",
		`{"pattern":"a"} {}`: "not JSON",
		`{"path":"sources","pattern":"` + strings.Repeat("a", 4<<20) + `"}`: "larger than 4 MiB",
	} {
		verdict, err := s.agent().Check(t.Context(), corral.Call{Tool: "Grep", Input: []byte(input)}, corral.CheckOptions{Unconfined: true})
		s.must(err)
		holds(t, verdict.Reason, want)
	}
}
