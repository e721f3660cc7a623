package trust

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// maxFolderChanges is how many of a command's changes of folder, such as cd, are followed.
const maxFolderChanges = 8

// Command is how a server is started.
type Command struct {
	Dir  string   // absolute
	Args []string // the program and its arguments
	Env  map[string]string
}

// Files returns the absolute paths of the files that the command names. Scripts are
// listed even if they are missing, since whoever wrote one would have it run.
func (c Command) Files() []string {
	var paths []string
	names := c.names()
	for i, dir := range c.folders() {
		for name, evenIfMissing := range names {
			path := absolute(dir, name)
			info, err := os.Stat(path)
			isCode := err == nil && info.Mode().IsRegular() && !isData(path)
			isMissingScript := i == 0 && evenIfMissing && errors.Is(err, fs.ErrNotExist)
			if isCode || isMissingScript {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// names returns each word that could name a file. Its value is true if it counts even when the file is missing.
func (c Command) names() map[string]bool {
	names := map[string]bool{}
	add := func(evenIfMissing bool, more ...string) {
		for _, name := range more {
			names[name] = names[name] || evenIfMissing
		}
	}
	previous := ""
	for i, arg := range c.Args {
		// The whole argument may be a name with spaces, or a line for a shell.
		add(i == 0 && strings.ContainsAny(arg, `/\`), arg)
		for _, word := range words(arg) {
			add(isScript(word), word)
			add(true, runnerFiles(word)...)
			add(false, entryPoints(previous, word)...)
			previous = word
		}
	}
	for name, value := range c.Env {
		add(true, slices.DeleteFunc(words(value), func(word string) bool { return !isScript(word) })...)
		if name == "PATH" {
			for _, dir := range filepath.SplitList(value) {
				add(false, filepath.Join(dir, c.Args[0]))
			}
		}
	}
	return names
}

// folders returns where relative names may start: at Dir, and in each folder that the command changes to,
// as in "cd tools && node server.js" and "uv --directory tools run server.py".
func (c Command) folders() []string {
	dirs := []string{c.Dir}
	changesFolder := []string{"cd", "-C", "--directory", "--project", "--prefix", "--cwd", "--dir"}
	previous := ""
	for _, arg := range c.Args {
		// The whole argument may be a name with spaces.
		if slices.Contains(changesFolder, previous) {
			dirs, previous = append(dirs, absolute(c.Dir, arg)), ""
		}
		for _, word := range strings.FieldsFunc(arg, isSeparator) {
			if slices.Contains(changesFolder, previous) {
				dirs = append(dirs, absolute(c.Dir, word))
			}
			previous = word
		}
	}
	return dirs[:min(len(dirs), 1+maxFolderChanges)]
}

func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"';&|()<>=,`, r) }

// words returns the parts of an argument that could be paths.
func words(arg string) []string {
	parts := strings.FieldsFunc(arg, isSeparator)
	if _, value, ok := strings.Cut(arg, "="); ok && value != "" {
		parts = append(parts, value)
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part[0] == '-' || strings.Contains(part, "://") })
}

// runnerFiles returns the files that tell a program such as npm what to run.
func runnerFiles(program string) []string {
	switch filepath.Base(program) {
	case "npx":
		return []string{".npmrc"}
	case "npm", "pnpm", "yarn":
		return []string{"package.json", ".npmrc"}
	case "uv", "poetry":
		return []string{"pyproject.toml"}
	case "make":
		return []string{"Makefile"}
	}
	return nil
}

// entryPoints returns the files that a word may stand for after another, as in
// "node .", "python -m tools.server" and "go run ./cmd/server".
func entryPoints(previous, word string) []string {
	switch strings.TrimRight(filepath.Base(previous), "0123456789.") {
	case "node", "bun", "tsx":
		return []string{word + ".js", word + "/index.js", word + "/package.json"}
	case "npx":
		return []string{"node_modules/.bin/" + word}
	case "python":
		module := "./" + strings.ReplaceAll(word, ".", "/")
		return []string{module + ".py", module + "/__main__.py"}
	case "run":
		return []string{word + "/main.go"}
	}
	return nil
}

func isScript(name string) bool {
	return hasExtension(name, ".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".pl", ".sh", ".ps1", ".bat", ".cmd", ".jar", ".go")
}

// isData reports whether a server is likely to change the file as it works, so that a hash of it would not hold.
func isData(name string) bool {
	return hasExtension(name, ".db", ".sqlite", ".sqlite3", ".duckdb", ".log")
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}
