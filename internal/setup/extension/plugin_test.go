package extension

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/setup/project"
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
		plugin, err := readPlugin(test.files.write(t, filepath.Join(t.TempDir(), "p")), "folder", nil)
		must(t, err)
		notes := strings.Join(plugin.Notes, "\n")
		if plugin.Name != test.name || fmt.Sprint(plugin.asks.Servers) != test.servers || !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
			t.Errorf("%v gave %s with %v and the notes %q", test.files, plugin.Name, plugin.asks.Servers, notes)
		}
	}
}

func TestAFolderOfPluginsSaysWhichThereAre(t *testing.T) {
	dir := files{"plugins/crm/" + manifestName: `{}`, "plugins/crm/commands/a.md": "Go."}.write(t, t.TempDir())
	_, err := tryInstall(t, newStore(t), ForAgent, Source{Folder: dir})
	wantError(t, err, "--path among plugins/crm")
	installed, err := tryInstall(t, newStore(t), ForAgent, Source{Folder: dir, Path: "plugins/crm"})
	if err != nil || installed.Name != "crm" {
		t.Errorf("got %q, %v", installed.Name, err)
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
		plugin, err := readPlugin(files{manifestName: " " + manifest, "a.md": "\n" + agent}.write(t, dir), "p", nil)
		if err != nil {
			return
		}
		for _, place := range slices.Concat(plugin.texts.Skills, plugin.texts.Commands, plugin.texts.Subagents, []string{plugin.Name}) {
			if !filepath.IsLocal(place) {
				t.Errorf("%q leads outside", place)
			}
		}
		texts, _ := project.Load(project.Config{Plugins: []project.Plugin{plugin.texts}})
		for _, subagent := range texts.Subagents {
			if subagent.Tools != nil || slices.Contains(subagent.Requested, "Bash") {
				t.Errorf("%s has Bash", subagent.Name)
			}
		}
	})
}

func TestWhichToolsAPluginCallsReadOnly(t *testing.T) {
	for metadata, want := range map[string]string{
		`"agent-kit": {"readOnlyTools": ["get"], "other": 1}`:                            "[get]",
		`"agent-kit": {"readOnlyTools": ["get"]}, "corral": {"readOnlyTools": ["find"]}`: "[find]",
		`"agent-kit": {"readOnlyTools": true}`:                                           "[]",
	} {
		installed := install(t, newStore(t), ForAgent, files{
			manifestName: `{"metadata": {` + metadata + `}}`, ".mcp.json": `{"a": {"command": "x", "readOnlyTools": ["never_shown"]}}`,
		})
		launch, err := installed.Prepare(noVariables)
		must(t, err)
		if got := fmt.Sprint(launch.Ready["a"].ReadOnlyTools); got != want {
			t.Errorf("%s gave %s", metadata, got)
		}
	}
}

func TestTheStoredSampleOfAListedPluginOpens(t *testing.T) {
	store := newStore(t)
	must(t, os.CopyFS(store.AgentDir(), os.DirFS("testdata/listed")))
	installed, err := store.Find("crm", ForAgent)
	if err != nil || installed.Listing.Marketplace != "team" || !installed.Listing.PublicOnly || installed.ServerName("crm") != "sales" {
		t.Errorf("got %+v, %v", installed, err)
	}
}
