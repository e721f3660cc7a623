package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/text/textfile"
)

const maxSchemaFile = 1 << 20

// limitFlag is one of the Limits. It refuses 0, which would quietly mean the agent's own.
type limitFlag struct {
	name, usage string
	parse       func(text string) (isZero bool, err error)
	text        string
}

func (l *limitFlag) String() string { return l.text }
func (l *limitFlag) Type() string   { return "limit" }

func (l *limitFlag) Set(text string) error {
	l.text = text
	if isZero, err := l.parse(text); err != nil || isZero {
		return errors.New("use a number above 0, with the unit s, m or h for a time, or -1 for no limit")
	}
	return nil
}

func (f *sessionFlags) registerLimits(command *cobra.Command) {
	limits := &f.options.Limits
	count := func(target *int) func(string) (bool, error) {
		return func(text string) (_ bool, err error) {
			*target, err = strconv.Atoi(text)
			return *target == 0, err
		}
	}
	f.limits = []*limitFlag{
		{name: "max-turns", usage: "end the run after this `number` of requests to the model", parse: count(&limits.MaxTurns)},
		{name: "max-tokens", usage: "end the run after this `number` of tokens", parse: count(&limits.MaxTokens)},
		{name: "max-subagents", usage: "start at most this `number` of subagents", parse: count(&limits.MaxSubagents)},
		{name: "max-cost", usage: "end the run when it has cost this many `dollars`", parse: func(text string) (_ bool, err error) {
			limits.MaxCost, err = strconv.ParseFloat(text, 64)
			return limits.MaxCost == 0, err
		}},
		{name: "max-time", usage: "end the run when it has worked for this `time`, such as 20m", parse: func(text string) (bool, error) {
			err := limits.MaxTime.UnmarshalText([]byte(text))
			return limits.MaxTime == 0, err
		}},
	}
	for _, limit := range f.limits {
		command.Flags().Var(limit, limit.name, limit.usage)
	}
}

// limitWords returns the flags that keep a resumed run within the same limits, and to the same schema.
func (f *sessionFlags) limitWords() (words string) {
	for _, limit := range f.limits {
		words += flagWords(limit.name, limit.text)
	}
	return words + flagWords("output-schema", f.schemaFile)
}

func (f *sessionFlags) readOutputSchema() error {
	if f.schemaFile == "" {
		return nil
	}
	text, err := textfile.Read(f.schemaFile, maxSchemaFile)
	if err != nil {
		return exit{exitUsage, fmt.Errorf("the output schema: %w", err)}
	}
	f.options.OutputSchema = json.RawMessage(text)
	return nil
}
