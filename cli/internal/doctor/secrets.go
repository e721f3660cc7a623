package doctor

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/text/textfile"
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
	`*[_.\-]credentials.*`, `*[_.\-]secrets.*`, "password.*", "token.*", "apikey*", "api?key*", "*.keystore", "kubeconfig",
}

// sourceFileNames are about secrets rather than being any.
var sourceFileNames = []string{"*.example", "*.sample", "*.template", "*.dist", "*.go", "*.py", "*.js", "*.ts", "*.rs", "*.java", "*.rb", "*.c", "*.h", "*.md"}

func (e *exam) secrets(ctx context.Context) {
	e.secretFiles(ctx)
	for _, name := range e.secretVariables() {
		if !slices.Contains(e.Spec.Secrets, name) {
			e.report(Problem, e.at("secrets", ""), fmt.Sprintf("Add %s to secrets.", name), "The variable %s looks secret, and is not named in secrets.", name)
		}
	}
	before := len(e.findings)
	for _, server := range e.servers {
		for _, secret := range server.literalSecrets() {
			e.report(Problem, server.place, `Write "${NAME}" there, and add NAME to secrets.`, "The server %s has the value of %s written in the file.", server.name, secret.Name)
		}
	}
	if len(e.findings) == before { // or it would be told twice
		e.secretIn(e.File)
	}
	e.secretIn(e.PromptFile())
}

func (e *exam) secretIn(file string) {
	text, _ := textfile.Read(file, agentfile.MaxSize) // it has loaded, if there is one
	if shapes := e.shapesIn([]byte(text)); len(shapes) > 0 {
		place := fmt.Sprintf("%s:%d", file, 1+strings.Count(text[:shapes[0].Start], "\n"))
		e.report(Problem, place, "Move it to a variable, and name that in secrets.", "This line holds a secret (%s).", shapes[0].Name)
	}
}

func (e *exam) secretFiles(ctx context.Context) {
	if !e.anyone(func(r setup.Reach) bool { return len(r.Read) > 0 }) {
		return
	}
	seen, named := 0, 0
	root, _ := e.Policy.Scope.Resolve("", scope.Search)
	_ = e.Policy.Scope.Walk(ctx, root, func(entry scope.Entry) error { // with no readable folder there is nothing to find
		if seen++; seen > maxFilesSeen || named == maxFilesNamed {
			e.report(Note, e.File, "Grant narrower folders, or deny the files named above and run this again.", "The search for secret files stopped early.")
			return fs.SkipAll
		}
		switch {
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case entry.IsDir():
		case matchesAny(entry.Name(), secretFileNames) && !matchesAny(entry.Name(), sourceFileNames) || e.holdsToken(entry.Path):
			name := e.Policy.Scope.Display(entry.Real)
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
	file, err := e.Policy.Scope.Open(path)
	if err != nil {
		return false // nor could the agent read it
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, maxBytesSought))
	return len(e.shapesIn(head)) > 0
}

// shapesIn finds tokens and keys that secrets does not name.
func (e *exam) shapesIn(text []byte) []redact.Span {
	return slices.DeleteFunc(e.mask.Spans(text), func(span redact.Span) bool { return slices.Contains(e.Spec.Secrets, span.Name) })
}

// secretVariables lists those that the agent is given and that look secret, but for the model's credentials.
func (e *exam) secretVariables() []string {
	names := slices.AppendSeq(slices.Clone(e.Spec.Shell.Env), maps.Keys(e.Variables))
	for _, server := range e.servers {
		names = append(names, server.Variables()...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return !mcpconfig.LooksSecret(name) || slices.Contains(engines.CredentialVariables(), name)
	})
}

// literalSecrets finds those written out in a server's variables, headers, options and address.
func (s server) literalSecrets() (secrets []redact.Secret) {
	add := func(name, value string) {
		isPath := strings.IndexAny(value, "./~") == 0
		if mcpconfig.LooksSecret(name) && redact.Maskable(value) && !isPath && !strings.Contains(value, "${") {
			secrets = append(secrets, redact.Secret{Name: name, Value: value})
		}
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			add(key, values[key])
		}
	}
	for i, arg := range s.Args {
		if name, value, joined := strings.Cut(arg, "="); joined {
			add(name, value)
		} else if strings.HasPrefix(arg, "-") && i+1 < len(s.Args) && !strings.HasPrefix(s.Args[i+1], "-") {
			add(arg, s.Args[i+1])
		}
	}
	if address, err := url.Parse(s.URL); err == nil {
		password, _ := address.User.Password()
		add("password", password)
		for _, key := range slices.Sorted(maps.Keys(address.Query())) {
			add(key, address.Query().Get(key))
		}
	}
	return secrets
}

// secretValues lists what no finding may quote.
func (e *exam) secretValues() (secrets []redact.Secret) {
	secrets = slices.Clone(e.Secrets)
	for _, name := range e.secretVariables() {
		secrets = append(secrets, redact.Secret{Name: name, Value: e.Variable(name)})
	}
	for _, server := range e.servers {
		secrets = append(secrets, server.literalSecrets()...)
	}
	return secrets
}
