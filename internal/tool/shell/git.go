package shell

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

const (
	// agentIdentity lets a command commit for a person who has told git no name.
	agentIdentity = "[user]\n\tname = Corral agent\n\temail = agent@corral.invalid\n"
	// passedSettings hold no credential and run no program.
	passedSettings = `^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|excludesfile)|pull\.(rebase|ff))$`
)

// personsGit returns, for the private home, a config with the person's identity, and their global ignore rules.
// Git itself is asked, since an identity often comes from an include that depends on the repository.
func personsGit(config Config) (settings, ignore string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	finder := program.Finder{Project: config.Project, Writable: config.Scope.Writable()}
	git := finder.Command(ctx, "git", "config", "--show-scope", "--null", "--get-regexp", passedSettings)
	git.Dir = config.Project
	for _, dir := range config.Scope.Writable() {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			git.Dir = dir
			break
		}
	}
	output, _ := git.Output() // it fails if there is no git, or none of the settings

	home, _ := os.UserHomeDir()
	ignoreFile := filepath.Join(home, ".config", "git", "ignore")
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		ignoreFile = filepath.Join(dir, "git", "ignore")
	}
	settings = agentIdentity
	for fields := strings.Split(string(output), "\x00"); len(fields) >= 2; fields = fields[2:] {
		key, value, hasValue := strings.Cut(fields[1], "\n")
		section, name, _ := strings.Cut(key, ".")
		switch {
		case fields[0] != "global" && fields[0] != "system": // a repository's own settings could name any file
		case name == "excludesfile":
			ignoreFile = pathname.Absolute(value, home, home)
		case hasValue:
			settings += gitfile.Setting{Section: section, Name: name, Value: value}.String()
		}
	}
	return settings, readIgnoreRules(ignoreFile, config.Scope)
}

func readIgnoreRules(path string, granted *scope.Scope) string {
	resolved, err := realpath.Resolve(path)
	if err != nil || granted.Hidden(resolved) {
		return ""
	}
	file, err := realpath.OpenRegular(resolved)
	if err != nil {
		return ""
	}
	defer file.Close()
	rules, _ := io.ReadAll(io.LimitReader(file, gitfile.MaxIgnoreBytes))
	return string(rules)
}
