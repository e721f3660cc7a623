package scope

import (
	"strings"
	"testing"
)

func TestAskPaths(t *testing.T) {
	s := newSite(t, Config{Project: "vendor/app", Writable: []string{"."}, Ask: []string{"deploy", "*.tf", "!.npmrc", "!docs/CLAUDE.md", "!deploy/a"}},
		"vendor/app/.vscode -> editor", "vendor/app/.github -> ci", "vendor/app/sub/GEMINI.md -> ../notes.md")
	for want, names := range map[bool]string{
		true: `.vscode/tasks.json a/b/.VSCode/settings.json x.code-workspace .envrc a/mise.local.toml lefthook.yml .lefthook-local.toml
			.cargo/config.toml sub/claude.md sub/.claude/skills/vendor/SKILL.md sub/.cursor/rules/a .gitlab-ci.yml Jenkinsfile
			.lfsconfig .hg/hgrc .jj/repo/config.toml .direnv/flake-profile.rc .yarn/releases/yarn.cjs rust-toolchain.toml
			deploy/a node_modules/p/main.tf editor/tasks.json ci/workflows/a.yml notes.md`,
		false: `main.go Makefile package.json .npmrc a/.npmrc docs/CLAUDE.md ci/CODEOWNERS .cargo/audit.toml a/deploy/b .yarn/cache/a.zip .hg/dirstate
			node_modules/p/.vscode/tasks.json .venv/lib/site-packages/p/AGENTS.md vendor/q/.travis.yml .git/refs/heads/main.tf`,
	} {
		for name := range strings.FieldsSeq(names) {
			if _, asks := s.AskPaths().MatchWrite(s.resolved(name, Write)); asks != want {
				t.Errorf("%s: got %v", name, asks)
			}
		}
	}
	if _, asks := s.AskPaths().MatchWrite(s.resolved(".envrc", Read)); asks {
		t.Error("a read asks")
	}
	if _, asks := s.AskPaths().MatchWrite(s.resolved("wiki/concepts/agents.md", WriteKnowledge)); asks {
		t.Error("a wiki page asks for its name")
	}
}
