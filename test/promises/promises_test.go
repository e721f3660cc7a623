// Package promises lists the code that each of Corral's four promises rests on, and what that code may import.
// An auditor can read one promise's packages, and know from these tests that nothing else has crept in.
package promises

import (
	"bytes"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/corral/corral/"

// part is one row of the table in docs/development/architecture.md. A package is named without "internal/",
// and a name that ends in "/..." also stands for the packages below it.
type part struct {
	name     string // starts with its promise's letter
	packages string
	imports  string // what its packages may import, beside one another, the standard library and shared
}

var parts = []part{
	{
		"A1", "spec setup setup/agentfile setup/mcpconfig setup/servers setup/trust setup/variables setup/project store/tenantdirs",
		"guard confine/... setup/extension store/runlog store/undo tool tool/mcp engine engine/engines telemetry version content/frontmatter " +
			"github.com/bmatcuk/doublestar/v4 go.yaml.in/yaml/v4 github.com/hashicorp/go-envparse github.com/google/jsonschema-go/...",
	},
	{
		"A2", "guard/... dispatch/... tool tool/ask",
		"confine/changes confine/gitfile confine/gitignore confine/gitwire confine/httprule confine/layout confine/netrule confine/realpath confine/redact confine/scope " +
			"store/runlog store/undo engine engine/convo telemetry " +
			"github.com/bmatcuk/doublestar/v4 github.com/google/jsonschema-go/... golang.org/x/net/html golang.org/x/sync/errgroup",
	},
	{
		"A3", "confine/scope confine/realpath confine/gitcontrol confine/gitfile confine/gitignore confine/program",
		"github.com/bmatcuk/doublestar/v4",
	},
	{
		"A4", "confine/changes store/undo",
		"confine/gitcontrol confine/gitfile confine/layout confine/realpath confine/redact confine/scope github.com/aymanbagabas/go-udiff golang.org/x/sync/errgroup",
	},
	{
		"A5", "confine/netrule confine/httprule confine/gitwire",
		"code.dny.dev/ssrf golang.org/x/net/http/httpproxy golang.org/x/net/idna",
	},
	{
		"A6", "session wiring/...",
		"confine/... dispatch/... engine engine/convo guard/... setup/... store/... telemetry tool/...",
	},
	{
		"B", "confine/sandbox/... confine/layout confine/gitquery confine/gateway confine/credential confine/usersettings confine/agentcache tool/shell",
		"confine/... tool golang.org/x/net/netutil golang.org/x/net/html/charset github.com/pelletier/go-toml/v2 go.yaml.in/yaml/v4",
	},
	{
		"C", "confine/redact store/runlog",
		"store/runfiles engine/convo guard/fact golang.org/x/net/html",
	},
	{
		"D", "setup/extension setup/marketplace",
		"confine/netrule confine/program confine/realpath confine/redact confine/scope setup/mcpconfig setup/project setup/trust engine/engines tool/mcp",
	},
	{
		"Shared", "types runstore text/... store/home store/statefile",
		"spec github.com/agnivade/levenshtein",
	},
}

// shared may be imported by every part.
const shared = "spec types runstore text/... store/home store/statefile " +
	"golang.org/x/sys/... golang.org/x/text/... github.com/gofrs/flock github.com/natefinch/atomic"

// outside are the packages on which no promise rests. They reach files, hosts and programs only as the parts allow.
const outside = "loop/... engine/... content/... telemetry version store/runfiles " +
	"tool/files tool/human tool/knowledge tool/mcp/... tool/media tool/memory tool/skill tool/sources tool/subagent tool/todo tool/web"

// mayStartPrograms lists the only packages that call exec.Command or the like.
// Every tool starts its programs through confine/sandbox. An extension is fetched with the git and npm that program.Finder finds.
const mayStartPrograms = "confine/sandbox/... confine/program engine/claudecode setup/extension"

func among(list, name string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(entry string) bool {
		parent, isTree := strings.CutSuffix(entry, "/...")
		return name == parent || (isTree && strings.HasPrefix(name, parent+"/"))
	})
}

// source is a Go file that is no test, for any operating system.
type source struct {
	path, pkg string
	lines     int
	*ast.File
}

func sources(t *testing.T) (files []source) {
	t.Helper()
	root := os.DirFS(filepath.Join("..", ".."))
	for _, top := range []string{"internal", "spec", "types", "runstore"} {
		err := fs.WalkDir(root, top, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
				return err
			}
			text, err := fs.ReadFile(root, name)
			if err != nil {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
			files = append(files, source{name, shortName(path.Dir(name)), bytes.Count(text, []byte("\n")), file})
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func shortName(pkg string) string {
	return strings.TrimPrefix(strings.TrimPrefix(pkg, module), "internal/")
}

func partOf(pkg string) *part {
	if at := slices.IndexFunc(parts, func(p part) bool { return among(p.packages, pkg) }); at >= 0 {
		return &parts[at]
	}
	return nil
}

func TestEachPromiseImportsOnlyWhatIsListed(t *testing.T) {
	for _, file := range sources(t) {
		own := partOf(file.pkg)
		if own == nil {
			if !among(outside, file.pkg) {
				t.Errorf("%s: add %s to the promise that rests on it, or to outside", file.path, file.pkg)
			}
			continue
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			host, _, _ := strings.Cut(imported, "/")
			if strings.Contains(host, ".") && !among(own.packages+" "+own.imports+" "+shared, shortName(imported)) {
				t.Errorf("%s imports %s, which %s does not list", file.path, shortName(imported), own.name)
			}
		}
	}
}

func TestOnlyTheListedPackagesStartPrograms(t *testing.T) {
	starters := []string{"exec.Command", "exec.CommandContext", "exec.Cmd", "os.StartProcess", "syscall.Exec", "syscall.ForkExec", "syscall.StartProcess", "unix.Exec"}
	for _, file := range sources(t) {
		ast.Inspect(file.File, func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if name := fmt.Sprint(selector.X, ".", selector.Sel); slices.Contains(starters, name) && !among(mayStartPrograms, file.pkg) {
					t.Errorf("%s uses %s; start the program with sandbox.Start or program.Finder", file.path, name)
				}
			}
			return true
		})
	}
}

var update = flag.Bool("update", false, "write the parts' sizes to docs/development/architecture.md")

func TestTheArchitecturePageGivesEachPartsSize(t *testing.T) {
	const tolerance = 0.15
	name := filepath.Join("..", "..", "docs", "development", "architecture.md")
	page, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	sizes := map[string]int{}
	for _, file := range sources(t) {
		if own := partOf(file.pkg); own != nil {
			sizes[own.name] += file.lines
		}
	}
	for _, p := range parts {
		row := regexp.MustCompile(`(?m)^(\| ` + p.name + `\b.*\| )([\d,]+) \|`)
		if hundreds := (sizes[p.name] + 50) / 100; *update {
			page = row.ReplaceAll(page, []byte("${1}"+strings.TrimPrefix(fmt.Sprintf("%d,%d00 |", hundreds/10, hundreds%10), "0,")))
		}
		cells := row.FindSubmatch(page)
		if cells == nil {
			t.Fatalf("the page has no row for %s", p.name)
		}
		stated, _ := strconv.Atoi(strings.ReplaceAll(string(cells[2]), ",", ""))
		if ratio := float64(stated) / float64(sizes[p.name]); ratio < 1-tolerance || ratio > 1+tolerance {
			t.Errorf("the page gives %s %d lines, and it has %d; run go test ./test/promises -update", p.name, stated, sizes[p.name])
		}
	}
	if *update {
		if err := os.WriteFile(name, page, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
