package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	maxPiped = 2 << 20
	// pipePatience bounds the wait for a first byte that may never come: many programs
	// leave their children's standard input open.
	pipePatience = 3 * time.Second
)

// task returns what the user typed and what was piped in. The argument "-" waits for the pipe.
func (a *app) task(ctx context.Context, args []string, resuming bool) (words, piped string, err error) {
	dash := func(arg string) bool { return arg == "-" }
	words = strings.TrimSpace(strings.Join(slices.DeleteFunc(slices.Clone(args), dash), " "))
	asked := slices.ContainsFunc(args, dash)
	if asked || !isTerminal(a.stdin) {
		if piped, err = a.readPiped(ctx, asked || words == "" && !resuming); err != nil {
			return "", "", err
		}
	}
	if words == "" && strings.TrimSpace(piped) == "" && !resuming {
		return "", "", usagef(`there is no task; give one, as in: %s run "summarise the sources"`, a.name)
	}
	return words, piped, nil
}

func (a *app) readPiped(ctx context.Context, wanted bool) (string, error) {
	input := bufio.NewReader(a.stdin)
	if !wanted {
		select {
		case first := <-contain.Go(func() ([]byte, error) { return input.Peek(1) }):
			if first.Err != nil {
				return "", nil // closed, or empty
			}
		case <-time.After(pipePatience):
			a.warn(fmt.Sprintf("Nothing came on standard input within %v, so it is left unread. Add the argument - to wait for it.", pipePatience))
			return "", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	text, err := contain.Do(ctx, 0, func() (string, error) { return textfile.Decode(input, maxPiped) })
	if err != nil && ctx.Err() == nil {
		err = usagef("standard input: %w; put long text in a file that the agent can read", err)
	}
	return text, err
}
