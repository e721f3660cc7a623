package cli

import (
	"os"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
)

// inLines sets a session up to show its progress, and ask its questions, in plain lines. Lines
// reads standard input. Call release afterwards.
func (a *app) inLines(agent *corral.Agent, f *sessionFlags, lines *tui.LineReader) (progress *tui.Progress, release func(), err error) {
	progress = &tui.Progress{Out: a.stdout, Err: a.stderr, JSON: f.asJSON, Feed: a.feed(agent, f)}
	f.options.Inbox = f.answeredElsewhere()
	if f.approvals == approveLater {
		f.options.Approver = corral.AnswerLater
	}
	// A program that merely runs in a terminal's session has no user watching it.
	watched := isTerminal(a.stdin) || isTerminal(a.stdout) || isTerminal(a.stderr)
	if f.approvals != approveAtTerminal && (f.approvals != "" || !watched) {
		return progress, func() {}, nil
	}
	terminal, release := a.terminal(lines)
	if terminal != nil {
		f.options.Approver, f.options.Inbox = terminal.Approver(progress), true
	} else if f.approvals == approveAtTerminal {
		return nil, nil, usagef("--approvals terminal: there is no terminal to ask at; use --approvals wait and `%s approve`, or --approvals deny", a.name)
	}
	return progress, release, nil
}

func (a *app) feed(agent *corral.Agent, f *sessionFlags) tui.Feed {
	command := func(verb, id string) string { return a.commandLine(verb + " " + id) }
	return tui.Feed{Agent: agent.Name(), Command: command, Waits: f.answeredElsewhere()}
}

func (f *sessionFlags) answeredElsewhere() bool {
	return f.approvals == approveElsewhere || f.approvals == approveLater
}

// terminal returns the user's terminal, or nil. A program that gave its own streams is held to those.
func (a *app) terminal(lines *tui.LineReader) (terminal *tui.Terminal, release func()) {
	in, _ := a.stdin.(*os.File)
	if out, _ := a.stderr.(*os.File); isTerminal(a.stdin) && isTerminal(a.stderr) {
		return tui.NewTerminal(in, out, lines), func() {}
	}
	if in == os.Stdin {
		if terminal, release, err := tui.OpenTerminal(); err == nil {
			return terminal, release
		}
	}
	return nil, func() {}
}
