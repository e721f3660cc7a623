package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/scope"
)

// maxNamedFile is the size of the largest file that a server's command may name and be trusted.
const maxNamedFile = 1 << 30

// Command is how a server is started.
type Command struct {
	Dir  string   // absolute
	Args []string // the program and its arguments
	Env  []string // the values of its variables
}

// Named returns the absolute paths of the files that the command names. Scripts are
// listed even if they are missing, since whoever wrote one would have it run.
func (c Command) Named() []string {
	var paths []string
	add := func(name string, evenIfMissing bool) {
		path := filepath.Clean(name)
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Dir, name)
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !isData(path) || evenIfMissing && errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, path)
		}
	}
	previous := ""
	for i, arg := range c.Args {
		// The whole argument may be a name with spaces, or a line for a shell.
		add(arg, i == 0 && strings.ContainsAny(arg, `/\`))
		for _, word := range words(arg) {
			add(word, isScript(word))
			for _, name := range runnerFiles(word) {
				add(name, true)
			}
			for _, name := range entryPoints(previous, word) {
				add(name, false)
			}
			previous = word
		}
	}
	for _, word := range words(strings.Join(c.Env, " ")) {
		if isScript(word) {
			add(word, true)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// words returns the parts of an argument that could be paths.
func words(arg string) []string {
	parts := strings.FieldsFunc(arg, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"';&|()<>=,`, r) })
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

// isData knows the files that a server changes as it works.
func isData(name string) bool {
	return hasExtension(name, ".db", ".sqlite", ".sqlite3", ".duckdb", ".log")
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// Files returns, for each of the paths that is a file of the project, the power to give it as it is now to a user, such as a server.
func (p Project) Files(user string, paths []string) ([]Power, error) {
	var powers []Power
	for _, path := range paths {
		target, err := scope.Real(path)
		if err != nil {
			return nil, err
		}
		name, inside := p.Name(path)
		if !inside {
			if name, inside = p.Name(target); !inside {
				continue
			}
		}
		subject, text := user+": file "+name, fmt.Sprintf("give %s the file %s", user, name)
		if !p.Holds(target) {
			powers = append(powers, NewPower(subject, text+", which is a link to "+target, target))
			continue
		}
		sum, err := hashFile(target)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		powers = append(powers, NewPower(subject, fmt.Sprintf("%s (SHA-256 %.12s)", text, sum), sum))
	}
	return powers, nil
}

func hashFile(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.Size() > maxNamedFile:
		return "", fmt.Errorf("%s, which a server's command names, is larger than the limit of %d GiB: move it out of the project", path, maxNamedFile>>30)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
