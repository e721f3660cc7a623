package scope

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// defaultAskPaths are the files that something runs or obeys although the user never ran the project.
// Each is a glob that matches at any depth, and covers all that is below it.
const defaultAskPaths = `
	.vscode *.code-workspace .idea .zed .helix *.sublime-project .nvim.lua .nvimrc .exrc .vimrc .lazy.lua .dir-locals.el

	.envrc mise.toml mise.*.toml .mise.toml .mise.*.toml .mise mise/config.toml .config/mise .config/mise.toml
	.devcontainer .devcontainer.json

	.pre-commit-config.yaml .pre-commit-config.yml prek.toml .overcommit.yml .githooks .husky .huskyrc .huskyrc.json
	.lefthook {,.}lefthook{,-local}.yml {,.}lefthook{,-local}.yaml {,.}lefthook{,-local}.toml {,.}lefthook{,-local}.json
	.lintstagedrc {.lintstagedrc,lint-staged.config,.simple-git-hooks}.*

	.npmrc .yarnrc .yarnrc.yml .pnpmfile.cjs bunfig.toml .cargo/config .cargo/config.toml pip.conf .pypirc uv.toml .condarc
	.bundle/config .gemrc nuget.config .mvn/extensions.xml .mvn/jvm.config .mvn/maven.config

	.github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .gitlab/ci .circleci .buildkite
	.travis.yml .drone.yml .woodpecker .woodpecker.yml azure-pipelines.yml bitbucket-pipelines.yml Jenkinsfile

	AGENTS.md AGENTS.override.md .agents .corral .mcp.json CLAUDE.md CLAUDE.local.md .claude .codex GEMINI.md .gemini
	.cursor .cursorrules .windsurf .windsurfrules .clinerules .roo .continue .kiro .junie .amazonq .aider.conf.yml
	.opencode opencode.json opencode.jsonc .github/copilot-instructions.md .github/instructions .github/prompts
	.github/agents .github/hooks .github/skills`

// askPaths are the paths whose change needs the user's approval.
type askPaths struct {
	listed, defaults, lifted *Patterns
	// above are the folders on the way to a listed path, and the names of those on the way to a default, such
	// as .github. A symlink at one decides which files the entry covers.
	above      pathname.Set
	namesAbove []string
}

func (s *Scope) compileAskPaths(entries []string) error {
	a := &s.ask
	a.listed, a.defaults, a.lifted, a.above = s.newPatterns(), s.newPatterns(), s.newPatterns(), pathname.Set{}
	for entry := range strings.FieldsSeq(defaultAskPaths) {
		a.defaults.floating.add("**/"+entry, entry)
		if dir, _, nested := strings.Cut(entry, "/"); nested {
			a.namesAbove = append(a.namesAbove, dir)
		}
	}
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

// Asks reports whether a change to a path needs the user's approval. The entry is the one in
// askPaths that says so, or "" for a default. It does no I/O.
func (s *Scope) Asks(path string) (entry string, asks bool) {
	for _, name := range slices.Concat(s.spellings(path), s.discovered.askedAliases(path)) {
		if entry, asks = s.asksByName(pathname.Fold(name)); asks {
			return entry, true
		}
	}
	return "", false
}

// AsksToWrite is Asks for the path of a call, by its name and by where it leads.
func (s *Scope) AsksToWrite(p Path) (entry string, asks bool) {
	if !p.Access.Changes() {
		return "", false
	}
	if entry, asks = s.Asks(p.Real); !asks {
		entry, asks = s.Asks(p.Named)
	}
	// A wiki page about agents is called agents.md, and only the owner's own entries are meant for it.
	return entry, asks && (entry != "" || p.Access != WriteKnowledge)
}

func (s *Scope) asksByName(folded string) (entry string, asks bool) {
	if entry := s.ask.listed.find(folded, 0); entry != "" && !gitcontrol.InDotGit(folded) {
		return entry, true
	}
	return "", s.ask.defaults.find(s.outsideDependencies(folded), 0) != "" && s.ask.lifted.find(folded, 0) == ""
}

// redirectsAskPaths reports whether a symlink at a folded path would make other files count as those in askPaths.
func (s *Scope) redirectsAskPaths(folded string) bool {
	_, asks := s.asksByName(folded)
	aboveDefault := slices.Contains(s.ask.namesAbove, filepath.Base(folded)) && s.outsideDependencies(folded) == folded
	return asks || aboveDefault || s.ask.above.Has(folded)
}

// changeAsks is Asks for one change of a list. A folder only holds files, each of which asks for itself.
func (s *Scope) changeAsks(change realpath.Change) bool {
	if change.Was == realpath.Link || change.Is == realpath.Link {
		if s.redirectsAskPaths(pathname.Fold(change.Path)) {
			return true
		}
	} else if change.Was != realpath.File && change.Is != realpath.File {
		return false
	}
	_, asks := s.Asks(change.Path)
	return asks
}
