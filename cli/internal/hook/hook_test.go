//go:build unix

package hook

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func event(cwd, tool, input string) string {
	return fmt.Sprintf(`{"hook_event_name":"PreToolUse","cwd":%q,"tool_name":%q,"tool_input":%s}`, cwd, tool, input)
}

func translate(text string) string {
	event, err := Read(strings.NewReader(text))
	if err != nil {
		return "error"
	}
	switch call, err := event.Translate(); {
	case err != nil:
		return "error"
	case call == nil:
		return "nothing"
	default:
		return call.Tool + string(call.Input)
	}
}

func TestTranslate(t *testing.T) {
	t.Setenv("HOME", "/me")
	for _, c := range [][3]string{
		{"Read", `{"file_path":" ../a ","File_Path":"b","novel":1}`, `Read{"file_path":"/p/a"}`},
		{"Read", `{"file_path":7}`, "error"},
		{"MultiEdit", `{"file_path":"a","edits":[1]}`, `Edit{"file_path":"/p/sub/a","new_string":"[1]","old_string":"(what is replaced)"}`},
		{"NotebookEdit", `{"notebook_path":"~/n","new_source":"x"}`, `Edit{"file_path":"/me/n","new_string":"x","old_string":"(what is replaced)"}`},
		{"Grep", `{"pattern":"x","-i":true}`, `Grep{"path":"/p/sub","pattern":"x"}`},
		{"Glob", `{"pattern":"/etc/*.conf","path":"docs"}`, `Glob{"path":"/etc","pattern":"*.conf"}`},
		{"Glob", `{"pattern":"a/**/*.go","path":"~"}`, `Glob{"path":"/me/a","pattern":"**/*.go"}`},
		{"Glob", `{"pattern":"*/../../*"}`, "error"},
		{"Monitor", `{"command":"ls","persistent":true}`, `Bash{"command":"ls"}`},
		{"Task", `{"subagent_type":"w","model":"opus"}`, `Agent{"subagent_type":"w"}`},
		{"Agent", `{"subagent_type":"w","isolation":"remote"}`, "error"},
		{"mcp__crm__send", `{"to":"x"}`, `mcp__crm__send{"to":"x"}`},
		{"Workflow", `{}`, `Workflow{}`},
		{"ToolSearch", `{}`, "nothing"},
		{"Read", `null`, "error"},
	} {
		if got := translate(event("/p/sub", c[0], c[1])); got != c[2] {
			t.Errorf("%s %s became %s", c[0], c[1], got)
		}
	}
	if got := translate(event("", "Read", `{"file_path":"/a"}`)); got != `Read{"file_path":"/a"}` {
		t.Errorf("a call that needs no cwd became %s", got)
	}
	good := event("/p", "Workflow", "{}")
	for _, bad := range []string{"", "{}", good + good, event("p", "Read", `{"file_path":"a"}`), strings.Replace(good, "Pre", "Post", 1), `{"agent_id":"a",` + good[1:]} {
		if got := translate(bad); got != "error" {
			t.Errorf("%s became %s", bad, got)
		}
	}
}

func TestDotsAfterALink(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	if got := translate(event(dir, "Grep", `{"pattern":"x","path":"link/.."}`)); got != "error" {
		t.Error(got)
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("Glob", `{"pattern":"a/{b,c}/*","path":"~/x"}`)
	f.Add("Write", `{"file_path":"../a","content":""}`)
	f.Fuzz(func(t *testing.T, tool, input string) {
		event, err := Read(strings.NewReader(event("/p", tool, input)))
		if err != nil {
			return
		}
		call, err := event.Translate()
		if err != nil || call == nil {
			return
		}
		var in fields
		if err := json.Unmarshal(call.Input, &in); err != nil {
			t.Fatal(err)
		}
		key := map[string]string{"Read": "file_path", "Write": "file_path", "Edit": "file_path", "Grep": "path", "Glob": "path"}[call.Tool]
		if path := in.text(key); key != "" && (!filepath.IsAbs(path) || path != filepath.Clean(path)) {
			t.Errorf("%s is judged at %q", call.Tool, path)
		}
	})
}
