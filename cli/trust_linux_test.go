package cli_test

import (
	"os/exec"
	"testing"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/test/testneed"
)

func TestOneTrustCommandAcceptsAnOutsideFolderAndTheHistory(t *testing.T) {
	testneed.Program(t, "git")
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	s := newShelf(t)
	s.write("agent.yaml", "name: tutor\nextraWritableDirs: [.]\naskPaths: ['!.envrc']\nshell: {mainAgent: true, toolchainDirs: ["+t.TempDir()+"]}\n")
	s.write(".env", "A=1")
	commit := "git init -q; git add -f .env; git -c user.name=A -c user.email=a@example.com commit -qm first; git rm -q --cached .env"
	if output, err := exec.Command("sh", "-ec", commit).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	s.run("trust --yes", 0, "run programs from", "change .envrc without asking", "tracks the denied .env")
	s.run("trust", 0, "accepted  let commands use the git repository")
}
