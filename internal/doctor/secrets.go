package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/mcpconfig"
	"github.com/corral/corral/internal/redact"
	"github.com/corral/corral/internal/scope"
	"github.com/corral/corral/internal/textfile"
)

const (
	maxFilesSeen   = 50_000
	maxFilesNamed  = 20
	maxBytesSought = 64 << 10 // of each file
)

var secretFileNames = []string{
	"*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.kdbx", "*.ppk", "*.env", "*.tfstate", "*.tfvars", ".env", ".env.*", ".envrc",
	"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".netrc",
	"credentials", "credentials.*", "secret.*", "secrets", "secrets.*", "passwords.*", "client_secret*.json", "service?account*.json",
}

// sourceFileNames are about secrets rather than being any.
var sourceFileNames = []string{"*.example", "*.sample", "*.go", "*.py", "*.js", "*.ts", "*.rs", "*.java", "*.rb", "*.c", "*.h", "*.md"}

func (e *exam) secrets(ctx context.Context) {
	e.secretFiles(ctx)
	for _, name := range e.secretVariables() {
		if !slices.Contains(e.spec.Secrets, name) {
			e.report(Problem, e.at("secrets", ""), fmt.Sprintf("Add %s to secrets.", name), "The variable %s looks secret, and is not named in secrets.", name)
		}
	}
	before := len(e.findings)
	for _, server := range e.servers {
		for _, key := range server.literalSecrets() {
			e.report(Problem, server.place, `Write "${NAME}" there, and add NAME to secrets.`, "The server %s has the value of %s written in the file.", server.name, key)
		}
	}
	if text, err := textfile.Read(e.File, maxBytesSought); err == nil && len(e.findings) == before {
		if shapes := e.shapesIn([]byte(text)); len(shapes) > 0 {
			place := fmt.Sprintf("%s:%d", e.File, 1+strings.Count(text[:shapes[0].Start], "\n"))
			e.report(Problem, place, "Move it to a variable, and name that in secrets.", "The agent file holds a %s.", shapes[0].Name)
		}
	}
}

func (e *exam) secretFiles(ctx context.Context) {
	seen, named := 0, 0
	root, _ := e.files.Resolve("", scope.Search)
	_ = e.files.Walk(ctx, root, func(entry scope.Entry) error { // with no readable folder there is nothing to find
		if seen++; seen > maxFilesSeen || named == maxFilesNamed {
			e.report(Note, e.File, "Grant narrower folders, or deny the files named above and run this again.", "The search for secret files stopped early.")
			return fs.SkipAll
		}
		switch {
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.IsDir():
		case matchesAny(entry.Name(), secretFileNames) && !matchesAny(entry.Name(), sourceFileNames) || e.holdsToken(entry.Path):
			name := e.files.Display(entry.Real)
			named++
			e.report(Problem, name, fmt.Sprintf("Add %q to deniedPaths, or move it.", name), "This file looks secret, and the agent can read it.")
		}
		return nil
	})
}

func matchesAny(name string, patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, strings.ToLower(name)) // the patterns are well formed
		return matched
	})
}

func (e *exam) holdsToken(path scope.Path) bool {
	file, err := e.files.Open(path)
	if err != nil {
		return false // nor could the agent read it
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxBytesSought))
	return len(e.shapesIn(head)) > 0
}

// shapesIn finds tokens and keys that secrets does not name.
func (e *exam) shapesIn(text []byte) []redact.Span {
	return slices.DeleteFunc(e.mask.Spans(text), func(span redact.Span) bool { return slices.Contains(e.spec.Secrets, span.Name) })
}

// secretVariables lists those that the agent is given and that look secret, but for the model's credentials.
func (e *exam) secretVariables() []string {
	names := slices.AppendSeq(slices.Clone(e.spec.Shell.Env), maps.Keys(e.env))
	for _, server := range e.servers {
		names = append(names, server.Variables()...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return !mcpconfig.LooksSecret(name) || slices.Contains(engine.CredentialVariables(), name)
	})
}

func (s server) literalSecrets() (keys []string) {
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if mcpconfig.LooksSecret(key) && redact.Maskable(values[key]) && !strings.Contains(values[key], "${") {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// secretValues lists what no finding may quote.
func (e *exam) secretValues() (secrets []redact.Secret) {
	for _, name := range slices.Concat(e.spec.Secrets, engine.CredentialVariables(), e.secretVariables()) {
		secrets = append(secrets, redact.Secret{Name: name, Value: e.variable(name)})
	}
	for _, server := range e.servers {
		for _, key := range server.literalSecrets() {
			secrets = append(secrets, redact.Secret{Name: key, Value: cmp.Or(server.Env[key], server.Headers[key])})
		}
	}
	return secrets
}
