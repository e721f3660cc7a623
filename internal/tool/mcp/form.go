package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/corral/corral/internal/tool/ask"
)

const (
	maxFields  = 30 // of a server's form
	maxChoices = 100
	maxTries   = 3 // at one field
	skip       = "(skip)"
)

func parseForm(requested any) (*jsonschema.Schema, error) {
	form := &jsonschema.Schema{}
	if requested == nil {
		return form, nil
	}
	text, err := json.Marshal(requested)
	if err != nil {
		return nil, err
	}
	// A form is flat. A reference could send the validator, ours or the SDK's, round in a circle.
	if lower := strings.ToLower(string(text)); len(text) > maxSchema || strings.Contains(lower, `"$ref"`) || strings.Contains(lower, `"$dynamicref"`) {
		return nil, errors.New("its form is too large or has references")
	}
	if err := json.Unmarshal(text, form); err != nil {
		return nil, err
	}
	if len(form.Properties) > maxFields {
		return nil, fmt.Errorf("it has more than %d fields", maxFields)
	}
	return form, nil
}

// fieldOrder puts the required fields first. The SDK does not keep the server's order.
func fieldOrder(form *jsonschema.Schema) []string {
	var required, optional []string
	for _, name := range slices.Sorted(maps.Keys(form.Properties)) {
		if slices.Contains(form.Required, name) {
			required = append(required, name)
		} else {
			optional = append(optional, name)
		}
	}
	return append(required, optional...)
}

// field is one question of a form.
type field struct {
	schema   *jsonschema.Schema
	question ask.Question
	values   map[string]any // what each option stands for; nil for skip
}

func (c *client) field(name string, form *jsonschema.Schema) *field {
	schema := cmp.Or(form.Properties[name], &jsonschema.Schema{})
	f := &field{schema: schema, values: map[string]any{}}
	f.question = ask.Question{Kind: ask.Choose, Text: cmp.Or(schema.Title, name), Multiple: schema.Type == "array"}
	if schema.Description != "" {
		f.question.Text += " (" + schema.Description + ")"
	}
	option := func(label string, value any) {
		label = c.brief(label, maxLabel)
		if _, twice := f.values[label]; !twice && len(f.values) < maxChoices {
			f.question.Options = append(f.question.Options, label)
			f.values[label] = value
		}
	}
	choices := cmp.Or(schema.Items, schema)
	for _, value := range choices.Enum {
		option(fmt.Sprint(value), value)
	}
	for _, titled := range slices.Concat(choices.OneOf, choices.AnyOf) {
		if titled != nil && titled.Const != nil {
			option(titled.Title, *titled.Const)
		}
	}
	if schema.Type == "boolean" {
		option("yes", true)
		option("no", false)
	}
	if schema.Default != nil {
		option("(default: "+string(schema.Default)+")", decoded(string(schema.Default)))
	} else if !slices.Contains(form.Required, name) {
		option(skip, nil)
	}
	return f
}

// fill asks until the answer fits. It returns nil for a field that was skipped.
func (f *field) fill(put func(ask.Question) (ask.Answer, error)) (any, error) {
	resolved, err := f.schema.Resolve(nil)
	if err != nil {
		return nil, err
	}
	question := f.question
	for range maxTries {
		answer, err := put(question)
		if err != nil {
			return nil, err
		}
		value := f.value(answer)
		if value == nil {
			return nil, nil
		}
		if err = resolved.Validate(value); err == nil {
			return value, nil
		}
		question.Text = fmt.Sprintf("%s\nThat answer does not fit: %v", f.question.Text, err)
	}
	return nil, errDeclined
}

func (f *field) value(answer ask.Answer) any {
	words := answer.Chosen
	if len(words) == 0 {
		words = []string{strings.TrimSpace(answer.Text)}
	}
	var values []any
	for _, word := range words {
		value, offered := f.values[word]
		switch {
		case offered:
		case f.schema.Type == "string" || f.question.Multiple:
			value = word
		default:
			value = decoded(word)
		}
		if _, whole := value.([]any); whole || value == nil || !f.question.Multiple {
			return value
		}
		values = append(values, value)
	}
	return values
}

// decoded reads a number, or any other JSON value. What is not one stays text.
func decoded(text string) any {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil || value == nil {
		return text
	}
	return value
}
