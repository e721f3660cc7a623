package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
)

// How much of a call's input and result a story shows, unless it is to be full.
const (
	storyWidth = 160
	storyLines = 6
)

func (r *pastRuns) showCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "show [RUN]",
		Short:   "Show what happened in a run, by default this project's latest",
		Example: r.examples("runs show", "runs show 20261225-2115 --full  # the start of an id will do", "runs show --html > run.html"),
		Args:    cobra.MaximumNArgs(1),
	}
	full := command.Flags().Bool("full", false, "show inputs and results in full")
	asPage := command.Flags().Bool("html", false, "write one self-contained page")
	command.RunE = r.with(func(args []string) (err error) {
		if *asPage && r.asJSON {
			return usagef("give --html or --json, not both")
		}
		var id string
		if len(args) == 0 {
			id, err = r.store.Latest(r.project)
		} else {
			id, err = r.store.Find(args[0])
		}
		if err != nil {
			return err
		}
		run, err := r.show(id, *full, *asPage)
		if errors.Is(run.Err(), runlog.ErrNoRun) { // it was deleted just now
			return run.Err()
		}
		if run.Damage != nil {
			err = errors.Join(err, run.Damage)
		}
		return err
	})
	return command
}

func (r *pastRuns) show(id string, full, asPage bool) (runlog.Summary, error) {
	if asPage {
		return r.showPage(id)
	}
	if r.asJSON {
		entries := []runlog.Entry{}
		run := r.store.Read(id, func(entry runlog.Entry) { entries = append(entries, entry) })
		return run, r.printJSON(struct {
			runlog.Summary
			Entries []runlog.Entry `json:"entries"`
		}{run, entries})
	}
	out := bufio.NewWriter(r.stdout)
	fmt.Fprintf(out, "Run %s\n\n", id)
	story := story{out: out, full: full, decided: map[storyCall]runlog.Entry{}}
	run := r.store.Read(id, story.tell)
	fmt.Fprintf(out, "\nIn all: %s, %d denied; %s. Status: %s.\n",
		counted(run.Calls, "call"), run.Denied, usageInWords(run.Usage), printable.Line(run.Status))
	return run, out.Flush()
}

// story tells a transcript. Only its own lines start with a time, so no text can pass for an entry.
type story struct {
	out     io.Writer
	full    bool
	agent   string
	decided map[storyCall]runlog.Entry // the calls that have no result yet
	last    storyCall                  // what the last entry was about
}

type storyCall struct{ agent, id string }

func (s *story) tell(e runlog.Entry) {
	who := cmp.Or(e.Agent, s.agent)
	call := storyCall{who, e.Call}
	switch e.Kind {
	case runlog.Started:
		s.agent = e.Agent
		model := cmp.Or(e.Model, "no model") + affix(" (", e.Engine, ")") // a host's own loop drives a run with no model
		s.headline(e, "%s started on %s in %s, with %s", e.Agent, e.Time.Local().Format(time.DateOnly), e.Project, model)
	case runlog.Resumed:
		s.headline(e, "resumed on %s", e.Time.Local().Format(time.DateOnly))
	case runlog.Prompt:
		s.headline(e, "prompt%s", affix(", in ", e.Mode, " mode"))
		s.quote(e.Text, true)
	case runlog.Said:
		s.headline(e, "%s says", who)
		s.quote(e.Text, true)
	case runlog.Asked:
		s.headline(e, "question about %s", s.describe(e))
		s.detail(affix("", e.Rule, ": ") + e.Explanation())
	case runlog.Answered:
		s.headline(e, "answer%s: %s", affix(" by ", e.By, ""), cmp.Or(e.Reason, e.Reply))
		s.quote(e.Text, true)
	case runlog.Decided:
		s.decided[call] = e
		s.headline(e, "%s calls %s", who, s.describe(e))
		s.detail(verdictInWords(e))
	case runlog.Judged:
		if e.Action == "landing" && e.Decision == "allow" && e.Rule == "" && !s.full {
			return // every change that lands has one
		}
		s.headline(e, "%s of %s: %s", e.Action, e.Tool, e.Target)
		s.detail(verdictInWords(e))
	case runlog.Returned:
		s.result(e, call)
	case runlog.ModeChanged:
		s.headline(e, "the mode is now %s", e.Mode)
	case runlog.Exposed:
		s.headline(e, "exposed to untrusted content: %s", e.Reason)
	case runlog.Warned, runlog.Lost:
		s.headline(e, "warning: %s", e.Text)
	case runlog.Finished:
		s.headline(e, "ended: %s", e.Status)
		s.detail(e.Reason)
	default:
		s.headline(e, "%s %s", e.Kind, e.Text)
	}
	s.last = call
}

func (s *story) result(e runlog.Entry, call storyCall) {
	decision, known := s.decided[call]
	delete(s.decided, call)
	if known && decision.Decision != "allow" {
		return // it only repeats the reason
	}
	e.Input = decision.Input
	if !known || call != s.last {
		s.headline(e, "result of %s", s.describe(e))
	}
	if e.IsError {
		s.detail("failed:")
	}
	s.quote(e.Text, s.full)
}

func (s *story) describe(call runlog.Entry) string {
	input := string(call.Input)
	if !s.full {
		input = printable.Short(input, storyWidth)
	}
	return call.Tool + affix(" ", input, "")
}

const storyIndent = "          " // as wide as a time and its gap

func (s *story) headline(e runlog.Entry, format string, args ...any) {
	fmt.Fprintf(s.out, "%s  %s\n", e.Time.Local().Format(time.TimeOnly), printable.Line(fmt.Sprintf(format, args...)))
}

func (s *story) detail(text string) {
	fmt.Fprint(s.out, affix(storyIndent, printable.Line(text), "\n"))
}

func (s *story) quote(text string, whole bool) {
	lines := 0
	for line := range strings.Lines(text) {
		if lines++; !whole && lines > storyLines {
			continue
		}
		line = strings.TrimRight(line, "\r\n")
		if !whole {
			line = printable.Short(strings.ReplaceAll(line, "\t", "  "), storyWidth)
		}
		fmt.Fprintln(s.out, storyIndent+"|", printable.Text(line))
	}
	if !whole && lines > storyLines {
		s.detail(fmt.Sprintf("(%s; --full shows all)", counted(lines-storyLines, "more line")))
	}
}

func verdictInWords(e runlog.Entry) string {
	verdict := "DENIED"
	if e.Decision == "allow" {
		verdict = "allowed"
	}
	return verdict + affix(" by ", e.By, "") + affix(" (", e.Rule, ")") + affix(": ", e.Explanation(), "")
}

func usageInWords(u convo.Usage) string {
	words := fmt.Sprintf("%s; tokens: %d in, %d out, %d read from the cache, %d written to it",
		counted(u.Turns, "turn"), u.InputTokens, u.OutputTokens, u.CacheReadTokens, u.CacheWriteTokens)
	if u.CostUSD > 0 {
		words += "; " + tui.Dollars(u.CostUSD)
	}
	return words
}

// affix surrounds text, unless it is empty.
func affix(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}
