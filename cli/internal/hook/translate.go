package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/text/pathname"
)

// fields is a tool's input. Unlike a struct, it matches names exactly, as Claude Code does.
type fields map[string]json.RawMessage

// Call is a call to one of Corral's tools.
type Call struct {
	Tool  string
	Input json.RawMessage
}

// Translate returns the call to Corral's tools that would touch the same things. It returns nil
// for a tool that touches only Claude Code's own session. A tool that it does not know keeps its
// name, which the guard denies unless the agent file accounts for it.
func (e *Event) Translate() (*Call, error) {
	name, in := e.Tool, e.Input
	var err error
	switch name {
	case "ToolSearch", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop",
		"BashOutput", "KillShell", "AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ListAgents", "StructuredOutput":
		return nil, nil
	case "TodoWrite":
		in = fields{"todos": json.RawMessage("[]")}
	case "Read":
		in, err = e.onFile("file_path", fields{})
	case "Write":
		in, err = e.onFile("file_path", in.only("content"))
	case "Edit":
		in, err = e.onFile("file_path", in.only("old_string", "new_string"))
	case "MultiEdit":
		name = "Edit"
		in, err = e.onFile("file_path", storing(string(in["edits"])))
	case "NotebookEdit":
		name = "Edit"
		in, err = e.onFile("notebook_path", storing(in.text("new_source")))
	case "Grep":
		in, err = e.grep()
	case "Glob":
		in, err = e.glob()
	case "Bash", "Monitor", "PowerShell":
		name, in = "Bash", in.only("command")
	case "Agent", "Task":
		if isolation := in.text("isolation"); isolation != "" {
			err = fmt.Errorf("a subagent with the isolation %q works where the agent file does not reach; leave that out", isolation)
		}
		name, in = "Agent", in.only("description", "prompt", "subagent_type")
	case "WebFetch":
		in = in.only("url", "prompt")
	case "WebSearch":
		in = in.only("query", "allowed_domains", "blocked_domains")
	case "Skill":
		in = in.only("skill", "args")
	}
	if err != nil {
		return nil, err
	}
	input, err := json.Marshal(in)
	return &Call{name, input}, err
}

func (e *Event) onFile(key string, rest fields) (fields, error) {
	if strings.TrimSpace(e.Input.text(key)) == "" {
		return nil, fmt.Errorf("the call has no %s", key)
	}
	path, err := e.path(e.Input.text(key))
	return rest.with("file_path", path), err
}

// storing is an edit that writes the text.
func storing(text string) fields {
	return fields{}.with("old_string", "(what is replaced)").with("new_string", text)
}

func (e *Event) grep() (fields, error) {
	path, err := e.path(e.Input.text("path"))
	return e.Input.only("pattern", "glob").with("path", path), err
}

// glob moves the folders that a pattern begins with into the path, as they may lead anywhere.
func (e *Event) glob() (fields, error) {
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(strings.TrimSpace(e.Input.text("pattern"))))
	if slices.Contains(strings.Split(pattern, "/"), "..") || strings.HasPrefix(base, "~") || strings.HasPrefix(base, "!") {
		return nil, errors.New("it is not clear where that pattern leads; give the folder as path")
	}
	if !filepath.IsAbs(base) {
		path, err := e.path(e.Input.text("path"))
		if err != nil {
			return nil, err
		}
		base = path + string(filepath.Separator) + base
	}
	path, err := e.path(base)
	return fields{}.with("pattern", pattern).with("path", path), err
}

// path makes a name absolute as Claude Code will: from its working folder, which need not be the project.
func (e *Event) path(name string) (string, error) {
	const separator = string(filepath.Separator)
	name = strings.Trim(strings.TrimSpace(name), "\ufeff")
	if rest, found := pathname.CutHome(name); found {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		name = home + rest
	} else if !filepath.IsAbs(name) {
		if !filepath.IsAbs(e.Cwd) {
			return "", fmt.Errorf("the path %q is relative, and the event has no absolute cwd", name)
		}
		name = e.Cwd + separator + name
	}
	// After a symlink, ".." means one place to the kernel and another as text.
	clean := filepath.Clean(name)
	if opened, err := filepath.EvalSymlinks(name); err == nil {
		if judged, _ := filepath.EvalSymlinks(clean); judged != opened {
			return "", fmt.Errorf(`%s has ".." after a link; name the place directly`, name)
		}
	}
	return clean, nil
}

// text returns "" for a field that is missing or is not a string.
func (f fields) text(key string) (text string) {
	_ = json.Unmarshal(f[key], &text)
	return text
}

// only leaves out the options that make no difference to a verdict, of which new ones keep coming.
func (f fields) only(keys ...string) fields {
	kept := fields{}
	for _, key := range keys {
		if value, found := f[key]; found {
			kept[key] = value
		}
	}
	return kept
}

func (f fields) with(key, text string) fields {
	f[key], _ = json.Marshal(text)
	return f
}
