package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/marketplace"
	"github.com/corral/corral/internal/text/printable"
)

func (x *extensions) marketplaceCommand() *cobra.Command {
	list := &cobra.Command{
		Use: "list", Short: "List the marketplaces", Example: x.examples("extension marketplace list"), Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return x.eachMarketplace(nil, func(_ marketplace.Store, market *marketplace.Marketplace) error {
				x.say("%s", market)
				return nil
			})
		},
	}
	update := &cobra.Command{
		Use: "update [NAME...]", Short: "Fetch a marketplace's list again", Example: x.examples("extension marketplace update"),
		RunE: func(command *cobra.Command, names []string) error {
			return x.eachMarketplace(names, func(store marketplace.Store, old *marketplace.Marketplace) error {
				market, err := store.Update(command.Context(), old, x.progress)
				if err == nil {
					x.say("Updated %s.", market)
				}
				return err
			})
		},
	}
	remove := &cobra.Command{
		Use: "remove NAME...", Short: "Remove a marketplace, and keep what was installed from it",
		Example: x.examples("extension marketplace remove team"), Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			return x.eachMarketplace(names, func(store marketplace.Store, market *marketplace.Marketplace) error {
				err := store.Remove(market)
				if err == nil {
					x.say("Removed %s.", market.Name)
				}
				return err
			})
		},
	}
	return group("marketplace", "Manage the marketplaces that plugins are installed from", x.addMarketplaceCommand(), list, update, remove)
}

func (x *extensions) addMarketplaceCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add SOURCE",
		Short: "Add a marketplace from a folder, a git URL or GitHub's owner/repository",
		Long:  "Fetches only its list of plugins. Nothing is installed.",
		Example: x.examples(
			"extension marketplace add anthropics/claude-plugins-official",
			"extension marketplace add https://git.example/plugins.git#v2 --allow-source https://10.0.0.5/team/"),
		Args: cobra.ExactArgs(1),
	}
	ref, within := sourceFlags(command)
	allowed := command.Flags().StringArray("allow-source", nil, "let its entries point below this private `address`")
	command.RunE = func(command *cobra.Command, args []string) error {
		store, err := x.extensionStore()
		if err != nil {
			return err
		}
		text := args[0]
		if folder, _, _ := strings.Cut(text, "#"); !pathExists(folder) {
			text = marketplace.ExpandGitHub(text)
		}
		source, err := extension.ParseSource(text, *ref, *within)
		if err != nil {
			return exit{exitUsage, err}
		}
		market, err := marketplace.Store{Extensions: store}.Add(command.Context(), source, *allowed, x.progress)
		if err == nil {
			x.say("Added %s. `%s extension search` lists them.", market, x.name)
		}
		return err
	}
	return command
}

func pathExists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

// eachMarketplace visits the named marketplaces, or all of them. One failure does not stop the rest.
func (x *extensions) eachMarketplace(names []string, visit func(marketplace.Store, *marketplace.Marketplace) error) error {
	extensions, err := x.extensionStore()
	if err != nil {
		return err
	}
	store := marketplace.Store{Extensions: extensions}
	if len(names) == 0 {
		names = store.Names()
	}
	if len(names) == 0 {
		fmt.Fprintf(x.stderr, "The agent %s has no marketplaces. `%s extension marketplace add` adds one.\n", extensions.Agent, x.name)
	}
	var faults []error
	for _, name := range names {
		market, err := store.Find(name)
		if err == nil {
			err = visit(store, market)
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// foundPlugin is what `extension search` prints with --json.
type foundPlugin struct {
	Name        string `json:"name"`
	Marketplace string `json:"marketplace"`
	Description string `json:"description"`
}

func (x *extensions) searchCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "search [WORD...]", Short: "Search the marketplaces for plugins that match all the words", Example: x.examples("extension search", "extension search code review"),
	}
	asJSON := command.Flags().Bool("json", false, "print JSON, one plugin per line")
	command.RunE = func(_ *cobra.Command, words []string) error {
		table := tabwriter.NewWriter(x.stdout, 0, 0, 2, ' ', 0)
		err := x.eachMarketplace(nil, func(_ marketplace.Store, market *marketplace.Marketplace) (err error) {
			found := market.Search(strings.Fields(strings.Join(words, " ")))
			if len(found) == 0 {
				fmt.Fprintf(x.stderr, "No plugin of %s matches.\n", market.Name)
			}
			for _, entry := range found {
				if *asJSON {
					err = cmp.Or(err, x.printJSON(foundPlugin{entry.Name, market.Name, entry.Description}))
				} else {
					fmt.Fprintf(table, "%s@%s\t%s\n", entry.Name, market.Name, printable.Short(entry.Description, 100))
				}
			}
			return err
		})
		return cmp.Or(table.Flush(), err)
	}
	return command
}

// findOrigin reads what the user wants to install: name@marketplace, a folder or a git URL.
func findOrigin(store extension.Store, text, ref, within string) (extension.Origin, error) {
	name, from, _ := strings.Cut(text, "@")
	if extension.CheckName(name) == nil && extension.CheckName(from) == nil {
		market, err := marketplace.Store{Extensions: store}.Find(from)
		switch {
		case errors.Is(err, marketplace.ErrNotAdded) && pathExists(text):
		case err != nil:
			return extension.Origin{}, err
		case ref != "" || within != "":
			return extension.Origin{}, errors.New("the marketplace says where its plugin is: leave out --ref and --path")
		default:
			return market.Locate(name)
		}
	}
	source, err := extension.ParseSource(text, ref, within)
	return extension.Origin{Source: source}, err
}

// latestOrigin asks the marketplace that an extension came from, unless the user names a ref or has removed it.
func (x *extensions) latestOrigin(ctx context.Context, installed extension.Extension, ref string) (extension.Origin, error) {
	extensions, err := x.extensionStore()
	if err != nil || ref != "" || installed.Listing.Marketplace == "" {
		return installed.Latest(ref), err
	}
	store := marketplace.Store{Extensions: extensions}
	market, err := store.Find(installed.Listing.Marketplace)
	if errors.Is(err, marketplace.ErrNotAdded) {
		return installed.Latest(""), nil
	}
	if err == nil {
		market, err = store.Update(ctx, market, x.progress)
	}
	if err != nil {
		return extension.Origin{}, err
	}
	return market.Locate(installed.Name)
}
