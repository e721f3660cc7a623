// Package verdicts tests an agent's policy against a table of calls and their expected verdicts, for `corral test`.
package verdicts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/wiring"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/types"
)

// Case is one call and the verdict that it should get.
type Case struct {
	Name    string                `yaml:"name"`
	Tool    string                `yaml:"tool"`
	Input   json.RawMessage       `yaml:"input"`
	As      string                `yaml:"as"`
	Mode    spec.Mode             `yaml:"mode"`
	Exposed bool                  `yaml:"exposed"`
	Words   string                `yaml:"words"`
	Results []types.EarlierResult `yaml:"results"`
	Expect  guard.Decision        `yaml:"expect"`
	Rule    string                `yaml:"rule"`
}

// Row is a case and where it stands in its file.
type Row struct {
	Case
	Place string
}

// FileFor returns the name of an agent file's table: agent.test.yaml for agent.yaml.
func FileFor(agentFile string) string {
	return strings.TrimSuffix(agentFile, filepath.Ext(agentFile)) + ".test.yaml"
}

// Read reads a table strictly.
func Read(path string) ([]Row, error) {
	var table struct {
		Cases []Case `yaml:"cases"`
	}
	places, err := agentfile.Read(path, &table)
	if err != nil {
		return nil, err
	}
	if len(table.Cases) == 0 {
		return nil, places.Errorf("cases", "", "there are none, so nothing would be tested")
	}
	rows, faults := make([]Row, len(table.Cases)), make([]error, len(table.Cases))
	for i, c := range table.Cases {
		key := "cases." + strconv.Itoa(i)
		c.Expect, c.Rule = guard.Decision(strings.ToLower(string(c.Expect))), strings.ToLower(c.Rule)
		rows[i] = Row{c, places.Place(key, "")}
		if field, err := c.check(); err != nil {
			faults[i] = places.Errorf(key+"."+field, "", "%w", err)
		}
	}
	return rows, errors.Join(faults...)
}

func (c Case) check() (field string, err error) {
	decisions := []string{string(guard.Allow), string(guard.Ask), string(guard.Deny)}
	switch {
	case c.Tool == "":
		return "tool", errors.New("name the tool to call")
	case !slices.Contains(decisions, string(c.Expect)):
		return "expect", fmt.Errorf("unknown verdict %q; %s", c.Expect, suggest.Hint(string(c.Expect), decisions))
	case c.Rule != "" && !slices.Contains(guard.Rules(), c.Rule):
		return "rule", fmt.Errorf("unknown rule %q; %s", c.Rule, suggest.Hint(c.Rule, guard.Rules()))
	}
	return "", nil
}

// Title is the case's name, or else its call.
func (c Case) Title() string {
	if c.Name != "" {
		return c.Name
	}
	return strings.TrimSpace(c.Tool + " " + string(c.Input))
}

// Tester runs cases against one agent. It sets the agent up once for each mode, since that reads the project.
type Tester struct {
	agent   *setup.Agent
	options setup.Options
	setups  map[spec.Mode]*wiring.Setup
}

// NewTester returns a tester for sessions with these options, in which each case chooses the mode.
func NewTester(agent *setup.Agent, options setup.Options) *Tester {
	return &Tester{agent, options, map[spec.Mode]*wiring.Setup{}}
}

func (t *Tester) setupFor(mode spec.Mode) (*wiring.Setup, error) {
	if known := t.setups[mode]; known != nil {
		return known, nil
	}
	options := t.options
	options.Mode = mode
	prepared, err := wiring.Resolve(t.agent, options)
	if err == nil {
		t.setups[mode] = prepared
	}
	return prepared, err
}

// Run returns how the guard's verdict on a case differs from the expected one, or nil.
func (t *Tester) Run(ctx context.Context, c Case) error {
	if _, err := c.check(); err != nil {
		return err
	}
	prepared, err := t.setupFor(c.Mode)
	if err != nil {
		return err
	}
	got, err := prepared.Judge(ctx, wiring.Hypothetical{Agent: c.As, Tool: c.Tool, Input: c.Input, Exposed: c.Exposed, Words: c.Words, Results: c.Results})
	switch {
	case err != nil:
		return err
	case got.Decision != c.Expect || c.Rule != "" && got.Rule != c.Rule:
		return fmt.Errorf("expected %s, got %s. %s", by(c.Expect, c.Rule), by(got.Decision, got.Rule), got.Reason)
	case c.Rule == "" && (got.Rule == "input" || got.Rule == "tool-set"):
		// Or a slip in the case's own tool or input would make it pass for ever.
		return fmt.Errorf("denied, but by the %s rule; mend the call, or name that rule if it is the one meant. %s", got.Rule, got.Reason)
	}
	return nil
}

func by(decision guard.Decision, rule string) string {
	if rule == "" {
		return string(decision)
	}
	return fmt.Sprintf("%s by %s", decision, rule)
}
