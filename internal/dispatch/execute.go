package dispatch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// grace is how long a tool has to return once the run has ended.
const grace = 3 * time.Second

// execute runs an allowed call. It records where the result came from before any model can read the result.
func (d *Dispatcher) execute(ctx context.Context, c *call) (tool.Result, error) {
	if ctx.Err() != nil { // the host ended the run while it handled the event with the verdict
		if c.startedWith != nil {
			c.leave(context.Cause(ctx)) // the earlier attempt may have had its effect
		} else {
			c.started = false
		}
		return tool.Result{}, errors.New("the run ended first, so the call did not run")
	}
	given := d.toolCall(ctx, c)
	c.running = true
	toolCtx, delegated := collectDelegated(ctx)
	result, err := contain.Do(ctx, grace, func() (tool.Result, error) { return c.Tool.Run(toolCtx, given) })
	result.Text += delegated.note(d.Policy.Secrets)
	if open, ok := errors.AsType[*Open](err); ok && c.Tool.Delegates {
		c.leave(open.Reason)
	}
	if err != nil && ctx.Err() != nil {
		c.cutShort = true
		err = errors.New("the run ended before the call finished; it may have had part of its effect")
	}
	c.changed = given.Files.Changed()
	reportDelegated(ctx, c.changed)
	if err := d.received(c, given, result, err != nil); err != nil {
		return tool.Result{}, fmt.Errorf("the result is withheld: %w", err)
	}
	return result, err
}

// toolCall returns what a tool gets in order to run a call: its input, its files, and the ways to ask the guard or the user.
func (d *Dispatcher) toolCall(ctx context.Context, c *call) *tool.Call {
	judgeRequest := d.requestJudge(c)
	return &tool.Call{
		Identity: d.identify(c), Input: c.Input, Paths: c.Paths, Abilities: c.abilities, CacheDir: d.CacheDir,
		Files: tool.NewFiles(tool.FilesConfig{
			Scope: d.Policy.Scope, Judged: c.Paths, Mask: d.Policy.Secrets, Ledger: ledger{d, ctx, c}, Context: ctx,
		}),
		Mask: d.Policy.Secrets, Exposed: d.Meter.Exposure() != "",
		Warn: d.Journal.Warn,
		Output: func(piece string) {
			event := c.event(runlog.Output)
			event.Text = piece
			d.Journal.Show(event)
		},
		Ask: func(ctx context.Context, question ask.Question) (ask.Answer, error) {
			return d.Asker.ask(ctx, c, question)
		},
		Reach: func(ctx context.Context, connection netrule.Connection) bool {
			return d.authorize(ctx, c, new(guard.Host(connection))) == nil && d.Meter.connected(c, connection.Address) == nil
		},
		Request: func(ctx context.Context, request *httprule.Request) error {
			if err := judgeRequest(ctx, request); err != nil {
				return err
			}
			return d.Meter.connected(c, request.Origin.String())
		},
		Redirect: func(to *url.URL) error {
			if refused, is := errors.AsType[*denial](d.authorize(ctx, c, &guard.Redirect{Call: &c.Call, To: to})); is {
				return fmt.Errorf("the %s rule denies the redirect: %s", refused.Rule, refused.Reason)
			}
			return nil
		},
		Detach: func(ctx context.Context) *tool.Call {
			return d.toolCall(ctx, &call{Call: c.Call, id: c.id, agent: c.agent, abilities: c.abilities, key: c.key, running: true})
		},
	}
}

func (d *Dispatcher) identify(c *call) tool.Identity {
	identity := tool.Identity{Tenant: d.Tenant, Agent: c.agent, Tool: c.Name, ID: c.id}
	if d.Journal != nil { // a check has no run
		identity.Run, identity.Key = d.Journal.Log.ID, c.key
		sender := d.Journal.Log.Sender()
		identity.User, identity.Metadata = sender.User, sender.Metadata
	}
	return identity
}

// finish masks a result, cuts it to size, records it, and returns it for the model.
func (d *Dispatcher) finish(c *call, result tool.Result, failure error) convo.Block {
	block, err := contain.Call(func() (convo.Block, error) { return c.forModel(d.Policy.Secrets, result, failure), nil })
	if err != nil {
		block, c.changed = convo.TextResult(c.id, "The result is withheld: it could not be checked for secrets.", true), tool.Changed{}
	}
	d.Asker.withdrawQuestions(c)
	event := c.event(runlog.Returned)
	if c.cutShort {
		event.Cause = runlog.RunEnded
	} else if errors.Is(failure, ErrTemporary) {
		event.Cause = runlog.Temporary
	}
	event.Text, event.IsError, event.Diff = block.Content[0].Text, block.IsError, c.changed.Diff
	event.Changed = c.changed.Paths
	if refused, is := errors.AsType[*denial](failure); is { // the call was allowed, and its changes were not
		event.Decision, event.Rule, event.Reason = string(guard.Deny), string(refused.Rule), refused.Reason
	}
	// With this order, a crash can leave a known outcome marked as unknown, but never the reverse. If one of these
	// writes fails, the run has ended.
	if failure != nil && c.inDoubt(result, failure) {
		_ = d.Meter.noteUnknown(c)
	}
	_ = d.Journal.Record(event)
	if failure == nil {
		_ = d.Meter.noteSuccess(c)
	}
	if len(c.changed.Paths) > 0 && c.Tool.Shell {
		block.Content[0].Text += changedNote(d.Policy.Secrets, c.changed)
	}
	return block
}
