package skill

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/tool"
)

func TestSkill(t *testing.T) {
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{
		".claude/skills/tides/SKILL.md":  {Data: []byte("---\nname: tide-tables\ndescription: Tide tables\n---\nLook up $ARGUMENTS. @/etc/hosts !`date`")},
		".claude/skills/deploy/SKILL.md": {Data: []byte("---\ndescription: Ships it\ndisable-model-invocation: true\n---\nShip.")},
	}); err != nil {
		t.Fatal(err)
	}
	loaded, _ := project.Load(project.Config{Root: root})
	skill := Tool(loaded.Skills)
	if !strings.Contains(skill.Description, "- tides: Tide tables") || strings.Contains(skill.Description, "deploy") {
		t.Errorf("description: %s", skill.Description)
	}
	files := tool.NewFiles(tool.FilesConfig{})
	run := func(input string) (tool.Result, error) {
		return skill.Run(t.Context(), &tool.Call{Input: json.RawMessage(input), Files: files})
	}
	result, err := run(`{"skill":"/Tides","args":"Dover"}`)
	if err != nil || !strings.HasSuffix(result.Text, "Look up Dover. @/etc/hosts !`date`") || len(files.Cited()) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
	if _, err := run(`{"skill":"tide-tables"}`); err != nil {
		t.Errorf("the name in its front matter gave %v", err)
	}
	if _, err := run(`{"skill":"tide"}`); err == nil || !strings.Contains(err.Error(), `did you mean "tides"`) {
		t.Errorf("a misspelt name gave %v", err)
	}
	if result, err := run(`{"skill":"deploy"}`); err == nil {
		t.Errorf("the model loaded a skill that only the user may start: %q", result.Text)
	}
}
