package doctor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func (e *exam) shell(context.Context) {
	if slices.Contains(e.Spec.Tools, tool.Bash) && !e.Spec.Shell.MainAgent {
		e.report(Problem, e.at("tools", tool.Bash), "Set shell.mainAgent to true, or list Bash under a subagent's tools.",
			"The main agent gets Bash only with shell.mainAgent.")
	}
	if !e.anyone(hasShell) {
		return
	}
	level := sandbox.Level(e.Sandbox())
	if err := sandbox.Probe(level); err != nil {
		e.report(Problem, e.at("sandbox", ""), "Fix the machine as described above, or choose another sandbox.", "No command can run: %v", err)
	}
	if level != sandbox.Full {
		weight := Note
		if level == sandbox.Off || slices.Contains(e.Spec.AllowedTools, tool.Bash) {
			weight = Problem
		}
		e.report(weight, e.at("sandbox", ""), "Use sandbox: full where the machine allows it.", "%s", sandbox.Gaps(level))
	}
	e.shellRequests()
	if slices.Contains(e.Spec.Shell.AllowedHosts, "*") {
		e.report(Note, e.at("shell.allowedHosts", "*"), "List the hosts that the build needs.", "Commands may send what they read to any public host.")
	}
}

func (e *exam) mode(context.Context) {
	if runs, _ := e.Runs.IDs(); e.Spec.Mode == spec.Autonomous && len(runs) == 0 {
		e.report(Problem, e.at("mode", ""), "Watch it work first, with --mode interactive or guided.", "This agent has never run here, and starts in autonomous mode.")
	}
}

// settings has no wider settingSources to look for: a file with one does not load.
func (e *exam) settings(context.Context) {
	for _, entry := range e.Spec.AskPaths {
		if lifted, lifts := strings.CutPrefix(entry, "!"); lifts {
			e.report(Note, e.at("askPaths", entry), "Review those changes before you open the folder or push, or remove the entry.",
				"The agent changes %s without asking, and other programs may run or obey it.", lifted)
		}
	}
	for _, name := range []string{".claude/settings.json", ".claude/settings.local.json"} {
		if text, _ := textfile.Read(filepath.Join(e.Project, name), maxBytesSought); strings.Contains(text, `"deny"`) {
			e.report(Note, name, "Put the rules that matter in deniedPaths and disallowedTools.",
				"Corral never loads this file, whatever settingSources says, so its deny rules do not bind the agent.")
		}
	}
}

// engine makes the engine as a run would, which asks no model and starts no program.
func (e *exam) engine(context.Context) {
	if _, err := e.Engine.New(func(string) {}); err != nil {
		e.report(Problem, e.at("engine", ""), "Set it in the environment, or in a file named by --env-file.", "The engine cannot start: %v", err)
	}
}
