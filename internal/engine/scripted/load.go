package scripted

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/text/plainjson"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/text/textfile"
)

const maxFileBytes = 4 << 20

// Load reads a script file, YAML or JSON: a list of turns. Its errors start with file:line.
func Load(path string) ([]Turn, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path, text string) ([]Turn, error) {
	var document yaml.Node
	if err := yaml.Load([]byte(plainjson.ForYAML(text)), &document); err != nil && strings.TrimSpace(text) != "" {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if document.Kind == yaml.DocumentNode && len(document.Content) == 1 {
		document = *document.Content[0]
	}
	turns, err := list(&document, "turns, such as `- text: Hello`", parseTurn)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return turns, nil
}

func at(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%d: %s", max(node.Line, 1), fmt.Sprintf(format, args...))
}

func list[T any](node *yaml.Node, of string, parse func(*yaml.Node) (T, error)) ([]T, error) {
	if node.Kind != yaml.SequenceNode {
		return nil, at(node, "expected a list of %s", of)
	}
	items := make([]T, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = parse(child); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// fields returns a mapping's values, by keys that are known and not repeated.
func fields(node *yaml.Node, known ...string) (map[string]*yaml.Node, error) {
	if node.Kind != yaml.MappingNode {
		return nil, at(node, "expected keys and values, with some of: %s", strings.Join(known, ", "))
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case !slices.Contains(known, key.Value):
			return nil, at(key, "unknown key %q; %s", key.Value, suggest.Hint(key.Value, known))
		case values[key.Value] != nil:
			return nil, at(key, "%q is given twice; start each turn with a dash", key.Value)
		case slices.Contains([]string{"text", "tool", "id"}, key.Value) &&
			(value.Kind != yaml.ScalarNode || strings.TrimSpace(value.Value) == ""):
			return nil, at(value, "%q needs some text", key.Value)
		}
		values[key.Value] = value
	}
	return values, nil
}

func parseTurn(node *yaml.Node) (Turn, error) {
	var turn Turn
	values, err := fields(node, "text", "tool", "input", "id", "turns", "calls", "fail")
	if err != nil {
		return turn, err
	}
	if status := values["fail"]; status != nil {
		if len(values) > 1 || status.Decode(&turn.Status) != nil || turn.Status < 400 || turn.Status > 599 {
			return turn, at(status, `"fail" takes an HTTP status from 400 to 599, in a turn of its own`)
		}
		return turn, nil
	}
	if text := values["text"]; text != nil {
		turn.Text = text.Value
		delete(values, "text")
	}
	switch calls := values["calls"]; {
	case calls != nil && len(values) > 1:
		err = at(node, `a turn with "calls" has its tools and inputs inside that list`)
	case calls != nil:
		turn.Calls, err = list(calls, "calls, such as `- tool: Read`", parseCall)
	case len(values) > 0 || turn.Text == "":
		turn.Calls = make([]Call, 1)
		turn.Calls[0], err = callFrom(node, values)
	}
	return turn, err
}

func parseCall(node *yaml.Node) (Call, error) {
	values, err := fields(node, "tool", "input", "id", "turns")
	if err != nil {
		return Call{}, err
	}
	return callFrom(node, values)
}

func callFrom(node *yaml.Node, values map[string]*yaml.Node) (call Call, err error) {
	if values["tool"] == nil {
		return call, at(node, `"tool" is missing: name the tool to call`)
	}
	call.Name = values["tool"].Value
	if id := values["id"]; id != nil {
		call.ID = id.Value
	}
	if input := values["input"]; input != nil {
		if call.Input, err = inputJSON(input); err != nil {
			return call, at(input, `"input" must hold the tool's arguments as keys and values: %v`, err)
		}
	}
	if turns := values["turns"]; turns != nil {
		if strings.TrimSpace(call.task()) == "" {
			return call, at(turns, `"turns" belongs to an Agent call whose input has a "prompt"`)
		}
		call.Turns, err = list(turns, "turns", parseTurn)
	}
	return call, err
}

func inputJSON(node *yaml.Node) (string, error) {
	keepDates(node)
	input := object{}
	if err := node.Decode(&input); err != nil {
		return "", err
	}
	if input == nil { // a bare `input:`
		return "", nil
	}
	data, err := json.Marshal(input)
	return string(data), err
}

// keepDates leaves 2026-01-31 as it was typed, since JSON has no dates.
func keepDates(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDates(child)
	}
}
