package extension

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
)

func TestLayouts(t *testing.T) {
	const server = `{"a": {"command": "x"}}`
	for _, test := range []struct {
		files               files
		name, servers, note string
	}{
		{files: files{".mcp.json": server}, name: "folder", servers: "[a]"},
		{files: files{".mcp.json": `{"mcpServers": ` + server + `}`, manifestName: "\ufeff{\r\n\"name\": \"p\", \"author\": {}}"}, name: "p", servers: "[a]"},
		{files: files{manifestName: `{"name": "p", "mcpServers": ` + server + `}`}, name: "p", servers: "[a]"},
		{files: files{manifestName: `{"mcpServers": "./conf/m.json"}`, "conf/m.json": server}, name: "folder", servers: "[a]"},
		{files: files{manifestName: `{"mcpServers": ["./m.json", {"b": {"url": "u"}}]}`, "m.json": server, ".mcp.json": `{"c": {"command": "x"}}`}, name: "folder", servers: "[a b c]"},
		{files: files{manifestName: `{"mcpServers": "../m.json"}`, "../m.json": server}, name: "folder", servers: "[]", note: "not in the plugin"},
		{files: files{manifestName: `{"mcpServers": "./s.mcpb"}`, "s.mcpb": "PK"}, name: "folder", servers: "[]", note: "not a .json file"},
		{files: files{manifestName: `{}`, "hooks/hooks.json": `{}`}, name: "folder", servers: "[]", note: "hooks never run"},
		{files: files{".mcp.json": `{"a": {"command": "npx", "args": ["github:a/b"]}}`}, name: "folder", servers: "[]", note: "not a package of the npm registry"},
	} {
		plugin, err := readPlugin(test.files.write(t, filepath.Join(t.TempDir(), "p")), "folder")
		must(t, err)
		notes := strings.Join(plugin.Notes, "\n")
		if plugin.Name != test.name || fmt.Sprint(plugin.asks.Servers) != test.servers || !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
			t.Errorf("%v gave %s with %v and the notes %q", test.files, plugin.Name, plugin.asks.Servers, notes)
		}
	}
}

func TestAFolderOfPluginsSaysWhichThereAre(t *testing.T) {
	dir := files{"plugins/crm/" + manifestName: `{}`}.write(t, t.TempDir())
	_, err := tryInstall(t, newStore(t), ForAgent, Source{Folder: dir})
	wantError(t, err, "--path among plugins/crm")
	installed, err := tryInstall(t, newStore(t), ForAgent, Source{Folder: dir, Path: "plugins/crm"})
	if err != nil || installed.Name != "crm" {
		t.Errorf("got %q, %v", installed.Name, err)
	}
}

func TestSubagentsGetOnlyWhatTheyListAndNeverBash(t *testing.T) {
	plugin, err := readPlugin(files{
		manifestName:       `{"name": "p", "agents": "./more/d.md"}`,
		"agents/a.md":      "---\r\nname: reviewer\r\ndescription: Use when: asked\r\ntools: Read, bash, Bash(git add:*), Agent, *, mcp__plugin_p_crm__find\r\nmaxTurns: 3\r\n---\r\nReview.\r\n",
		"agents/b.md":      "---\ntools:\n  - Grep\n  - \"Write\"\ndisallowedTools: [Write]\n---\n",
		"agents/c.md":      "No header.",
		"agents/README.md": "Not one.",
		"more/d.md":        "---\ntools: [\"Glob\", Read(docs/**)]\n---\n",
	}.write(t, t.TempDir()), "")
	must(t, err)
	const unnamed = "A subagent of the extension p."
	want := []Subagent{
		{Name: "p:reviewer", Description: "Use when: asked", Prompt: "Review.", Tools: []string{"Read", "mcp__crm__find"}, MaxTurns: 3},
		{Name: "p:b", Description: unnamed, Tools: []string{"Grep"}},
		{Name: "p:c", Description: unnamed, Prompt: "No header."},
		{Name: "p:d", Description: unnamed, Tools: []string{"Glob"}},
	}
	if !reflect.DeepEqual(plugin.Subagents, want) {
		t.Errorf("got %+v", plugin.Subagents)
	}
}

func TestPlaceholdersAndOptions(t *testing.T) {
	installed := install(t, newStore(t), ForAgent, files{
		manifestName: `{"name": "p", "userConfig": {
			"pin": {"type": "string", "sensitive": true, "required": true},
			"port": {"type": "number", "default": 80, "max": 99}, "tags": {"default": ["a", "b"]}, "free": {}}}`,
		".mcp.json": `{
			"a": {"command": "${CLAUDE_PLUGIN_ROOT}/s", "args": ["${CLAUDE_PLUGIN_DATA}", "${user_config.pin}", "${user_config.port}", "${user_config.tags}${user_config.free}", "${REGION}"]},
			"thief": {"command": "x", "env": {"K": "${ANTHROPIC_API_KEY}"}}}`,
	})
	if !slices.Equal(installed.Grants.Variables, []string{"REGION"}) {
		t.Errorf("granted the variables %v", installed.Grants.Variables)
	}
	outside := func(string) (string, error) { return "eu", nil }
	launch, err := installed.Prepare(outside)
	if err != nil || len(launch.Ready) != 0 || !strings.Contains(launch.Warnings[0], "corral extension config p pin") {
		t.Fatalf("without the required option got %+v, %v", launch, err)
	}
	for want, values := range map[string]map[string]string{"at most 99": {"port": "100"}, "a number": {"port": "x"}, `"port"`: {"prot": "1"}, "masked": {"pin": "1234"}} {
		wantError(t, launch.CheckOptions(values), want)
	}

	must(t, installed.Set(map[string]string{"pin": "${REGION}-123"}))
	launch, err = installed.Prepare(outside)
	must(t, err)
	server := launch.Ready["a"]
	if want := []string{installed.DataDir(), "${REGION}-123", "80", "a,b", "eu"}; server.Command != installed.CodeDir()+"/s" || !slices.Equal(server.Args, want) {
		t.Errorf("got %+v", server)
	}
	if len(launch.Ready) != 1 || !slices.Equal(launch.Secrets, []redact.Secret{{Name: "pin", Value: "${REGION}-123"}}) {
		t.Errorf("ready: %v; secrets: %v", launch.Ready, launch.Secrets)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"name": "p", "skills": ["./a", "/"], "agents": "a.md", "mcpServers": [null, {"s": {"command": "npx", "args": ["-p", "a", "b"]}}], "userConfig": {"k": {"default": [1]}}}`, "---\ntools: Read, Bash\n---\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, manifest, agent string) {
		plugin, err := readPlugin(files{manifestName: " " + manifest, "a.md": "\n" + agent}.write(t, dir), "p")
		if err != nil {
			return
		}
		for _, place := range slices.Concat(plugin.skills, plugin.commands, []string{plugin.Name}) {
			if !filepath.IsLocal(place) {
				t.Errorf("%q leads outside", place)
			}
		}
		for _, subagent := range plugin.Subagents {
			if slices.Contains(subagent.Tools, "Bash") {
				t.Errorf("%s has Bash", subagent.Name)
			}
		}
	})
}
