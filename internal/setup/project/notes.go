package project

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/corral/corral/internal/content/frontmatter"
	"github.com/corral/corral/internal/text/pathname"
)

// maxBraces bounds the {a,b} groups of one pattern, since matching tries every combination of them.
const maxBraces = 4

// Note holds instructions for a part of the project: the instruction files of a subfolder, or a rule that lists paths.
type Note struct {
	Name  string   // the subfolder or the rule's file, relative to the project
	Text  string   // each file under its name; "" if there are no such instructions
	Files []string // real paths of the files that Text came from
}

// rule is a file of .claude/rules that applies only to some paths.
type rule struct {
	Note
	patterns []string
}

// subfolders reads each subfolder's instruction files once, when they are first needed.
type subfolders struct {
	mu         sync.Mutex
	root       *folder // nil if the project's files are not read
	thirdParty func(file string) bool
	readable   func(file string) bool
	read       map[string]Note
}

// NotesFor returns the notes that apply to a real path, the outermost folder's first, and
// warnings about the files that it left out. It is safe for concurrent use.
func (p *Project) NotesFor(actual string) (notes []Note, warnings []string) {
	if p.subfolders.root == nil {
		return nil, nil
	}
	name, inside := pathname.Below(p.subfolders.root.root, actual)
	if !inside {
		return nil, nil
	}
	innermost := name
	if info, err := os.Stat(actual); err != nil || !info.IsDir() {
		innermost = path.Dir(name)
	}
	for dir := innermost; dir != "."; dir = path.Dir(dir) {
		note, more := p.subfolders.note(dir)
		if warnings = append(warnings, more...); note.Text != "" {
			notes = append(notes, note)
		}
	}
	slices.Reverse(notes)
	for _, r := range p.rules {
		if slices.ContainsFunc(r.patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }) {
			notes = append(notes, r.Note)
		}
	}
	return notes, warnings
}

// Note returns today's form of a note that an earlier session gave the model.
func (p *Project) Note(name string) (note Note, warnings []string) {
	if at := slices.IndexFunc(p.rules, func(r rule) bool { return r.Name == name }); at >= 0 {
		return p.rules[at].Note, nil
	}
	if p.subfolders.root == nil || !filepath.IsLocal(name) {
		return Note{Name: name}, nil
	}
	return p.subfolders.note(name)
}

func (s *subfolders) note(dir string) (note Note, warnings []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if note, known := s.read[dir]; known {
		return note, nil
	}
	// The agent may have written these files, so an import must not show it more than Read would.
	all := instructions{root: s.root, mayImport: s.readable}
	s.root.warnings = nil
	for _, name := range s.root.instructionFiles(filepath.FromSlash(dir)) {
		resolved, err := filepath.EvalSymlinks(filepath.Join(s.root.root, name))
		if s.thirdParty(filepath.Join(s.root.root, name)) || err == nil && s.thirdParty(resolved) {
			continue
		}
		if all.addFile(name) {
			note.Files = append(note.Files, resolved)
		}
	}
	note.Name, note.Text, note.Files = dir, all.text(), append(note.Files, all.imported...)
	s.read[dir] = note
	return note, s.root.warnings
}

// readRules adds the rules that always apply to all, and keeps those that list paths for NotesFor.
func (p *Project) readRules(root *folder, all *instructions) {
	size := 0
	root.eachMarkdown(filepath.Join(".claude", "rules"), func(file, _ string) error {
		text, err := root.read(file, "a rule", func(inside string) bool { return isMarkdown(inside) && isUnder(inside, "rules") })
		if err != nil {
			return err
		}
		if size += len(text); size > maxImported {
			return fmt.Errorf("the rules are larger than the limit of %d MiB", maxImported>>20)
		}
		header, body, _ := frontmatter.Split(text)
		patterns, err := pathsOf(header)
		switch {
		case err != nil:
			return err
		case len(patterns) == 0:
			all.add(file, body, 0)
			return nil
		}
		// All the rules share one allowance of imports.
		own := instructions{root: root, marks: all.marks, size: all.size}
		own.add(file, body, 0)
		all.marks, all.size = own.marks, own.size
		p.rules = append(p.rules, rule{Note{filepath.ToSlash(file), own.text(), own.imported}, patterns})
		return nil
	})
}

// pathsOf returns the glob patterns in a rule's front matter. They stand as in a .gitignore file:
// one with no slash matches at any depth, and one that matches a folder covers all that is in it.
func pathsOf(header string) (patterns []string, err error) {
	for _, pattern := range frontmatter.Globs(header, "paths") {
		if !doublestar.ValidatePattern(pattern) || strings.Count(pattern, "{") > maxBraces {
			return nil, errors.New("one of its paths is not a valid glob pattern, or has too many braces")
		}
		if pattern = strings.TrimSuffix(pattern, "/"); !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/")
		patterns = append(patterns, pattern, pattern+"/**")
	}
	return patterns, nil
}
