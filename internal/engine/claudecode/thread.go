package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const (
	maxAttempts = 3 // at a reply that breaks off; the CLI itself retries a request that fails
	// overloadAttempts outlast about ten minutes of overload.
	overloadAttempts = 17
	firstWait        = 250 * time.Millisecond
	maxWait          = time.Minute
)

// brokenError is a failure that a fresh CLI may not meet again.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// thread is one conversation. Between requests its CLI, if it has one, is waiting for Corral.
type thread struct {
	config  config
	cli     *process
	held    engine.Request // what the CLI holds, its last reply included
	asked   []*line        // calls that it passed on before that reply was complete
	window  int64          // the size of the context, once the CLI has told it
	leftOut []string       // tools that the user has been warned of
}

func (t *thread) Next(ctx context.Context, request engine.Request, progress engine.Progress) (engine.Reply, error) {
	var spent convo.Usage
	for attempt := 1; ; attempt++ {
		reply, err := t.attempt(ctx, request, progress)
		reply.Usage.CostUSD = t.config.Model(request.Model).Prices.Cost(reply.Usage)
		spent.Add(reply.Usage)
		reply.Usage = spent
		if err == nil {
			return reply, nil
		}
		_ = t.Close()
		status, _ := errors.AsType[*engine.StatusError](err)
		switch {
		case ctx.Err() != nil:
			return reply, ctx.Err()
		case !errors.As(err, new(brokenError)):
			return reply, err
		case attempt >= overloadAttempts, attempt >= maxAttempts && status == nil:
			return reply, fmt.Errorf("gave up after %d attempts: %w", attempt, err)
		}
		progress.Retry(err.Error())
		select {
		case <-time.After(min(firstWait<<(attempt-1), maxWait)):
		case <-ctx.Done():
		}
	}
}

func (t *thread) Abilities(name string) engine.Abilities {
	model := t.config.Model(name)
	model.PDFs = model.Family == engine.Claude
	return model.Within(min(model.ContextTokens, cmp.Or(t.window, model.ContextTokens))).Abilities
}

func (t *thread) attempt(ctx context.Context, request engine.Request, progress engine.Progress) (engine.Reply, error) {
	if err := ctx.Err(); err != nil {
		return engine.Reply{}, err
	}
	if !t.carryOn(ctx, request) {
		if err := t.restart(ctx, request); err != nil {
			return engine.Reply{}, err
		}
	}
	defer context.AfterFunc(ctx, t.cli.kill)()
	reply, waits, err := t.readReply(request, progress)
	if err != nil {
		return reply, err
	}
	if !waits || request.TextOnly {
		_ = t.Close()
		return reply, nil
	}
	request.Messages = append(append(t.held.Messages[:0], request.Messages...), reply.Message)
	t.held = request
	return reply, nil
}

// carryOn brings the running CLI up to the request, and reports whether it could.
func (t *thread) carryOn(ctx context.Context, request engine.Request) bool {
	if t.cli == nil || !extends(request, t.held) {
		return false
	}
	defer context.AfterFunc(ctx, t.cli.kill)()
	known := len(t.held.Messages)
	news := request.Messages[known:]
	if slices.ContainsFunc(news, func(m *convo.Message) bool { return m.Role == convo.Assistant }) {
		return false
	}
	if len(request.Messages[known-1].Calls()) > 0 {
		return t.sendResults(news)
	}
	return t.sendPrompt(news)
}

func extends(request, held engine.Request) bool {
	known := len(held.Messages)
	return request.Model == held.Model && !request.TextOnly && len(request.Messages) > known &&
		same(request.Prefix, held.Prefix) && slices.EqualFunc(request.Messages[:known], held.Messages, same)
}

func same[T any](a, b *T) bool { return a == b || reflect.DeepEqual(a, b) }

func (t *thread) restart(ctx context.Context, request engine.Request) error {
	_ = t.Close()
	history, prompt := split(request.Messages)
	cli, err := launch(t.config, request, history)
	if err != nil {
		return fmt.Errorf("starting Claude Code: %w", err)
	}
	t.cli = cli
	defer context.AfterFunc(ctx, cli.kill)()
	if err := cli.handshake(request.Prefix); err != nil {
		return err
	}
	cli.prompt(prompt)
	return nil
}

func (t *thread) Close() error {
	cli := t.cli
	t.cli, t.asked, t.held = nil, nil, engine.Request{}
	if cli == nil {
		return nil
	}
	return cli.close()
}
