package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/corral/corral/cli/internal/tui"
)

const maxAnswer = 64 << 10

// confirm asks a question to which anything but yes, silence included, is no.
func (a *app) confirm(ctx context.Context, question string) (bool, error) {
	for {
		answer, err := a.prompt(ctx, question+" [y/N] ", false)
		if err != nil || !tui.IsSpanishS(answer) {
			return tui.IsYes(answer), err
		}
		fmt.Fprintln(a.stderr, "For yes, type y or sí.")
	}
}

// insist is confirm for a command that has nothing to do after a no.
func (a *app) insist(ctx context.Context, yes bool, question string) (err error) {
	if !yes {
		yes, err = a.confirm(ctx, question)
	}
	if err == nil && !yes {
		return exit{exitStopped, errors.New("nothing was changed; to go ahead, answer y or pass --yes")}
	}
	return err
}

// prompt reads one line from the user. A terminal does not show a hidden one.
func (a *app) prompt(ctx context.Context, question string, hidden bool) (string, error) {
	fmt.Fprint(a.stderr, question)
	read, echoed := func() ([]byte, error) { return readLine(a.stdin) }, isTerminal(a.stdin)
	if file, ok := a.stdin.(*os.File); ok && hidden && echoed {
		fd := int(file.Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer term.Restore(fd, state) //nolint:errcheck // after Ctrl+C the read has not put the echo back
		read, echoed = func() ([]byte, error) { return term.ReadPassword(fd) }, false
	}
	if !echoed {
		defer fmt.Fprintln(a.stderr)
	}
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return strings.TrimSpace(string(line)), err
	case <-ctx.Done():
		return "", exit{code: exitInterrupted}
	}
}

// readLine takes a byte at a time, to leave the rest of the input for whoever reads next.
func readLine(input io.Reader) ([]byte, error) {
	var line []byte
	for next := make([]byte, 1); len(line) <= maxAnswer; line = append(line, next[0]) {
		_, err := io.ReadFull(input, next)
		if errors.Is(err, io.EOF) || next[0] == '\n' {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the answer is longer than the limit of %d KiB", maxAnswer>>10)
}
