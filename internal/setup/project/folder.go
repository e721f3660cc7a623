package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	maxFile    = 256 << 10 // bytes in one file
	maxEntries = 1000      // files and folders looked at under skills, commands and agents, for one project or plugin
	maxDepth   = 4         // folders below commands or agents
)

// folder is a project or a plugin. Names are relative to it.
type folder struct {
	root      string // real
	prefix    string // of its skills' and commands' names
	hidden    func(path string) bool
	personal  []string          // real folders from which nothing is read
	replacer  *strings.Replacer // nil for a project
	entries   int
	subagents int
	seen      map[string]bool // a plugin may name a path twice
	warnings  []string
}

func newFolder(root, prefix string, hidden func(string) bool) *folder {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return &folder{root: root, prefix: prefix, hidden: hidden, seen: map[string]bool{}}
}

func (f *folder) leaveOut(name string, why error) {
	f.warnings = append(f.warnings, fmt.Sprintf("%s%s is left out: %v", f.prefix, filepath.ToSlash(name), why))
}

// resolve follows symlinks, and refuses a path that is outside the folder, hidden, or linked
// to and not of the kind wanted.
func (f *folder) resolve(name, kind string, isKind func(inside string) bool) (string, error) {
	resolved, err := filepath.EvalSymlinks(filepath.Join(f.root, name))
	if err != nil {
		return "", errors.New("it is a symlink that leads nowhere")
	}
	inside, err := filepath.Rel(f.root, resolved)
	switch {
	case err != nil || !filepath.IsLocal(inside):
		return "", errors.New("it is a symlink to somewhere outside its folder; copy it in to use it")
	case f.hidden != nil && (f.hidden(resolved) || f.hidden(filepath.Join(f.root, name))):
		return "", errors.New("it is a denied path, or a symlink to one")
	case strings.EqualFold(filepath.Base(resolved), "CLAUDE.local.md"):
		return "", errors.New("it holds your personal notes for Claude Code")
	case slices.ContainsFunc(f.personal, func(dir string) bool { return pathname.Within(resolved, dir) && !pathname.Within(f.root, dir) }):
		return "", errors.New("it belongs to your own Claude Code set-up; give the agent a project folder of its own")
	case inside != filepath.Clean(name) && !isKind(inside):
		return "", fmt.Errorf("it is a symlink to %s, which is not %s; copy it in to use it", filepath.ToSlash(inside), kind)
	}
	return resolved, nil
}

func (f *folder) read(name, kind string, isKind func(inside string) bool) (string, error) {
	resolved, err := f.resolve(name, kind, isKind)
	if err != nil {
		return "", err
	}
	text, err := textfile.Read(resolved, maxFile)
	if err == nil && (!utf8.ValidString(text) || strings.ContainsRune(text, 0)) {
		err = errors.New("it is not text; save it as UTF-8")
	}
	return text, err
}

// named returns the entries of dir that have this name in any letter case.
func (f *folder) named(dir, name string) []string {
	if !f.isDir(dir) { // opening a named pipe would wait for ever
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(f.root, dir))
	var names []string
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), name) {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	return names
}

// list returns the names in a folder of skills, commands or agents, less those that begin with a dot.
func (f *folder) list(dir string) []string {
	if _, err := os.Lstat(filepath.Join(f.root, dir)); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	resolved, err := f.resolve(dir, "a folder of skills, commands, rules or agents", func(inside string) bool {
		return isUnder(inside, "skills") || isUnder(inside, "rules") || isUnder(inside, "commands") || f.mayLinkTo(inside, "agents")
	})
	var entries []os.DirEntry
	if err == nil {
		entries, err = os.ReadDir(resolved)
	}
	if f.entries += len(entries); f.entries > maxEntries {
		err = fmt.Errorf("there are more than %d skills, commands, rules and subagents", maxEntries)
	}
	if err != nil {
		f.leaveOut(dir, err)
		return nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, filepath.Join(dir, entry.Name()))
		}
	}
	return names
}

// eachMarkdown visits a Markdown file, or those below a folder, where git/log.md has the name git:log.
func (f *folder) eachMarkdown(path string, visit func(file, name string) error) {
	var walk func(files []string, prefix string, depth int)
	walk = func(files []string, prefix string, depth int) {
		for _, file := range files {
			base := filepath.Base(file)
			var err error
			switch isDir := f.isDir(file); {
			case isDir && depth == maxDepth:
				err = errors.New("it is nested too deep")
			case isDir:
				walk(f.list(file), prefix+base+":", depth+1)
			case isMarkdown(base) && f.isNew(file):
				err = visit(file, prefix+strings.TrimSuffix(base, filepath.Ext(base)))
			}
			if err != nil {
				f.leaveOut(file, err)
			}
		}
	}
	if isMarkdown(path) {
		walk([]string{path}, "", 0)
	} else {
		walk(f.list(path), "", 0)
	}
}

// mayLinkTo lets a plugin, all of whose files are its author's, link to any of them.
func (f *folder) mayLinkTo(inside, kind string) bool { return f.prefix != "" || isUnder(inside, kind) }

// fillIn replaces a plugin's placeholders.
func (f *folder) fillIn(text string) string {
	if f.replacer == nil {
		return text
	}
	return f.replacer.Replace(text)
}

// isNew reports whether the name is met for the first time.
func (f *folder) isNew(name string) bool {
	name = filepath.Clean(name)
	isNew := !f.seen[name]
	f.seen[name] = true
	return isNew
}

func (f *folder) isDir(name string) bool {
	info, err := os.Stat(filepath.Join(f.root, name))
	return err == nil && info.IsDir()
}

// isUnder reports whether the path is, or lies below, a folder with this name.
func isUnder(path, name string) bool {
	return strings.Contains("/"+filepath.ToSlash(path)+"/", "/"+name+"/")
}
