package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

const trustQuestion = "Trust this folder with all of that?"

// trustRounds is how often the question may be needed. Corral does not search git's history
// until the outside folders are accepted, so accepting those can bring up a denied file.
const trustRounds = 2

func (a *app) trustCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trust",
		Short: "Review and accept the permissions that this folder asks for",
		Long: "Until you trust a folder, its agent can start no program and reach nothing outside the folder.\n" +
			"This command shows the permissions that the folder asks for, and what has changed since you last accepted. It runs nothing.",
		Example: a.examples("trust", "trust --yes", "trust --revoke"),
		Args:    cobra.NoArgs,
	}
	yes := command.Flags().BoolP("yes", "y", false, "accept without being asked")
	revoke := command.Flags().Bool("revoke", false, "withdraw every permission that you accepted for this folder")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *revoke {
			return a.revokeTrust()
		}
		// Even a file that is named here may be merely found by the next command.
		options := a.options()
		options.Vouch = a.config.Options.Vouch
		return a.acceptTrust(command.Context(), options, *yes)
	}
	return command
}

func (a *app) acceptTrust(ctx context.Context, options corral.Options, yes bool) error {
	review, err := a.reviewTrust(options)
	if err != nil {
		return err
	}
	a.showTrust(a.stdout, review)
	if !review.Pending() && (!yes || len(review.Dropped) == 0) {
		return nil
	}
	for range trustRounds {
		if err := a.insist(ctx, yes, trustQuestion); err != nil {
			return err
		}
		if err := review.Accept(); err != nil {
			return err
		}
		if review, err = a.reviewTrust(options); err != nil {
			return err
		}
		if !review.Pending() {
			break
		}
		a.showTrust(a.stdout, review)
	}
	fmt.Fprintf(a.stdout, "Accepted. `%s trust --revoke` takes it back.\n", a.name)
	return nil
}

// revokeTrust needs no review, and so works whatever state the folder is in.
func (a *app) revokeTrust() error {
	store, err := a.extensionStore()
	if err != nil {
		return err
	}
	if err := store.Trust().Revoke(); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "%s is not trusted with anything for the agent %s.\n", printable.Line(store.Project.Real), store.Agent)
	return nil
}

// offerTrust asks, at the start of a conversation, about whatever waits for trust. After a no,
// loading the agent goes on to say what stays off.
func (a *app) offerTrust(ctx context.Context) error {
	review, err := a.reviewTrust(a.options())
	if err != nil {
		return nil // loading reports the fault, if it matters
	}
	return a.askTrust(ctx, review)
}

// askTrust may ask twice. See trustRounds.
func (a *app) askTrust(ctx context.Context, review *corral.Trust) error {
	if !review.Pending() {
		return nil
	}
	a.showTrust(a.stderr, review)
	if yes, err := a.confirm(ctx, trustQuestion); err != nil || !yes {
		return err
	}
	if err := review.Accept(); err != nil {
		return err
	}
	return a.offerTrust(ctx)
}

func (a *app) reviewTrust(options corral.Options) (*corral.Trust, error) {
	if file := a.agentFile(); file != "" {
		return corral.ReviewTrust(file, options)
	}
	agent, err := a.loadWith(options)
	if err != nil {
		return nil, err
	}
	return agent.ReviewTrust(corral.SessionOptions{})
}

func (a *app) showTrust(out io.Writer, review *corral.Trust) {
	for _, warning := range review.Warnings {
		a.warn(warning)
	}
	project := printable.Line(review.Project)
	if len(review.Powers) == 0 {
		fmt.Fprintf(out, "%s asks for nothing that needs your trust.\n", project)
	} else {
		fmt.Fprintf(out, "%s asks to:\n", project)
	}
	const margin = "            "
	page := tui.PageOf(out)
	show := func(label, text string) { fmt.Fprintln(out, strings.Join(page.Hang(label, margin, text), "\n")) }
	for _, permission := range review.Powers {
		switch {
		case permission.Accepted:
			show("  accepted  ", permission.Text)
		case permission.Was != "":
			show("  CHANGED   ", permission.Text)
			show("       was  ", permission.Was)
		default:
			show("  NEW       ", permission.Text)
		}
	}
	if len(review.Dropped) > 0 {
		fmt.Fprintln(out, "It no longer asks to:")
	}
	for _, text := range review.Dropped {
		show(margin, text)
	}
}
