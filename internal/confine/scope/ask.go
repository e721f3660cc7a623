package scope

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// defaultAskPaths are the files that something runs or obeys although the user never ran the project.
// Each is a glob that matches at any depth, and covers all that is below it.
const defaultAskPaths = `
	.vscode *.code-workspace .idea .zed .helix *.sublime-project .nvim.lua .nvimrc .exrc .vimrc .lazy.lua .dir-locals.el

	.envrc mise.toml mise.*.toml .mise.toml .mise.*.toml .mise mise/config.toml .config/mise .config/mise.toml
	.direnv/*.rc rust-toolchain rust-toolchain.toml .devcontainer .devcontainer.json

	.lfsconfig .hg/hgrc .hg/hgrc-not-shared .sl/config .jj/repo/config.toml .jj/workspace-config.toml

	.pre-commit-config.yaml .pre-commit-config.yml prek.toml .overcommit.yml .githooks .husky .huskyrc .huskyrc.json
	.lefthook {,.}lefthook{,-local}.yml {,.}lefthook{,-local}.yaml {,.}lefthook{,-local}.toml {,.}lefthook{,-local}.json
	.lintstagedrc {.lintstagedrc,lint-staged.config,.simple-git-hooks}.*

	.npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml .cargo/config .cargo/config.toml pip.conf .pypirc uv.toml .condarc
	.bundle/config .gemrc nuget.config .mvn/extensions.xml .mvn/jvm.config .mvn/maven.config
	.yarn/releases .yarn/plugins .pnpmfile.mjs

	.github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .gitlab/ci .circleci .buildkite
	.travis.yml .drone.yml .woodpecker .woodpecker.yml azure-pipelines.yml bitbucket-pipelines.yml Jenkinsfile

	AGENTS.md AGENTS.override.md .agents .corral .mcp.json CLAUDE.md CLAUDE.local.md .claude .codex GEMINI.md .gemini
	.cursor .cursorrules .windsurf .windsurfrules .clinerules .roo .continue .kiro .junie .amazonq .aider.conf.yml
	.opencode opencode.json opencode.jsonc .github/copilot-instructions.md .github/instructions .github/prompts
	.github/agents .github/hooks .github/skills`

// compiledAskDefaults returns the defaults, and the names of the folders on the way to them. All scopes share both, and none changes them.
var compiledAskDefaults = sync.OnceValues(func() (defaults globs, namesAbove []string) {
	defaults = globs{}
	for entry := range strings.FieldsSeq(defaultAskPaths) {
		defaults.add("**/"+entry, entry)
		if dir, _, nested := strings.Cut(entry, "/"); nested {
			namesAbove = append(namesAbove, dir)
		}
	}
	return defaults, namesAbove
})

// AskPaths are the paths whose change needs the user's approval.
type AskPaths struct {
	grants    *Grants
	discovery *Discovery

	listed, defaults, lifted *Patterns
	// above are the folders on the way to a listed path, and the names of those on the way to a default, such
	// as .github. A symlink at one decides which files the entry covers.
	above      pathname.Set
	namesAbove []string
}

// AskPaths returns the scope's paths whose change needs approval.
func (s *Scope) AskPaths() *AskPaths { return &s.ask }

func (a *AskPaths) compile(entries []string) error {
	a.listed, a.defaults, a.lifted, a.above = a.grants.newPatterns(), a.grants.newPatterns(), a.grants.newPatterns(), pathname.Set{}
	a.defaults.floating, a.namesAbove = compiledAskDefaults()
	for _, entry := range entries {
		if err := CheckPattern(entry, true); err != nil {
			return err
		}
		lift, lifts := strings.CutPrefix(entry, "!")
		if !lifts {
			a.listed.add(entry)
			continue
		}
		a.lifted.addLift(lift)
	}
	for place := range a.listed.literal {
		a.above.Add(slices.Collect(pathname.Parents(place))...)
	}
	for place := range a.listed.anchored {
		a.above.Add(slices.Collect(pathname.Upwards(place))...)
	}
	return nil
}

// Match reports whether a change to a path needs the user's approval. The entry is the one in
// askPaths that says so, or "" for a default. It does no I/O.
func (a *AskPaths) Match(path string) (entry string, asks bool) {
	for _, name := range slices.Concat(a.grants.spellings(path), a.discovery.askedAliases(path)) {
		if entry, asks = a.matchName(pathname.Fold(name)); asks {
			return entry, true
		}
	}
	return "", false
}

// MatchWrite is Match for the path of a call, by its name and by where it leads.
func (a *AskPaths) MatchWrite(p Path) (entry string, asks bool) {
	if !p.Access.Changes() {
		return "", false
	}
	if entry, asks = a.Match(p.Real); !asks {
		entry, asks = a.Match(p.Named)
	}
	// A wiki page about agents is called agents.md, and only the owner's own entries are meant for it.
	return entry, asks && (entry != "" || p.Access != WriteKnowledge)
}

func (a *AskPaths) matchName(folded string) (entry string, asks bool) {
	if entry := a.listed.find(folded, 0); entry != "" && !gitcontrol.InDotGit(folded) {
		return entry, true
	}
	return "", a.defaults.find(a.grants.outsideDependencies(folded), 0) != "" && a.lifted.find(folded, 0) == ""
}

// redirects reports whether a symlink at a folded path would make other files count as those in askPaths.
func (a *AskPaths) redirects(folded string) bool {
	_, asks := a.matchName(folded)
	aboveDefault := slices.Contains(a.namesAbove, filepath.Base(folded)) && a.grants.outsideDependencies(folded) == folded
	return asks || aboveDefault || a.above.Has(folded)
}

// matchChange is Match for one change of a list. A folder only holds files, each of which asks for itself.
func (a *AskPaths) matchChange(change realpath.Change) bool {
	if change.Was == realpath.Link || change.Is == realpath.Link {
		if a.redirects(pathname.Fold(change.Path)) {
			return true
		}
	} else if change.Was != realpath.File && change.Is != realpath.File {
		return false
	}
	_, asks := a.Match(change.Path)
	return asks
}
