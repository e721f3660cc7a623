package loop

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// told is what the model has last heard of things that can change.
type told struct {
	mode         spec.Mode
	instructions string // their digest
	date         string
	tools        []*tool.Tool
}

// brief brings the model up to date before a request. Thinking and the prompt cache are
// bound to the prefix, so a change goes into a note at the end wherever it can.
func (l *Loop) brief() error {
	mode, tools, date := l.Dispatcher.Meter.Mode(), l.Tools(), time.Now().Format(time.DateOnly)
	upToDate := mode == l.told.mode && date == l.told.date && l.told.tools != nil && slices.Equal(tools, l.told.tools)
	if l.prefix != nil && (upToDate || l.last().Role == convo.Assistant) {
		return nil
	}
	instructions := l.mask().String(l.Instructions)
	now := told{mode, fmt.Sprintf("%x", sha256.Sum256([]byte(instructions))), date, append([]*tool.Tool{}, tools...)}
	var err error
	if offered := l.describe(tools); l.prefix == nil || !allIn(offered, l.prefix.Tools) {
		system := fmt.Sprintf("%s\n\nToday is %s. %s", instructions, date, modeNote(mode))
		err = l.setPrefix(&convo.Prefix{System: system, Tools: offered})
	} else if note := l.changes(now, instructions); note != "" {
		err = l.add(convo.Say(convo.System, note))
	}
	if err == nil {
		err = l.store(runlog.Line{Facts: &runlog.Facts{Briefing: runlog.Briefing{Told: string(mode), Instructions: now.instructions, Date: date}}})
	}
	if err == nil {
		l.told = now
	}
	return err
}

func (l *Loop) setPrefix(prefix *convo.Prefix) error {
	if l.prefix != nil {
		if err := l.dropThinking(); err != nil {
			return err
		}
	}
	if err := l.store(runlog.Line{Prefix: prefix}); err != nil {
		return err
	}
	l.prefix = prefix
	l.Dispatcher.Meter.Shown(prefix.System)
	return nil
}

func (l *Loop) changes(now told, instructions string) string {
	var notes, gone []string
	if now.instructions != l.told.instructions {
		notes = append(notes, "Your instructions have changed. These replace the earlier ones:\n\n"+instructions)
	}
	if now.date != l.told.date {
		notes = append(notes, "Today is "+now.date+".")
	}
	if now.mode != l.told.mode {
		notes = append(notes, "The mode has changed. "+modeNote(now.mode))
	}
	if !slices.Equal(now.tools, l.told.tools) {
		names := tool.NamesOf(now.tools)
		for _, offered := range l.prefix.Tools {
			if !slices.Contains(names, offered.Name) {
				gone = append(gone, offered.Name)
			}
		}
	}
	if len(gone) > 0 {
		notes = append(notes, "These tools no longer exist: "+strings.Join(gone, ", ")+".")
	}
	return strings.Join(notes, "\n\n")
}

func (l *Loop) describe(tools []*tool.Tool) []convo.Tool {
	described := make([]convo.Tool, len(tools))
	for i, t := range tools {
		described[i] = convo.Tool{Name: t.Name, Description: l.mask().String(t.Description), Schema: l.mask().JSON(t.Schema.JSON())}
	}
	return described
}

func allIn(tools, known []convo.Tool) bool {
	return !slices.ContainsFunc(tools, func(t convo.Tool) bool {
		return !slices.ContainsFunc(known, func(k convo.Tool) bool {
			return k.Name == t.Name && k.Description == t.Description && sameJSON(k.Schema, t.Schema)
		})
	})
}

// sameJSON sees through the spacing and escapes that storing a schema may have changed.
func sameJSON(a, b json.RawMessage) bool {
	a, errA := json.Marshal(a)
	b, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

func modeNote(mode spec.Mode) string {
	switch mode {
	case spec.Interactive:
		return "You are in interactive mode: the user approves each call before it runs."
	case spec.Plan:
		return "You are in plan mode: read, ask and write the plan files, but change nothing else until the user has accepted a plan."
	case spec.Autonomous:
		return "You are in autonomous mode: nobody can be asked. Do what you can, and say what is left."
	}
	return "You are in guided mode: work on your own, and ask the user when a choice is theirs."
}
