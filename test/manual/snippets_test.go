package manual

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/wiring/verdicts"
	"github.com/corral/corral/test/testneed"
)

const module = "github.com/corral/corral"

func TestYAMLLoads(t *testing.T) {
	file := filepath.Join(t.TempDir(), "block.yaml")
	for _, b := range blocksIn(t, "yaml") {
		writeFile(t, file, b.text)
		var err error
		switch {
		case regexp.MustCompile(`(?m)^- `).MatchString(b.text):
			_, err = scripted.Load(file)
		case strings.HasPrefix(b.text, "cases:"):
			_, err = verdicts.Read(file)
		default:
			var spec corral.Spec
			if _, err = agentfile.Read(file, &spec); err == nil {
				spec.Name = cmp.Or(spec.Name, "excerpt")
				_, err = corral.New(spec, corral.Options{Home: t.TempDir()})
			}
		}
		if err != nil {
			t.Errorf("%s: %v", b.place, err)
		}
	}
}

// given is what a snippet may use without declaring it.
const given = `
var (
	ctx            context.Context
	options        corral.Options
	agent          *corral.Agent
	session        *corral.Session
	personAgreesTo func(any) bool
)
`

// asFile completes a snippet, which is a whole file, functions or statements.
func asFile(b block) string {
	code := "//line " + b.place + "\n" + b.text
	switch first, _, _ := strings.Cut(b.text, " "); first {
	case "package":
		return code
	case "func":
	default:
		code = "func _() (err error) {{\n" + code + "}\nreturn nil\n}\n"
	}
	code += given
	head := "package snippet\n"
	for _, name := range []string{"context", "encoding/json", "fmt", "log", "path/filepath", "strings", "testing", "time", "golang.org/x/oauth2", module, module + "/cli", module + "/corraltest", module + "/postgres", module + "/runner"} {
		if regexp.MustCompile(`\b` + path.Base(name) + `\.[A-Z]`).MatchString(code) {
			head += fmt.Sprintf("import %q\n", name)
		}
	}
	return head + code
}

func TestGoCompiles(t *testing.T) {
	dir, overlay := t.TempDir(), map[string]string{}
	args := []string{"build", "-overlay", filepath.Join(dir, "overlay.json")}
	for i, b := range blocksIn(t, "go") {
		if b.marked("built") { // the page's own commands compile it, together with the page's other files
			continue
		}
		name := fmt.Sprint("snippet", i)
		// As a library, a program is compiled and not linked.
		writeFile(t, filepath.Join(dir, name), strings.Replace(asFile(b), "package main", "package snippet", 1))
		overlay[name+"/snippet.go"], args = filepath.Join(dir, name), append(args, "./"+name)
	}
	replace, err := json.Marshal(map[string]any{"Replace": overlay})
	must(t, err)
	writeFile(t, args[2], string(replace))
	if out, err := exec.CommandContext(t.Context(), testneed.Program(t, "go"), args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
