package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/text/textfile"
)

func (e *exam) secrets(ctx context.Context) {
	e.secretFiles(ctx)
	for _, name := range e.secretVariables() {
		if !slices.Contains(e.Spec.Secrets, name) && !slices.Contains(e.Policy.HTTP.Tokens(), name) {
			e.report(Problem, e.at("secrets", ""), fmt.Sprintf("Add %s to secrets.", name), "The environment variable %s looks secret, and is not named in secrets.", name)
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
		e.report(Problem, placeIn(file, text, shapes[0]), "Move it to an environment variable, and name that in secrets.", "This line holds a secret (%s).", shapes[0].Name)
	}
}

// secretVariables lists those that the agent is given and that look secret, but for the model's credentials.
func (e *exam) secretVariables() []string {
	names := slices.AppendSeq(slices.Clone(e.Spec.Shell.Env), maps.Keys(e.Variables.Values))
	for _, server := range e.servers {
		names = append(names, mcpconfig.Variables(server.MCPServer)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return !mcpconfig.LooksSecret(name) || slices.Contains(engines.CredentialVariables(), name)
	})
}

// literalSecrets finds those written out in a server's environment variables, headers, options and address.
func (s server) literalSecrets() (secrets []redact.Secret) {
	add := func(name, value string) {
		if isWrittenSecret(name, value) {
			secrets = append(secrets, redact.Secret{Name: name, Value: value})
		}
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			add(key, values[key])
		}
	}
	add("clientSecret", s.OAuth.ClientSecret)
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
