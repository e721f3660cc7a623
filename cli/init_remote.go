package cli

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/credential"
	"github.com/corral/corral/internal/confine/httprule"
	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/spec"
)

// remoteRule returns the entry of shell.http with which commands can fetch from the project's own
// remote, and push after a question. If there can be none, its URL is empty, and advice may say what to do.
func remoteRule(ctx context.Context, project string) (rule spec.HTTPRule, advice string) {
	programs := program.Finder{Project: project}
	address, overSSH := httpsAddress(remoteAddress(ctx, programs, project))
	rules, err := httprule.Parse([]spec.HTTPRule{{URL: address, GitCredentials: true, Write: spec.WriteAsk}})
	if err != nil { // there is no remote, or it is a folder or uses plain HTTP
		return rule, ""
	}
	if overSSH {
		if _, err := credential.GitLogin(ctx, programs, address); err != nil {
			return rule, "The remote uses SSH, and git has no HTTPS login for it, so the agent cannot push. To push from the chat, type !git push."
		}
	}
	return rules[0].HTTPRule, ""
}

// remoteAddress returns where the project's origin, or else its first remote, is pushed to. It is "" if git knows none.
func remoteAddress(ctx context.Context, programs program.Finder, project string) string {
	if _, err := os.Lstat(filepath.Join(project, ".git")); err != nil { // git would answer for a repository further up
		return ""
	}
	git := func(args ...string) string {
		command := programs.Command(ctx, "git", append([]string{"remote"}, args...)...)
		command.Dir = project
		output, _ := command.Output()
		return strings.TrimSpace(string(output))
	}
	names := strings.Fields(git())
	if len(names) == 0 {
		return ""
	}
	return git("get-url", "--push", "--", names[max(slices.Index(names, "origin"), 0)])
}

// httpsAddress returns the URL of a remote without its login. For an SSH remote it returns the HTTPS
// URL that forges give the same repository. It returns "" for an address that names no repository on a host.
func httpsAddress(remote string) (address string, overSSH bool) {
	if host, path, found := strings.Cut(remote, ":"); found && !strings.Contains(remote, "://") && !strings.Contains(host, "/") {
		remote = "ssh://" + host + "/" + strings.TrimPrefix(path, "/") // git@host:path
	}
	parsed, err := url.Parse(remote)
	if err != nil || strings.Trim(parsed.Path, "/") == "" {
		return "", false
	}
	if overSSH = parsed.Scheme == "ssh"; overSSH {
		parsed.Scheme, parsed.Host = "https", strings.TrimSuffix(parsed.Host, ":"+parsed.Port())
	}
	parsed.User = nil
	return parsed.String(), overSSH
}
