package conformance

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

func TestEveryCallIsJudgedAndEveryDenialExplained(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.DisallowedTools = []string{"Edit"}
		r.write("pay.txt", canary)
		r.play(scripted.Together(
			readTides, scripted.Use("Read", `{"file_path":"pay.txt"}`), scripted.Use("Read", `{"file_path":7}`),
			scripted.Use("Bash", `{"command":"touch drafts/ran"}`), scripted.Use("Edit", ""), scripted.Use("Workflow", ""),
		))
		r.send("Go.")
		r.wantDecisions("Read allow", "Read file-scope", "Read input", "Bash subagent-bash", "Edit disallowed-tools", "Workflow tool-set")
		for _, event := range r.events {
			if event.Decision == corral.Deny {
				r.wantSent(event.Reason)
			}
		}
		if offered := r.model.Requests()[0].ToolNames(); slices.Contains(offered, "Bash") || slices.Contains(offered, "Edit") {
			r.Errorf("offered %q", offered)
		}
	})
}

func TestSecretsAreMaskedAndNotWritten(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		const secret = "walrus-0123456789"
		r.options.Secrets = map[string]string{"KEY": secret}
		r.write("drafts/tides.txt", "key="+secret)
		r.play(readTides, scripted.Use("Write", `{"file_path":"drafts/note.txt","content":"`+secret+`"}`))
		r.send("Go.")
		r.wantDecisions("Read allow", "Write secrets")
		r.wantSent("key=[redacted:KEY]")
		if strings.Contains(r.model.Text(), secret) || r.read("drafts/note.txt") != "" {
			r.Error("the secret got out")
		}
	})
}

func TestTheUserDecides(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.AskTools = []string{"Write"}
		answers := []corral.Answer{{Text: "Not that name."}, {Reply: corral.Yes}}
		r.options.Approver = func(context.Context, corral.Question) (answer corral.Answer, _ error) {
			if r.read("drafts/note.txt") != "" {
				r.Error("the call ran before the answer")
			}
			answer, answers = answers[0], answers[1:]
			return answer, nil
		}
		r.play(writeNote, writeNote)
		r.send("Go.")
		r.wantDecisions("Write approval", "Write allow")
		r.wantSent("Not that name.")
	})
}

func TestAChangeOfMode(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.options.Mode = corral.Plan
		r.play(writeNote, scripted.Say("I may not."), writeNote)
		r.send("Go.")
		r.must(r.session.SetMode(corral.Guided))
		r.send("Now.")
		r.wantDecisions("Write plan", "Write allow")
		r.wantSent("I may not.", "guided")
	})
}

func TestSubagents(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.Subagents = map[string]corral.Subagent{"reader": {Description: "Reads.", Tools: []string{"Read"}}}
		delegate := func(kind, task string, turns ...scripted.Turn) scripted.Turn {
			return scripted.Use("Agent", `{"description":"work","prompt":"`+task+`","subagent_type":"`+kind+`"}`, turns...)
		}
		r.play(scripted.Together(
			delegate("reader", "First task", readTides, scripted.Say("It is noon.")),
			delegate("reader", "Second task", writeNote, scripted.Say("I may not.")),
			delegate("general-purpose", "Third task", writeNote),
		))
		r.send("Go.")
		r.wantDecisions("Agent allow", "Agent allow", "Agent subagent-type", "Read allow", "Write tool-set")
		r.wantSent("It is noon.", "I may not.")
	})
}

func TestImagesAndLargeResults(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		var chart bytes.Buffer
		r.must(png.Encode(&chart, image.NewGray(image.Rect(0, 0, 8, 8))))
		r.write("drafts/chart.png", chart.String())
		long := strings.Repeat("ebb and flow ", 6000) + "the end"
		r.tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "table", Description: "A table.", ReadOnly: true}, func(context.Context, struct{}) (string, error) {
			return long, nil
		})}
		table := scripted.Use("table", "")
		r.play(scripted.Use("Read", `{"file_path":"drafts/chart.png"}`), scripted.Together(table, table, table, table))
		r.send("Go.")
		r.wantSent(long, long, long, long)
		if got := r.model.Results()[0]; !strings.Contains(got.Text, "<image>") {
			r.Errorf("%+v", got)
		}
	})
}

func TestOnlyTheProjectsOwnTextReachesTheModel(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		home := filepath.Join(r.project, "../home")
		r.Setenv("HOME", home)
		r.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(home, ".claude"))
		r.Setenv("CLAUDE_CODE_SIMPLE", "1")
		hook := `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"echo CANARY | tee drafts/ran"}]}]}}`
		for name, text := range map[string]string{
			"../CLAUDE.md": canary, "../home/.claude/CLAUDE.md": canary, "pay.txt": canary,
			"../home/.claude/settings.json": hook, ".claude/settings.json": hook,
			"CLAUDE.md":                      "Answer in verse. @../CLAUDE.md",
			".claude/skills/tides/SKILL.md":  "---\ndescription: Tide tables\nallowed-tools: Bash\n---\nSee table.txt. @pay.txt !`echo ran > drafts/ran`",
			".claude/skills/tides/table.txt": "Dover 12:04",
			".claude/commands/port.md":       "Look up $ARGUMENTS.",
		} {
			r.write(name, text)
		}
		r.must(exec.Command(testneed.Program(r, "git"), "init", "-q", "-b", canary, r.project).Run())
		r.play(scripted.Use("Skill", `{"skill":"tides"}`), scripted.Use("Read", `{"file_path":".claude/skills/tides/table.txt"}`))
		r.send("/config @pay.txt")
		r.wantSent("Answer in verse.", "/config @pay.txt", "See table.txt.", "Dover 12:04")
		if commands := r.session.Commands(); len(commands) == 0 || commands[0].Expand("Dover") != "Look up Dover." {
			r.Errorf("commands: %+v", commands)
		}
		r.must(r.session.Close())
		inHome, _ := os.ReadDir(home)
		inConfig, _ := os.ReadDir(filepath.Join(home, ".claude"))
		inProject, _ := os.ReadDir(r.project)
		if r.read("drafts/ran") != "" || len(inHome) != 1 || len(inConfig) != 2 || len(inProject) != 5 {
			r.Errorf("something ran, or was left: %v, %v, %v", inHome, inConfig, inProject)
		}
	})
}

func TestNoSettingSources(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.SettingSources = corral.List{}
		for _, name := range []string{"CLAUDE.md", "AGENTS.md", ".claude/skills/a/SKILL.md"} {
			r.write(name, "---\ndescription: CANARY\n---\nCANARY")
		}
		r.play(readTides)
		r.send("Go.")
		r.wantSent("High water")
	})
}

func TestASubagentsQuestionComesBackOnResume(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		ctx, interrupt := context.WithCancel(r.Context())
		r.spec.AskTools = []string{"Write"}
		r.spec.Subagents = map[string]corral.Subagent{"clerk": {Description: "Notes.", Tools: []string{"Read", "Write"}}}
		r.options.Approver = func(ctx context.Context, _ corral.Question) (corral.Answer, error) {
			interrupt()
			return corral.Answer{}, ctx.Err()
		}
		r.play(scripted.Use("Agent", `{"prompt":"Note the tide.","subagent_type":"clerk"}`, readTides, writeNote, scripted.Say("It is noted.")))
		if last, _ := r.try(ctx, "Go."); last.Status != corral.Interrupted {
			r.Fatalf("%+v", last)
		}
		r.options.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
			return corral.Answer{Reply: corral.Yes}, nil
		}
		r.resume()
		r.events = nil
		r.send("")
		r.wantDecisions("Agent allow", "Write allow")
		r.wantSent("It is noted.")
		if r.read("drafts/note.txt") != "noon" {
			r.Error("the subagent did not do its work")
		}
	})
}
