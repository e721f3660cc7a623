package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/text/pathname"
)

const (
	maxImportDepth = 5
	maxImports     = 1000    // marks looked at, in all
	maxImported    = 1 << 20 // bytes, in all
)

var (
	importMark = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s)@((?:\\ |[^\s#])+)`) })
	codeOrNote = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?s)```.*?```|~~~.*?~~~|<!--.*?-->|``[^\n]*?``|`[^`\n]*`")
	})
)

// instructions gathers the instruction files and what they import.
type instructions struct {
	root      *folder
	mayImport func(resolved string) bool // nil for any file of the project
	texts     []string                   // one that links to another, or repeats it, counts once
	parts     []string
	imported  []string // real paths
	marks     int
	size      int
}

func (p *Project) readInstructions(root *folder) {
	all := instructions{root: root}
	for _, name := range root.instructionFiles(".") {
		all.addFile(name)
	}
	p.readRules(root, &all)
	p.Instructions, p.Imported = all.text(), all.imported
}

func (f *folder) instructionFiles(dir string) []string {
	return slices.Concat(f.named(dir, "CLAUDE.md"), f.named(filepath.Join(dir, ".claude"), "CLAUDE.md"), f.named(dir, "AGENTS.md"))
}

func (i *instructions) text() string { return strings.Join(i.parts, "\n\n") }

// addFile reports whether the instruction file could be read.
func (i *instructions) addFile(name string) bool {
	text, err := i.root.read(name, "an instruction file", isInstructions)
	if err != nil {
		i.root.leaveOut(name, err)
		return false
	}
	i.add(name, text, 0)
	return true
}

// add takes in one file, and then those that it imports.
func (i *instructions) add(name, text string, depth int) {
	text = strings.TrimSpace(text)
	if text == "" || slices.Contains(i.texts, text) {
		return
	}
	i.texts = append(i.texts, text)
	i.parts = append(i.parts, fmt.Sprintf("From the project's %s:\n\n%s", filepath.ToSlash(name), text))
	for _, match := range importMark().FindAllStringSubmatch(codeOrNote().ReplaceAllString(text, "-"), maxImports-i.marks) {
		if i.marks == maxImports {
			return
		}
		i.marks++
		written := strings.TrimRight(strings.ReplaceAll(match[1], `\ `, " "), ".,;:!?)")
		if err := i.addImport(filepath.Dir(name), written, depth+1); err != nil {
			i.root.leaveOut(fmt.Sprintf("@%.200s in %s", written, name), err)
		}
	}
}

func (i *instructions) addImport(dir, written string, depth int) error {
	_, fromHome := pathname.CutHome(written)
	name, inside := pathname.Below(i.root.root, pathname.Absolute(written, filepath.Join(i.root.root, dir), ""))
	if fromHome || !inside {
		return errors.New("only a file inside the project can be imported")
	}
	if _, err := os.Lstat(filepath.Join(i.root.root, name)); err != nil || i.root.isDir(name) {
		if isMarkdown(name) {
			return errors.New("there is no such file")
		}
		return nil // a user, a package or a folder that is only mentioned
	}
	// Any file that a symlink may lead to could be imported by its own name.
	anyFile := func(string) bool { return true }
	resolved, err := i.root.resolve(name, "", anyFile)
	switch inProject, _ := pathname.Below(i.root.root, resolved); {
	case err != nil:
		return err
	case slices.Contains(i.imported, resolved):
		return nil
	case isUnder(strings.ToLower(inProject), ".git"):
		return errors.New("git's own files may hold credentials")
	case i.mayImport != nil && !i.mayImport(resolved):
		return errors.New("a subfolder's notes can import only what the agent may read")
	case depth > maxImportDepth:
		return fmt.Errorf("imports are followed only %d deep", maxImportDepth)
	}
	text, err := i.root.read(name, "", anyFile)
	if err != nil {
		return err
	}
	if i.size += len(text); i.size > maxImported {
		return fmt.Errorf("the imports are larger than the limit of %d MiB", maxImported>>20)
	}
	i.imported = append(i.imported, resolved)
	i.add(name, text, depth)
	return nil
}

// isInstructions knows the names under which agents of any make look for instructions.
func isInstructions(inside string) bool {
	switch strings.ToLower(filepath.Base(inside)) {
	case "claude.md", "agents.md", "gemini.md", "copilot-instructions.md":
		return true
	}
	return false
}
