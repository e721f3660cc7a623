package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type files = map[string]string

const tides = "---\ndescription: Tide tables\n---\nRead the table."

// lay writes the files below a new folder. A text that begins with "-> " makes a link.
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
		"an import":     {"CLAUDE.md": "Use verse.\nRhyme. @notes.md", "notes.md": "CANARY"},
	} {
		project, warnings := load(t, tree)
		if text := project.Instructions; strings.Count(text, "\nUse verse.\nRhyme.") != 1 || strings.Contains(text, "CANARY") || warnings != "" {
			t.Errorf("%s: %q, warnings %q", name, text, warnings)
		}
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
		{"not a folder of skills or commands", files{".claude/commands/a": "-> ../../pay", "pay/b.md": secret}},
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
		".claude/skills/pc/skill.md":     "\ufeff---\r\nargument-hint: [a] [b]\r\ndescription: Use when: always\r\nuser-invocable: false # quiet\r\n---\r\nGo.\r\n",
		".claude/skills/shared":          "-> ../../.agents/skills/shared",
		".agents/skills/shared/SKILL.md": tides,
		".claude/commands/git/log.MD":    "# Show the log\nNow.",
		"../kit/skills/tides/SKILL.md":   tides,
		"../kit/commands/go.md":          "---\ndescription: Goes\n---\nSee ${CLAUDE_PLUGIN_ROOT}",
	})
	kit := filepath.Join(root, "../kit")
	project, warnings := Load(Config{Root: root, Plugins: []Plugin{{Name: "kit", Dir: kit}}})
	var got []string
	for _, skill := range project.Skills {
		got = append(got, skill.Name+"="+skill.Description)
	}
	for _, command := range project.Commands {
		got = append(got, "/"+command.Name+"="+command.Description)
	}
	want := []string{"pc=Use when: always", "shared=Tide tables", "kit:tides=Tide tables",
		"/git:log=Show the log", "/shared=Tide tables", "/kit:go=Goes", "/kit:tides=Tide tables"}
	if !slices.Equal(got, want) || len(warnings) != 1 {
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
	} {
		if got := (Command{text: c.text}).Expand(c.args); got != c.want {
			t.Errorf("%q with %q gave %q", c.text, c.args, got)
		}
	}
}
