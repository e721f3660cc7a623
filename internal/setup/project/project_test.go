package project

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/spec"
)

type files = map[string]string

const tides = "---\ndescription: Tide tables\n---\nRead the table."

// lay writes the files below a new folder. A text that begins with "-> " makes a symlink.
func lay(t *testing.T, tree files) string {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	root := filepath.Join(base, "project")
	for name, text := range tree {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = os.Symlink(target, path)
		} else {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func load(t *testing.T, tree files) (*Project, string) {
	t.Helper()
	project, warnings := Load(Config{Root: lay(t, tree), Hidden: func(path string) bool {
		return filepath.Base(path) == ".env" || strings.Contains(path, "denied")
	}})
	return project, strings.Join(warnings, "\n")
}

func TestInstructions(t *testing.T) {
	for name, tree := range map[string]files{
		"plain":         {"CLAUDE.md": "Use verse.\nRhyme.\n", "../CLAUDE.md": "CANARY", "sub/CLAUDE.md": "CANARY"},
		"linked":        {"CLAUDE.md": "-> AGENTS.md", "AGENTS.md": "Use verse.\nRhyme."},
		"copied":        {"CLAUDE.md": "Use verse.\nRhyme.", "AGENTS.md": "Use verse.\nRhyme.\n"},
		"saved on a PC": {"Agents.MD": "\ufeffUse verse.\r\nRhyme.\r\n"},
		"in .claude":    {".claude/CLAUDE.md": "Use verse.\nRhyme."},
		"imported":      {"CLAUDE.md": "See @docs/a.md, @AGENTS.md.", "docs/a.md": "@../CLAUDE.md\n@b\\ c.txt", "docs/b c.txt": "Use verse.\nRhyme.", "AGENTS.md": "Hi."},
		"mentioned":     {"CLAUDE.md": "Use verse.\nRhyme. `see @a.md` me@a.md @types/node @sub\n```\n@a.md\n```", "a.md": "CANARY", "sub/a.md": "CANARY"},
	} {
		project, warnings := load(t, tree)
		if text := project.Instructions; strings.Count(text, "\nUse verse.\nRhyme.") != 1 || strings.Contains(text, "CANARY") || warnings != "" {
			t.Errorf("%s: %q, warnings %q", name, text, warnings)
		}
	}
}

func TestWhatCannotBeImported(t *testing.T) {
	for written, warning := range map[string]string{
		"../x.md": "inside the project", "~/x.md": "inside the project", "out.md": "outside", ".env": "denied", "env.md": "denied",
		".git/config": "credentials", "git.md": "credentials", "gone.md": "no such file", "1.md": "5 deep",
	} {
		project, warnings := load(t, files{
			"CLAUDE.md": "@" + written, "../x.md": "CANARY", "out.md": "-> ../x.md", ".env": "CANARY", "env.md": "-> .env", ".git/config": "CANARY",
			"git.md": "-> .git/config", "1.md": "@2.md", "2.md": "@3.md", "3.md": "@4.md", "4.md": "@5.md", "5.md": "@6.md", "6.md": "CANARY",
		})
		if strings.Contains(project.Instructions, "CANARY") || !strings.Contains(warnings, warning) {
			t.Errorf("%s: got %q, warnings %q", written, project.Instructions, warnings)
		}
	}
}

func TestSubagents(t *testing.T) {
	root := lay(t, files{
		".claude/agents/a.md":      "---\r\nname: reviewer\r\ndescription: Use when: asked\r\ntools: Read, bash, Agent, Grep(docs/**)\r\nmaxTurns: 3\r\n---\r\nReview.\r\n",
		".claude/agents/deep/b.md": "---\ndisallowedTools:\n- Write\n- Edit(src/**)\n---\n# Looks\nLook.",
		".claude/agents/c.md":      "---\ndescription: Talks.\ntools: []\n---\n",
		".claude/agents/README.md": "Not one.",
		".claude/agents/open.md":   "---\ntools: Read\nNever closed.",
		".claude/agents/fake.md":   "---\nname: kit:d\n---\n",
		"../kit/d.md":              "---\ndescription: Finds.\ntools: mcp__plugin_kit_crm__find\n---\nSee ${CLAUDE_PLUGIN_ROOT}",
	})
	kit := filepath.Join(root, "../kit")
	project, warnings := Load(Config{Root: root, Plugins: []Plugin{{Name: "kit", Dir: kit, Subagents: []string{"d.md"}, Replace: []string{"plugin_kit_", ""}}}})
	want := []Subagent{
		{Name: "reviewer", Requested: []string{"Read"}, Refused: []string{"bash", "Agent", "Grep(docs/**)"}, Subagent: spec.Subagent{Description: "Use when: asked", Prompt: "Review.", MaxTurns: 3}},
		{Name: "c", Subagent: spec.Subagent{Description: "Talks."}},
		{Name: "b", Requested: []string{"*"}, Declined: []string{"Write", "Edit"}, Subagent: spec.Subagent{Description: "Looks", Prompt: "# Looks\nLook."}},
		{Name: "kit:d", Requested: []string{"mcp__crm__find"}, Subagent: spec.Subagent{Description: "Finds.", Prompt: "See " + kit}},
	}
	if !reflect.DeepEqual(project.Subagents, want) || len(warnings) != 2 {
		t.Errorf("got %+v, warnings %q", project.Subagents, warnings)
	}
}

func TestWhatIsLeftOut(t *testing.T) {
	const secret = "---\ndescription: CANARY\n---\nCANARY"
	for _, c := range []struct {
		warning string
		tree    files
	}{
		{"outside", files{"CLAUDE.md": "-> ../CLAUDE.md", "../CLAUDE.md": secret}},
		{"denied", files{"CLAUDE.md": "-> .env", ".env": secret}},
		{"denied", files{"CLAUDE.md": "-> denied/AGENTS.md", "denied/AGENTS.md": secret}},
		{"not an instruction file", files{"AGENTS.md": "-> pay.md", "pay.md": secret}},
		{"nowhere", files{"AGENTS.md": "-> AGENTS.md"}},
		{"limit", files{"AGENTS.md": strings.Repeat("CANARY", maxFile)}},
		{"UTF-8", files{"AGENTS.md": "CANARY\xff"}},
		{"not a regular file", files{"AGENTS.md/x": secret}},
		{"outside", files{".claude": "-> ../mine", "../mine/skills/a/SKILL.md": secret, "../mine/commands/a.md": secret}},
		{"folder named skills", files{".claude/skills/a": "-> ../..", "SKILL.md": secret}},
		{"folder named skills", files{".claude/skills/a": "-> ../../pay", "pay/SKILL.md": secret}},
		{"not a folder of skills", files{".claude/skills": "-> ..", "pay/SKILL.md": secret}},
		{"not a SKILL.md", files{".claude/skills/a/SKILL.md": "-> ../../../pay.md", "pay.md": secret}},
		{"denied", files{".claude/skills/denied/SKILL.md": secret}},
		{"no SKILL.md", files{".claude/skills/a/notes.md": secret}},
		{"description", files{".claude/skills/a/SKILL.md": "---\ndescription: CANARY\nnever closed"}},
		{"not valid YAML", files{".claude/skills/a/SKILL.md": "---\ndescription: 'CANARY\n---\nx"}},
		{"not valid YAML", files{".claude/skills/a/SKILL.md": "---\nname: [a\ndescription: CANARY\n---\nx"}},
		{"not a command", files{".claude/commands/a.md": "-> ../../pay.md", "pay.md": secret}},
		{"not a folder of skills, commands", files{".claude/commands/a": "-> ../../pay", "pay/b.md": secret}},
		{"too deep", files{".claude/commands/again": "-> ."}},
		{"control character", files{".claude/commands/a b.md": secret}},
	} {
		project, warnings := load(t, c.tree)
		if project.Instructions != "" || len(project.Skills)+len(project.Commands) > 0 || !strings.Contains(warnings, c.warning) {
			t.Errorf("%.200v: got %.200v, warnings %q", c.tree, project, warnings)
		}
	}
}

func TestTheHomeFolderAsAProject(t *testing.T) {
	root := lay(t, files{"AGENTS.md": "Use verse.", ".claude/CLAUDE.md": "CANARY", ".claude/skills/a/SKILL.md": tides, ".claude/commands/b.md": "B"})
	t.Setenv("HOME", root)
	t.Setenv("USERPROFILE", root)
	project, warnings := Load(Config{Root: root})
	if !strings.HasSuffix(project.Instructions, "Use verse.") || strings.Contains(project.Instructions, "CANARY") || len(project.Commands) > 0 || len(warnings) != 3 {
		t.Errorf("got %+v, warnings %q", project, warnings)
	}
}

func TestSkillsAndCommands(t *testing.T) {
	root := lay(t, files{
		".claude/skills/README.md":       "About.",
		".claude/skills/broken/x":        "",
		".claude/skills/pc/skill.md":     "\ufeff---\r\nargument-hint: [a] [b]\r\ndescription: Use when: always\r\nuser-invocable: no # quiet\r\ndisable-model-invocation: Yes\r\n---\r\nGo.\r\n",
		".claude/skills/shared":          "-> ../../.agents/skills/shared",
		".agents/skills/shared/SKILL.md": tides,
		".claude/commands/git/log.MD":    "# Show the log\nNow.",
		"../kit/skills/tides/SKILL.md":   tides,
		"../kit/commands/go.md":          "---\ndescription: Goes\n---\nSee ${CLAUDE_PLUGIN_ROOT}",
	})
	kit := filepath.Join(root, "../kit")
	project, warnings := Load(Config{Root: root, Plugins: []Plugin{{Name: "kit", Dir: kit, Skills: []string{"skills"}, Commands: []string{"commands"}}}})
	var got []string
	for _, skill := range project.Skills {
		got = append(got, skill.Name+"="+skill.Description)
	}
	for _, command := range project.Commands {
		got = append(got, "/"+command.Name+"="+command.Description)
	}
	want := []string{"pc=Use when: always", "shared=Tide tables", "kit:tides=Tide tables",
		"/git:log=Show the log", "/shared=Tide tables", "/kit:go=Goes", "/kit:tides=Tide tables"}
	if !slices.Equal(got, want) || len(warnings) != 1 || !project.Skills[0].Manual {
		t.Fatalf("got %q, warnings %q", got, warnings)
	}
	if dirs := project.SkillDirs(); dirs[1] != filepath.Join(root, ".agents/skills/shared") {
		t.Errorf("folders: %q", dirs)
	}
	if text := project.Commands[2].Expand(""); text != "See "+kit {
		t.Errorf("the plugin's command is %q", text)
	}
}

func TestAPluginsOwnPlaces(t *testing.T) {
	dir := lay(t, files{"SKILL.md": tides, "skills/a/SKILL.md": tides, "more/b/SKILL.md": tides, "c/SKILL.md": tides, "d.md": "D", "prompts/e.md": "E"})
	project, warnings := Load(Config{Plugins: []Plugin{{
		Name: "kit", Dir: dir, Skills: []string{"./skills/", "skills/a", "more", "c", "."}, Commands: []string{"d.md", "prompts", "prompts/e.md"},
	}}})
	var got []string
	for _, command := range project.Commands {
		got = append(got, command.Name)
	}
	if strings.Join(got, " ") != "kit:d kit:e kit:a kit:b kit:c kit:kit" || len(project.Skills) != 4 || len(warnings) > 0 {
		t.Errorf("got %q, warnings %q", got, warnings)
	}
}

func TestTooManyCommands(t *testing.T) {
	tree := files{}
	for i := range maxEntries + 1 {
		tree[fmt.Sprintf(".claude/commands/%d.md", i)] = "x"
	}
	if project, warnings := load(t, tree); len(project.Commands) > 0 || !strings.Contains(warnings, "more than") {
		t.Errorf("%d commands, warnings %q", len(project.Commands), warnings)
	}
}

func TestExpand(t *testing.T) {
	for _, c := range []struct{ text, args, want string }{
		{"Fix $ARGUMENTS.", " a $1 ", "Fix a $1."},
		{"$2 then $1", "a b", "b then a"},
		{"$1 costs $10 or $5", "tea", "tea costs $10 or $5"},
		{"Greet $1.", "a b", "Greet a.\n\nARGUMENTS: a b"},
		{"Review.", "x.go", "Review.\n\nARGUMENTS: x.go"},
		{"Review.", "", "Review."},
		{"$0|$1|$2|$3", `"a b" 'c d' don't`, "a b|c d|don't|$3"},
		{"$0|$1|$2|$3", `a\ b  k="c d" j='e f' C:\tmp`, `a b|k=c d|j=e f|C:\tmp`},
		{"$0|$1|$2|$3", `José's "" Ana's "open`, `José's||Ana's|"open`},
		{"$ARGUMENTS[1]-$ARGUMENTS[0]-$1-x", "a b", "b-a-b-x"},
		{`\$1 and $HOME for $1`, "a", "$1 and $HOME for a"},
	} {
		if got := (Command{text: c.text}).Expand(c.args); got != c.want {
			t.Errorf("%q with %q gave %q", c.text, c.args, got)
		}
	}
	named := Command{text: "Fix $issue-$to-branch ($issues) $note.", arguments: []string{"issue", "to-branch", "note"}}
	if got := named.Expand("7 main"); got != "Fix 7-main ($issues) ." {
		t.Errorf("got %q", got)
	}
}

func TestMatch(t *testing.T) {
	names := []string{"a:go", "go", "a:Fix", "a:log", "b:log"}
	for typed, want := range map[string]int{"GO": 1, "fix": 2, "b:log": 4, "log": -1, "": -1} {
		if got := Match(names, typed); got != want {
			t.Errorf("%q matches %d, want %d", typed, got, want)
		}
	}
}
