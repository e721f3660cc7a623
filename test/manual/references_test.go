package manual

import (
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/guard"
)

func TestLinksAndNamedSourcesExist(t *testing.T) {
	source := regexp.MustCompile(`^(internal|cli|cmd|corraltest|docs|examples|bench|\.ci)/[\w./-]*$`)
	for _, p := range pages(t) {
		for _, link := range p.links {
			file, anchor, _ := strings.Cut(link, "#")
			target := path.Join(path.Dir(p.name), file)
			if file == "" {
				target = p.name
			}
			if !strings.Contains(link, "://") && (!exists(target) || anchor != "" && !slices.Contains(readPage(t, target).anchors, anchor)) {
				t.Errorf("%s links to %s, which is not there", p.name, link)
			}
		}
		for _, span := range p.spans {
			if source.MatchString(span) && !exists(span) {
				t.Errorf("%s names %s, which is not there", p.name, span)
			}
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(filepath.Join(root, name))
	return err == nil
}

func TestCommandLinesNameRealCommandsAndFlags(t *testing.T) {
	quoted := regexp.MustCompile(`'[^']*'|"[^"]*"`)
	call := regexp.MustCompile(`(?m)(?:^|\$ |[|&] |=\S+ |/cmd/)corral((?: [a-z]+)*)( [^#|&\n]*|$)`)
	flag := regexp.MustCompile(` (--?[a-z][a-z-]*)`)
	for _, p := range pages(t) {
		texts := p.spans
		for _, b := range p.blocks {
			for _, step := range b.steps() {
				texts = append(texts, step.command)
			}
		}
		for _, found := range call.FindAllStringSubmatch(quoted.ReplaceAllString(strings.Join(texts, "\n"), "TEXT"), -1) {
			usage := help(t, strings.Fields(found[1])...)
			if usage == "" {
				t.Errorf("%s: there is no command corral%s", p.name, found[1])
			}
			own, _, _ := strings.Cut(found[2], " -- ") // the rest is for another program
			for _, name := range flag.FindAllStringSubmatch(own, -1) {
				if !slices.Contains(flagsIn(usage), name[1]) {
					t.Errorf("%s: corral%s has no flag %s", p.name, found[1], name[1])
				}
			}
		}
	}
}

// help returns the help of the command that the words start with, or "" if there is none.
func help(t *testing.T, words ...string) (usage string) {
	for i := 0; ; i++ {
		var out strings.Builder
		cli.Run(t.Context(), cli.Config{Stdout: &out, Stderr: &out}, append(words[:i:i], "--help"))
		below := commandsIn(out.String())
		if i == len(words) || len(below) == 0 {
			return out.String()
		}
		if !slices.Contains(below, words[i]) {
			return ""
		}
	}
}

func commandsIn(usage string) (names []string) {
	_, list, _ := strings.Cut(usage, "Available Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

func flagsIn(usage string) (names []string) {
	for _, found := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)`).FindAllStringSubmatch(usage, -1) {
		names = append(names, found[1], found[2])
	}
	return names
}

func TestTheReferenceLeavesNothingOut(t *testing.T) {
	var commands []string
	for _, name := range commandsIn(help(t)) {
		commands = append(commands, "corral "+name)
	}
	for _, name := range []string{"run", "check", "test", "doctor", "init", "approve", "deny"} {
		commands = append(commands, flagsIn(help(t, name))...)
	}
	paths, _ := filepath.Glob(filepath.Join(root, "docs/*/*.md"))
	for i := range paths {
		paths[i] = "(" + filepath.Base(filepath.Dir(paths[i])) + "/" + filepath.Base(paths[i]) + ")"
	}
	for name, words := range map[string][]string{
		"docs/README.md":               paths,
		"docs/reference/commands.md":   commands,
		"docs/security/safeguards.md":  guard.Rules(),
		"docs/reference/agent-file.md": keysOf(reflect.TypeFor[corral.Spec]()),
	} {
		text := readFile(t, filepath.Join(root, name))
		for _, word := range words {
			if !strings.Contains(text, word) {
				t.Errorf("%s does not mention %s", name, word)
			}
		}
	}
}

func keysOf(kind reflect.Type) (keys []string) {
	switch kind.Kind() {
	case reflect.Map, reflect.Pointer:
		return keysOf(kind.Elem())
	case reflect.Struct:
		for field := range kind.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			keys = append(append(keys, key), keysOf(field.Type)...)
		}
	}
	return keys
}
