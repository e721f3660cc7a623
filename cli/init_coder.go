package cli

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/language"
	"github.com/corral/corral/spec"
)

var (
	//go:embed starter/coder.yaml
	coderAgent string
	//go:embed starter/coder.test.yaml
	coderTable string
)

// languagesOf returns the languages of a project. The user's home folder is no project.
func languagesOf(project string) []language.Language {
	if isUserHome(project) {
		return nil
	}
	return language.Of(os.DirFS(project))
}

// startCoder asks one question, that of trust, which covers the shell, the hosts and any tracked .env file.
func (a *app) startCoder(ctx context.Context, place newAgent, found []language.Language, yes bool) error {
	if err := a.writeCoder(ctx, place, found); err != nil {
		return err
	}
	if !yes {
		options := a.options()
		options.Vouch = a.config.Options.Vouch
		review, err := corral.ReviewTrust(place.file, options)
		if err != nil {
			return err
		}
		if err := a.askTrust(ctx, review); err != nil {
			return err
		}
	}
	fmt.Fprintf(a.stdout, "%sTry:\n  %s\n", a.keyAdvice(), a.commandLine(`chat "run the tests"`))
	return nil
}

// keyAdvice returns a sentence that asks for the model's key, or "" if there is a key.
func (a *app) keyAdvice() string {
	if cmp.Or(a.config.Options.Endpoint.Key, os.Getenv("ANTHROPIC_API_KEY"), os.Getenv("ANTHROPIC_AUTH_TOKEN")) != "" {
		return ""
	}
	return "Set ANTHROPIC_API_KEY. "
}

func (a *app) writeCoder(ctx context.Context, place newAgent, found []language.Language) error {
	if isUserHome(place.project) {
		return usagef("a coding agent gets its whole folder, and this is your home; run this in a repository")
	}
	remote, advice := remoteRule(ctx, place.project)
	blanks := []string{"{http}", httpLines(place.project, found, remote)}
	if err := a.writeStarter(place, starter{agent: coderAgent, table: coderTable, blanks: blanks}, nameFor(place.project)); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "The agent works in this folder, and runs commands in a sandbox.")
	if advice != "" {
		fmt.Fprintln(a.stdout, advice)
	}
	return nil
}

// httpLines returns the value of shell.http, as YAML.
func httpLines(project string, found []language.Language, remote spec.HTTPRule) string {
	var lines strings.Builder
	if remote.URL != "" {
		fmt.Fprintf(&lines, "\n    # This repository. A push asks you first, unless you list its branch, as in push: [\"agent/*\"]."+
			"\n    - {url: %q, gitCredentials: true, write: ask}", remote.URL)
	}
	for _, l := range found {
		for i, url := range l.PackageURLs(os.DirFS(project)) {
			if i == 0 {
				fmt.Fprintf(&lines, "\n    # %s packages", l.Name)
			}
			fmt.Fprintf(&lines, "\n    - url: %s", url)
		}
	}
	return cmp.Or(lines.String(), " []")
}
