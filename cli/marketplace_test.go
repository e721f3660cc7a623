package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// commit makes a folder a git repository, commits all of it, and returns the commit.
func (s *shelf) commit(dir string) (hash string) {
	s.Helper()
	s.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	s.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for _, line := range []string{"init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm change", "rev-parse HEAD"} {
		output, err := exec.Command(testneed.Program(s, "git"), append([]string{"-C", dir}, strings.Fields(line)...)...).CombinedOutput()
		if err != nil {
			s.Fatalf("git %s: %v: %s", line, err, output)
		}
		hash = strings.TrimSpace(string(output))
	}
	return hash
}

func (s *shelf) writeMarketplace(entries string) {
	s.write("market/.claude-plugin/marketplace.json", "\ufeff{\"name\": \"team\",\r\n\"plugins\": ["+entries+"]}")
}

func TestInstallingFromAMarketplace(t *testing.T) {
	s := newShelf(t)
	s.write("market/plugins/tides/commands/high.md", "High water.")
	s.writeMarketplace(`{"name": "tides", "source": "./plugins/tides", "description": "Tide \u001b[2Jtables", "tags": ["sea"]}, 7, {"name": "../x"},
		{"name": "rigging", "source": "./", "strict": false, "skills": ["./skills/knots"]}`)
	s.run("extension add tides@team", 2, "extension marketplace add")
	s.run("extension add market", 1, "is a marketplace")
	s.write("market/skills/knots/SKILL.md", "---\ndescription: Ties knots.\n---\nTie.")
	s.write("market/skills/sails/SKILL.md", "---\ndescription: Sets sails.\n---\nHoist.")
	s.run("extension marketplace add market", 0, "Added team", "2 plugins")
	s.run("extension search SEA tables", 0, "tides@team")
	s.run("extension search knitting", 0, "No plugin of team matches")
	s.run("extension add tidse@team", 2, `did you mean "tides"`)
	s.run("extension add Tides@Team --yes", 0, "/tides:high", "Installed tides")
	s.run("extension add rigging@team --yes", 0, "Skills and commands:\n  /rigging:knots\nInstalled")
	s.run("extension marketplace remove team", 0, "Removed team")
	s.run("extension list --json", 0, `"state":"on"`, `"marketplace":"team"`)
}

func TestAnEntryInAnotherRepositoryIsPinnedToItsCommit(t *testing.T) {
	s := newShelf(t)
	s.write("other/kit/commands/first.md", "First.")
	first := s.commit("other")
	s.write("other/kit/commands/second.md", "Second.")
	second := s.commit("other")
	other, _ := filepath.Abs("other")
	other = "file://" + filepath.ToSlash(other)
	pin := func(commit string) {
		s.writeMarketplace(`{"name": "kit", "source": {"source": "git-subdir", "url": "` + other + `", "path": "kit", "sha": "` + commit + `"}}`)
		s.commit("market")
	}
	pin(first)
	s.run("extension marketplace add market#HEAD", 0)
	s.run("extension add kit@team --yes", 2, "--allow-source")
	s.run("extension marketplace add market#HEAD --allow-source "+other, 0)
	s.run("extension add kit@team --yes --scope project", 0, "at commit "+first, "/kit:first\nInstalled")
	s.run("extension update --yes", 0, "at commit "+first)
	pin(second)
	s.run("extension update --yes", 0, "at commit "+second, "/kit:second")

	s.home = t.TempDir() // a clone needs no marketplace
	s.run("trust --yes", 0, "marketplace team")
	s.run("extension restore", 0, "Restored kit")
}

func TestALoneSkillInstallsAndAnEmptyPluginDoesNot(t *testing.T) {
	s := newShelf(t)
	s.write("knots/SKILL.md", "---\ndescription: Ties knots.\n---\nTie.")
	s.run("extension add knots --yes", 0, "/knots:knots", "Installed")
	s.write("hooked/.claude-plugin/plugin.json", `{"name": "hooked"}`)
	s.write("hooked/hooks/hooks.json", "{}")
	s.run("extension add hooked --yes", 1, "would bring nothing", "hooks never run")
	s.run("extension info hooked", 1, "no extension")
}

func TestAClashIsSettledByRenaming(t *testing.T) {
	s := newShelf(t)
	s.write("rival/.mcp.json", `{"crm": {"command": "other"}}`)
	s.run("extension add crm --yes", 0)
	s.run("extension add rival --yes", 1, "--rename-server crm=NAME")
	s.run("extension add rival --yes --rename-server cmr=b", 2, `"crm"`)
	s.run("extension add rival --yes --rename-server crm=a__b", 2, "underscores")
	s.run("extension add rival --yes --rename-server crm=rival", 0, "crm (as rival)")
	s.run("extension update rival --yes", 0, "crm (as rival)")
	s.run("extension config crm --rename-server crm=Rival", 1, "clashes")
	s.run("extension config crm --rename-server crm=mine", 0, "crm (as mine)")
}
