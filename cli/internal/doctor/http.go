package doctor

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/corral/corral/cli/internal/language"
	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/spec"
)

// shellRequests finds what shell.http would make safer.
func (e *exam) shellRequests() {
	for _, entry := range e.Spec.Shell.AllowedHosts {
		if host := packageHostIn(entry); host != "" {
			e.report(Problem, e.at("shell.allowedHosts", entry), fmt.Sprintf("Move it to shell.http, which allows only reads: {url: https://%s}.", host),
				"Commands can publish your files on the package host %s, with an attacker's token.", host)
		}
	}
	// With no host to send a token to, commands use it for something that the proxy cannot do for them.
	reachesHosts := e.Sandbox() == spec.SandboxFull && (len(e.Policy.HTTP) > 0 || !e.Policy.ShellHosts.Empty())
	for _, name := range e.Spec.Shell.Env {
		if looksLikeToken(name) {
			level := Note
			if reachesHosts {
				level = Problem
			}
			e.report(level, e.at("shell.env", name), fmt.Sprintf("If it is for an HTTP API, move it to shell.http: {url: https://HOST, token: %s}.", name),
				"Commands can read the real value of the token %s, and send it to any host that they reach.", name)
		}
	}
}

// packageHostIn returns a package host that an entry of shell.allowedHosts names, or "".
func packageHostIn(entry string) string {
	hosts, _ := netrule.Parse([]string{entry}) // the agent file has loaded
	for _, host := range language.PackageHosts() {
		if hosts.Match(&url.URL{Scheme: "https", Host: host}) == netrule.Named {
			return host
		}
	}
	return ""
}

// looksLikeToken reports whether an environment variable is named like a credential that goes in an Authorization header.
func looksLikeToken(name string) bool {
	name = strings.ToUpper(name)
	return strings.HasSuffix(name, "TOKEN") || strings.HasSuffix(name, "API_KEY") || strings.HasSuffix(name, "_PAT")
}
