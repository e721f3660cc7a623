package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/hook"
)

// hookTimeout comes before Claude Code's own, after which it would let the call run.
const hookTimeout = 20 * time.Second

func (a *app) hookCommand() *cobra.Command {
	options := corral.CheckOptions{Unconfined: true}
	command := &cobra.Command{
		Use:   "hook",
		Short: "Check an unmodified Claude Code's tool calls, as its PreToolUse hook",
		Long: "Reads one PreToolUse event from standard input. Prints a decision to deny or to ask, or nothing if\n" +
			"the guard has no objection. Exits 2, which blocks the call, whenever the call cannot be judged.",
		Example: a.examples(`hook --agent "$CLAUDE_PROJECT_DIR/agent.yaml" || exit 2`),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(command.Context(), hookTimeout)
			defer cancel()
			if err := a.hook(ctx, options); err != nil {
				// Claude Code takes any other status for a hook with no opinion.
				return usagef("the call is blocked, as it cannot be judged: %w", err)
			}
			return nil
		},
	}
	command.Flags().BoolVar(&options.Exposed, "exposed", false, "judge as if the session had received untrusted content")
	return command
}

func (a *app) hook(ctx context.Context, options corral.CheckOptions) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a bug: %v", cause)
		}
	}()
	agent, err := a.load()
	if err != nil {
		return err
	}
	event, err := hook.Read(a.stdin)
	if err != nil {
		return err
	}
	call, err := event.Translate()
	if err != nil || call == nil {
		return err
	}
	verdict, err := agent.Check(ctx, corral.Call{Agent: event.Subagent(), Tool: call.Tool, Input: call.Input}, options)
	if err != nil || verdict.Decision == corral.Allow {
		return err
	}
	return hook.Object(a.stdout, verdict.Decision != corral.Ask, fmt.Sprintf("Corral's %s rule: %s", verdict.Rule, verdict.Reason))
}
