package scripted

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const sample = `- text: Looking.
  tool: Read
  input: {file_path: a.md, limit: 5, since: 2026-01-31}
- calls:
    - {tool: Glob, id: mine}
    - tool: Agent
      input: {prompt: build}
      turns:
        - text: Built.
- fail: 529
`

func TestLoad(t *testing.T) {
	want := []Turn{
		Together(Say("Looking."), Use("Read", `{"file_path":"a.md","limit":5,"since":"2026-01-31"}`)),
		Together(Turn{Calls: []Call{{ID: "mine", Name: "Glob"}}}, Use("Agent", `{"prompt":"build"}`, Say("Built."))),
		Fail(529),
	}
	for name, text := range map[string]string{
		"clean":   sample,
		"Windows": "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		"JSON": `[{"text": "Looking.", "tool": "Read", "input": {"file_path": "a.md", "limit": 5, "since": "2026-01-31"}},
			{"calls": [{"tool": "Glob", "id": "mine"}, {"tool": "Agent", "input": {"prompt": "build"}, "turns": [{"text": "Built."}]}]},
			{"fail": 529}]`,
	} {
		path := filepath.Join(t.TempDir(), "script.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(path); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAScriptInJSONMayEscapeAnything(t *testing.T) {
	got, err := parse("script.json", `[{"text": "\ud83d\ude00 \u00e9 \\ud83d \"a\/b\"\n"}]`)
	if want := []Turn{Say("😀 é \\ud83d \"a/b\"\n")}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLoadNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "s.yaml:1: expected a list of turns",
		"text: hi":                        "s.yaml:1: expected a list of turns",
		"- hi":                            "s.yaml:1: expected keys and values",
		"- text: a\n- Tool: Read":         `s.yaml:2: unknown key "Tool"; did you mean "tool"`,
		"- text: a\n  text: b":            `s.yaml:2: "text" is given twice`,
		"- text:":                         `"text" needs some text`,
		"- input: {}":                     `"tool" is missing`,
		"- {tool: Read, input: [a]}":      `"input" must hold`,
		"- {tool: Read, turns: []}":       `"turns" belongs to an Agent call`,
		"- {tool: Read, calls: []}":       `a turn with "calls"`,
		"- fail: 200":                     "from 400 to 599",
		"- {fail: 500, text: a}":          "a turn of its own",
		"- text: a\n---\n- text: b":       "s.yaml",
		"- {tool: A, input: &a {b: *a}}":  "s.yaml",
		"- {tool: A, input: {b: .inf}}\n": `"input" must hold`,
	} {
		if _, err := parse("s.yaml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("- {tool: A, input: &a {b: [1, null]}}\n- {tool: A, input: *a}")
	f.Fuzz(func(t *testing.T, text string) {
		turns, _ := parse("s.yaml", text)
		for _, turn := range turns {
			for _, call := range turn.Calls {
				if call.Name == "" || call.Input != "" && (call.Input[0] != '{' || !json.Valid([]byte(call.Input))) {
					t.Errorf("accepted %+v", call)
				}
			}
		}
	})
}
