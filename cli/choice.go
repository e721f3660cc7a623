package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/text/suggest"
)

// choice adds a flag that takes one of a few words, in any letter case.
func choice(command *cobra.Command, target *string, name, usage string, words ...string) {
	command.Flags().Var(&oneOf{target, words}, name, usage)
	_ = command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

type oneOf struct {
	target *string
	words  []string
}

func (o *oneOf) String() string { return *o.target }
func (o *oneOf) Type() string   { return strings.Join(o.words, "|") }

func (o *oneOf) Set(word string) error {
	if !slices.Contains(o.words, strings.ToLower(word)) {
		return errors.New(suggest.Hint(word, o.words))
	}
	*o.target = strings.ToLower(word)
	return nil
}
