//go:build linux

package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/test/testneed"
	"github.com/corral/corral/test/testregistry"
)

// outside runs a script in the project as the user would.
func (s *stage) outside(script string) string {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.config.Project
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Each step is a command of its own, so each works on what the last one landed.
func TestEverydayWork(t *testing.T) {
	newHome(t)
	registry := testregistry.Serve(t)
	for program, steps := range map[string][]string{
		"git": {
			"git init -qb main && echo 1 > a && git add . && git commit -qm first",
			"git checkout -qb side && echo 2 > b && git add . && git commit -qm second",
			"git checkout -q main && mkdir d && git mv a d && git commit -qm third", "git mv d e && git commit -qm fourth",
			"git checkout -q side && git rebase -q main", "echo 3 >> b && git stash -q", "git stash pop -q && git gc -q",
			"git fsck --no-dangling && test $(git rev-list --count HEAD) = 4 && test -f e/a && grep -q 3 b",
		},
		"make": {`printf 'made:\n\t@touch made\n' > Makefile && make`, "make -q"},
		"node": {`node -e 'const s = require("http").createServer((q, r) => r.end("served")).listen(0, async () => {
			console.log(await (await fetch("http://localhost:" + s.address().port)).text()); process.exit() })' | grep -q served`},
		"npm": {
			`echo '{"scripts":{"test":"node -p \"require(process.argv[1]).perDay\" tide"}}' > package.json`,
			"npm install -s --no-audit --registry " + registry.URL + " tide", "test $(npm test -s) = 2",
		},
		"python3": {
			`printf 'import multiprocessing as m, ssl, unittest\nclass T(unittest.TestCase):\n  def test(s): s.assertEqual(m.Pool(2).map(abs, [-1]), [1])\n' > test_a.py`,
			"python3 -m venv --without-pip .venv", ".venv/bin/python -m unittest 2>&1 | grep -q '^Ran 1 test'",
		},
	} {
		for name, top := range map[string]string{"one file system": "", "two": "/dev/shm"} {
			t.Run(program+"/"+name, func(t *testing.T) {
				t.Parallel()
				testneed.Program(t, program)
				config := newConfig(t)
				var err error
				config.Project, err = os.MkdirTemp(top, "corral-")
				if err != nil {
					testneed.Missing(t, err.Error())
				}
				t.Cleanup(func() { must(t, os.RemoveAll(config.Project)) })
				config.Hosts, err = netrule.Parse([]string{registry.Listener.Addr().String()})
				must(t, err)
				grant(t, &config, ".")
				s := open(t, config)
				for _, step := range steps {
					s.expect(step, "(no output)")
				}
			})
		}
	}
}

func TestGitGetsTheUsersIdentityAndNoCredential(t *testing.T) {
	testneed.Program(t, "git")
	newHome(t)
	s := open(t, newConfig(t))
	s.outside(`echo '*.swp' > ~/ignored; git config --global core.excludesFile '~/ignored'; git config --global user.name Owner
		git config --global http.extraHeader 'Authorization: CANARY'; git config --global user.signingKey CANARY`)
	s.expect("cd work; git init -q; touch a a.swp; git add .; git commit -qm first; git log --format=%an; git ls-files", "Owner\na")
	s.expect("git config --list | grep -c CANARY || true", "0")
	if result, _ := s.call(input{Command: "cd work; git commit -S --allow-empty -m signed"}); !strings.Contains(result.Text, "no signing key") {
		t.Errorf("got %q", result.Text)
	}
}

func TestTheUsersCachesAreReadAndNeverChanged(t *testing.T) {
	newHome(t)
	s := open(t, newConfig(t))
	s.outside("mkdir -p ~/.cache/pip ~/.cargo/registry; echo wheel > ~/.cache/pip/a; echo crate > ~/.cargo/registry/a; echo CANARY > ~/.cargo/credentials.toml")
	s.expect("cat $PIP_CACHE_DIR/a ~/.cargo/registry/a; echo poison > $PIP_CACHE_DIR/a", "wheel\ncrate")
	s.expect("cat ~/.cargo/credentials.toml "+os.Getenv("HOME")+"/.cargo/credentials.toml 2>/dev/null || true", "(no output)")
	if got := s.outside("cat ~/.cache/pip/a"); got != "wheel" {
		t.Errorf("the user's cache has %q", got)
	}
}

func TestACacheThatGrowsTooLargeIsEmptied(t *testing.T) {
	s := open(t, newConfig(t))
	s.folders.cacheBytes = 1 << 20
	// Other programs may free as much of the disk meanwhile, and the cache is then not measured.
	for range 10 {
		result, err := s.call(input{Command: "head -c 32M /dev/zero > $XDG_CACHE_HOME/$RANDOM"})
		must(t, err)
		if left, _ := filepath.Glob(filepath.Join(s.folders.base, "cache", "*")); len(left) == 0 && strings.Contains(result.Text, "emptied") {
			return
		}
	}
	t.Error("the cache stayed")
}
