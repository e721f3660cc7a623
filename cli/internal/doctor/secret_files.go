package doctor

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/types"
)

const (
	maxFilesSeen   = 50_000
	maxFilesNamed  = 20
	maxBytesSought = 64 << 10 // of each file
)

// settingsFileNames are read by a build, and hold a secret only if one of their settings is one.
var settingsFileNames = []string{".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", ".envrc", ".env", ".env.*", "*.env", "*.tfvars", "gradle.properties"}

// secretFileNames exist to hold a secret, in a form that may have no label.
var secretFileNames = []string{
	"*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.kdbx", "*.ppk", "*.tfstate", "*.keystore", "kubeconfig",
	"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".pgpass", ".htpasswd", ".git-credentials", ".netrc",
	"credentials", "credentials.*", "secret.*", "secrets", "secrets.*", "passwords.*", "client_secret*.json", "service?account*.json",
	`*[_.\-]credentials.*`, `*[_.\-]secrets.*`, "password.*", "token.*", "apikey*", "api?key*",
}

// sourceFileNames are about secrets rather than being any.
var sourceFileNames = []string{
	"*.example", "*.sample", "*.template", "*.dist", "*.md", "*.rst", "*.html", "*.css", "*.svg", "*.png",
	"*.go", "*.py", "*.pyc", "*.js", "*.[cm]js", "*.ts", "*.[jt]sx", "*.vue", "*.rs", "*.java", "*.kt", "*.rb", "*.php", "*.cs", "*.[ch]", "*.[ch]pp",
}

func (e *exam) secretFiles(ctx context.Context) {
	if !e.anyone(func(r types.Reach) bool { return len(r.Read) > 0 }) {
		return
	}
	seen, before := 0, len(e.findings)
	root, _ := e.Policy.Scope.Resolve("", scope.Search)
	_ = e.Policy.Scope.Walk(ctx, root, func(entry scope.Entry) error { // with no readable folder there is nothing to find
		seen++
		switch {
		case seen > maxFilesSeen || len(e.findings)-before == maxFilesNamed:
			e.report(Note, e.File, "Grant narrower folders, or deny the files named above and run this again.", "The search for secret files stopped early.")
			return fs.SkipAll
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", ".venv"}, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir():
			e.secretFile(entry)
		}
		return nil
	})
}

// secretFile advises denying only a file that is nothing but a secret, since a denied file is gone for the build too.
func (e *exam) secretFile(entry scope.Entry) {
	const moveIt = "Move the value to an environment variable, or to a file outside the project. To deny this file would hide it from commands too."
	text, name := e.headOf(entry.Path), e.Policy.Scope.Display(entry.Real)
	isSource := matchesAny(entry.Name(), sourceFileNames)
	if !isSource && matchesAny(entry.Name(), settingsFileNames) {
		if line, setting := secretSetting(text); line > 0 {
			e.report(Problem, fmt.Sprintf("%s:%d", name, line), moveIt, "%s is set to a secret, and the agent can read it.", setting)
			return
		}
	}
	if !isSource && matchesAny(entry.Name(), secretFileNames) && !isPublic(text) {
		e.report(Problem, name, fmt.Sprintf("Add %q to deniedPaths, or move it.", name), "This file looks secret, and the agent can read it.")
	} else if shapes := e.shapesIn([]byte(text)); len(shapes) > 0 {
		e.report(Problem, placeIn(name, text, shapes[0]), moveIt, "This line holds a secret (%s), and the agent can read it.", shapes[0].Name)
	}
}

// headOf returns the start of a file, or "" if the agent could not read it either.
func (e *exam) headOf(path scope.Path) string {
	file, err := e.Policy.Scope.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := textfile.Decode(io.LimitReader(file, maxBytesSought), maxBytesSought) // what could be read will do
	return text
}

// isPublic reports whether a text is empty, or is PEM with only certificates and public keys.
func isPublic(text string) bool {
	blocks := strings.Count(text, "-----BEGIN ")
	public := strings.Count(text, "-----BEGIN CERTIFICATE") + strings.Count(text, "-----BEGIN PUBLIC KEY")
	return strings.TrimSpace(text) == "" || (blocks > 0 && blocks == public)
}

// secretSetting finds the first line, such as NAME=value or "name: value", that writes a secret out.
func secretSetting(text string) (line int, name string) {
	for i, setting := range strings.Split(text, "\n") {
		name, value, found := strings.Cut(setting, "=")
		if key, rest, isYAML := strings.Cut(setting, ": "); isYAML && (!found || len(key) < len(name)) {
			name, value = key, rest
		}
		// What comes before the name is "export", a comment's sign or a registry's address.
		name = strings.TrimSpace(name)
		name = name[strings.LastIndexAny(name, " \t:#;")+1:]
		value, _, _ = strings.Cut(value, " #")
		if isWrittenSecret(name, strings.Trim(value, " \t\"'")) {
			return i + 1, name
		}
	}
	return 0, ""
}

// isWrittenSecret tells a secret from a switch, a path, and an environment variable or command that gives one.
func isWrittenSecret(name, value string) bool {
	if strings.HasPrefix(value, "$") || strings.HasPrefix(value, "`") || strings.Contains(value, "${") {
		return false
	}
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		if password, _ := address.User.Password(); password != "" {
			return !strings.HasPrefix(password, "$")
		}
	}
	isPath := strings.IndexAny(value, "./~") == 0
	isPassword := value != "" && strings.HasSuffix(strings.ToLower(name), "password")
	return mcpconfig.LooksSecret(name) && !isPath && (redact.Maskable(value) || isPassword)
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ToLower(name)) // the patterns are well formed
		return matched
	})
}

// shapesIn finds tokens and keys that secrets does not name.
func (e *exam) shapesIn(text []byte) []redact.Span {
	return slices.DeleteFunc(e.mask.Spans(text), func(span redact.Span) bool { return slices.Contains(e.Spec.Secrets, span.Name) })
}

func placeIn(file, text string, span redact.Span) string {
	return fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:span.Start], "\n"))
}
