package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
)

// tallQuestion is the number of rows past which a question's start may have scrolled out of view.
const tallQuestion = 18

// Terminal asks questions in plain lines.
type Terminal struct {
	in, out *os.File
	lines   *LineReader
}

// NewTerminal returns the terminal that two files lead to. Whoever else reads in must share lines.
func NewTerminal(in, out *os.File, lines *LineReader) *Terminal { return &Terminal{in, out, lines} }

// OpenTerminal opens the process's terminal, whatever its streams lead to.
func OpenTerminal() (terminal *Terminal, release func(), err error) {
	in, out, err := tea.OpenTTY()
	if err != nil {
		return nil, nil, err
	}
	return NewTerminal(in, out, NewLineReader(in)), func() { _, _ = in.Close(), out.Close() }, nil
}

// Approver asks one question at a time, and pauses the progress meanwhile.
func (t *Terminal) Approver(progress *Progress) corral.Approver {
	return func(ctx context.Context, question corral.Question) (corral.Answer, error) {
		defer progress.pause()()
		if ctx.Err() != nil {
			return corral.Answer{}, ctx.Err()
		}
		answer, err := t.ask(ctx, question, progress.Feed.Command("approve", question.ID))
		answer.By = UserName() + ", at the terminal"
		return answer, err
	}
}

func (t *Terminal) ask(ctx context.Context, question corral.Question, command string) (corral.Answer, error) {
	page := PageOf(t.out)
	rows := append([]string{titleRow(page, question)}, questionRows(page, question)...)
	if len(rows) > tallQuestion {
		rows = append(rows, page.Paint(draw.Yellow, fmt.Sprintf("The question starts %d lines up.", len(rows))), rows[0])
	}
	rows = append(rows, page.Paint(draw.Faint, "Answer here, or with: "+command))
	fmt.Fprint(t.out, bell)
	for {
		if _, err := fmt.Fprintln(t.out, strings.Join(rows, "\n")); err != nil {
			return corral.Answer{}, err
		}
		if err := DiscardInput(t.in); err != nil {
			return corral.Answer{}, fmt.Errorf("the terminal is closed: %w", err)
		}
		t.lines.discard()
		fmt.Fprint(t.out, strings.Join(choiceRows(page, question), "\n"), "\n> ")
		line, err := t.lines.next(ctx)
		if ctx.Err() != nil {
			_ = DiscardInput(t.in) // half an answer must not reach the shell
			fmt.Fprintln(t.out, "\nThe question no longer waits for an answer here.")
			return corral.Answer{}, ctx.Err()
		}
		if err != nil {
			fmt.Fprintln(t.out)
			return corral.Answer{}, errors.New("the terminal was closed")
		}
		if answer, understood := parseAnswer(question, line); understood {
			return answer, nil
		}
		rows = []string{notUnderstood(line)}
	}
}
