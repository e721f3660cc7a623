package tui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

const (
	maxName   = 64
	maxTarget = 200
)

// field is one argument of a call: a string's own text, or else JSON.
type field struct{ name, text string }

// fieldsOf returns all of an input, in the model's order.
func fieldsOf(input json.RawMessage) (fields []field) {
	whole := []field{{"input", string(input)}}
	decoder := json.NewDecoder(bytes.NewReader(input))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return whole
	}
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return whole
		}
		next := field{fmt.Sprint(name), string(value)}
		if len(value) > len(`""`) && value[0] == '"' && json.Unmarshal(value, &next.text) != nil {
			return whole
		}
		fields = append(fields, next)
	}
	return fields
}

// targetFields names the arguments that say what a built-in tool acts on.
func targetFields(name string) []string {
	switch name {
	case tool.Read, tool.Write, tool.Edit:
		return []string{"file_path"}
	case tool.Glob, tool.Grep:
		return []string{"pattern", "path"}
	case tool.Bash:
		return []string{"command"}
	case tool.TaskOutput, tool.TaskStop:
		return []string{"task_id"}
	case tool.Agent:
		return []string{"subagent_type", "description"}
	case tool.WebFetch:
		return []string{"url"}
	case tool.WebSearch:
		return []string{"query"}
	case choiceTool:
		return []string{"question"}
	case approvalTool:
		return []string{"summary"}
	}
	return nil
}

// CallInWords returns a tool's name and the gist of its input, as one printable line.
func CallInWords(name string, input json.RawMessage) string {
	var parts []string
	fields := fieldsOf(input)
	for _, wanted := range targetFields(name) {
		for _, f := range fields {
			if f.name == wanted {
				parts = append(parts, f.text)
			}
		}
	}
	if name == tool.TodoWrite {
		parts = append(parts, todosOf(input).gist())
	}
	if parts == nil && name != planTool { // a plan is shown whole
		for _, f := range fields {
			parts = append(parts, f.name+"="+f.text)
		}
	}
	return strings.TrimSpace(printable.Short(name, maxName) + " " + printable.Short(strings.Join(parts, "  "), maxTarget))
}

// diffOf leaves out the file's name where the call has given it.
func diffOf(name, diff string) string {
	if name == tool.Write || name == tool.Edit {
		return draw.Hunks(diff)
	}
	return diff
}
