package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

const maxOutputSchema = 256 << 10

// Output is the schema that the agent's answer must fit.
type Output struct {
	JSON   json.RawMessage
	schema *jsonschema.Resolved
}

// parseOutput follows no reference to another document.
func parseOutput(text json.RawMessage) (*Output, error) {
	if text == nil {
		return nil, nil
	}
	if len(text) > maxOutputSchema {
		return nil, fmt.Errorf("the output schema is larger than %d KiB", maxOutputSchema>>10)
	}
	var parsed jsonschema.Schema
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, fmt.Errorf("the output schema is not JSON: %w", err)
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, fmt.Errorf("the output schema is not a JSON Schema: %w", err)
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("the output schema cannot be used: %w", err)
	}
	// The library tells of a draft that it does not know only when it validates.
	if err := resolved.Validate(nil); err != nil && strings.Contains(err.Error(), "cannot validate version") {
		return nil, fmt.Errorf("the output schema cannot be used: %w", err)
	}
	return &Output{compact.Bytes(), resolved}, nil
}

// Instructions tells the model what its answer must be.
func (o *Output) Instructions() string {
	return "A program reads your answer. When the work is done, end with a message that is only JSON, and fits this JSON Schema:\n" + string(o.JSON)
}

// Check returns the JSON of an answer, or why it does not fit. The JSON must be the whole answer, bare or
// in one code block. With any other text around it, the JSON could be a draft that the text then corrects.
func (o *Output) Check(answer string) (json.RawMessage, error) {
	const fence = "```"
	if answer = strings.TrimSpace(answer); len(answer) > 2*len(fence) && strings.HasPrefix(answer, fence) && strings.HasSuffix(answer, fence) {
		answer = strings.Trim(answer, "`")
		if language := "json"; len(answer) > len(language) && strings.EqualFold(answer[:len(language)], language) {
			answer = answer[len(language):]
		}
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(answer)); err != nil {
		return nil, fmt.Errorf("it is not JSON alone: %w", err)
	}
	var value any
	if err := json.Unmarshal(compact.Bytes(), &value); err != nil {
		return nil, err
	}
	return compact.Bytes(), o.schema.Validate(value)
}
