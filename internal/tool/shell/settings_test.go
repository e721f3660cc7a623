//go:build linux

package shell

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/test/testneed"
	"github.com/corral/corral/test/testregistry"
)

// newHome gives the user an empty home folder, and none of the settings of whoever runs the tests.
func newHome(t testing.TB) {
	t.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for prefix := range strings.FieldsSeq("XDG_ NPM_ PNPM_ PIP_ UV_ CARGO_ GO GIT_ MAVEN_ NODE_ HTTP_PROXY HTTPS_PROXY") {
			if strings.HasPrefix(strings.ToUpper(name), prefix) {
				t.Setenv(name, "")
				must(t, os.Unsetenv(name))
			}
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("npm_config_globalconfig", filepath.Join(os.Getenv("HOME"), "npmrc"))
}

// newProject opens a shell that can write all of a project. The user's settings are read at its first command.
func newProject(t *testing.T, hosts ...string) *stage {
	newHome(t)
	config := newConfig(t)
	var err error
	config.Hosts, err = netrule.Parse(hosts)
	must(t, err)
	grant(t, &config, ".")
	return open(t, config)
}

func (s *stage) expectFailure(command string, wants ...string) {
	s.Helper()
	result, err := s.call(input{Command: command})
	for _, want := range wants {
		if err == nil || !strings.Contains(result.Text, want) {
			s.Errorf("%s\ngot %q, %v\nwant a failure with %q", command, result.Text, err, want)
		}
	}
}

func (s *stage) expectOutside(script, want string) {
	s.Helper()
	if got := s.outside(script); got != want {
		s.Errorf("outside: %s\ngot %q, want %q", script, got, want)
	}
}

// Only the user's own settings name the registry, and each has a login beside it.
func TestADependencyComesFromTheUsersRegistryAndBuildsOutside(t *testing.T) {
	const (
		npmrc  = `printf 'registry=%s\n//127.0.0.1/:_authToken=CANARY\naudit=false\nupdate-notifier=false\n' $REGISTRY > ~/.npmrc; echo {} > package.json`
		node   = `node -p 'require("tide").perDay'`
		python = `python -c 'import tide; print(tide.per_day)'`
		pom    = `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version><build><extensions>` +
			`<extension><groupId>example</groupId><artifactId>tide</artifactId><version>1</version></extension></extensions></build></project>`
		maven = `mvn -q -B validate > ~/log 2>&1 || cat ~/log; python3 -m zipfile -e ~/.m2/repository/example/tide/1/tide-1.jar ~/jar; cat ~/jar/per-day.txt`
	)
	for name, c := range map[string]struct{ settings, add, build string }{
		"npm":                {npmrc, "npm install -s tide", "npm ci -s; " + node},
		"pnpm with no store": {npmrc, "pnpm add -s tide", "pnpm remove -s tide; pnpm add -s tide; " + node},
		"pnpm with a store":  {npmrc + "; mkdir b; echo {} > b/package.json; pnpm add -s tide ./b; pnpm remove -s tide", "pnpm add -s tide", "pnpm remove -s b; " + node},
		"pnpm with its store elsewhere": {
			npmrc + "; pnpm config set store-dir ~/elsewhere; pnpm add -s tide; pnpm remove -s tide", "pnpm add -s tide", "pnpm remove -s tide; pnpm add -s tide; " + node,
		},
		"go": {
			"go env -w GOPROXY=$LOGIN GONOSUMDB=tide.example GOFLAGS=-modcacherw; go telemetry off; echo 'module a' > go.mod; " +
				`echo 'package a; import "tide.example/tide"; const A = tide.PerDay' > a.go`,
			"go get tide.example/tide@v1.0.0 2> ~/log || cat ~/log", `GOPROXY=$REGISTRY go build 2> ~/log; grep -o '2$' $(go list -f {{.Dir}} tide.example/tide)/tide.go`,
		},
		"python3": {
			`mkdir -p ~/.config/pip; printf '[global]\nindex-url = %s/simple\ndisable-pip-version-check = true\nroot-user-action = ignore\n' $LOGIN > ~/.config/pip/pip.conf`,
			"python3 -m pip install -q --target lib tide", "cd lib; " + strings.Replace(python, "python", "python3", 1),
		},
		"uv": {
			`mkdir -p ~/.config/uv; printf 'python-downloads = "never"\n[[index]]\nname = "own"\nurl = "%s/simple"\ndefault = true\n' $LOGIN > ~/.config/uv/uv.toml; ` +
				`printf '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.8"\n' > pyproject.toml`,
			"uv add -q tide", "uv run -q --locked " + python,
		},
		"cargo": {
			`mkdir ~/.cargo src; printf '[source.crates-io]\nreplace-with = "own"\n[registries.own]\nindex = "sparse+%s/cargo/"\ntoken = "CANARY"\n' $REGISTRY > ~/.cargo/config.toml; ` +
				`printf '[package]\nname = "a"\nversion = "1.0.0"\nedition = "2021"\n' > Cargo.toml; echo 'fn main() { println!("{}", tide::PER_DAY) }' > src/main.rs`,
			"cargo add -q --registry own tide && cargo build -q", "cargo run -q --locked",
		},
		"mvn": {
			`mkdir ~/.m2; echo "<settings><servers><server><id>own</id><password>CANARY</password></server></servers>` +
				`<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url>$REGISTRY/maven</url></mirror></mirrors></settings>" > ~/.m2/settings.xml`,
			"echo '" + pom + "' > pom.xml; mvn -q -B validate > ~/log 2>&1 || cat ~/log", "export MAVEN_OPTS=-Duser.home=$HOME; " + maven,
		},
	} {
		t.Run(name, func(t *testing.T) {
			program := strings.Fields(name)[0]
			testneed.Program(t, program)
			if program == "python3" && exec.Command(program, "-m", "pip", "--version").Run() != nil {
				testneed.Missing(t, "pip is not installed")
			}
			if program == "cargo" { // rustup's stub lies in the real home, which the test replaces
				sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
				must(t, err)
				t.Setenv("PATH", strings.TrimSpace(string(sysroot))+"/bin:"+os.Getenv("PATH"))
			}
			registry := testregistry.Serve(t)
			s := newProject(t, registry.Listener.Addr().String())
			t.Setenv("REGISTRY", registry.URL)
			t.Setenv("LOGIN", strings.Replace(registry.URL, "//", "//me:CANARY@", 1))
			s.outside(c.settings)
			s.expect(c.add, "(no output)")
			s.expect("env | grep CANARY; grep -rl CANARY ~ || true", "(no output)")
			s.expectOutside(c.build, "2")
		})
	}
}

func TestNpmHasTheSameSettingsInsideAsOutside(t *testing.T) {
	testneed.Program(t, "npm")
	s := newProject(t)
	t.Setenv("NPM_CONFIG_SAVE_PREFIX", "~")
	s.outside(`printf 'ignore-scripts\r\n@acme:registry = "https://npm.acme.example/a/"\r\ntag=next ; ours\r\nomit[]=dev\r\nscript-shell=/bin/dash\r\n' > ~/.npmrc
		printf 'tag=old\nsave-exact=true\nfund=false\nupdate-notifier=false' > $npm_config_globalconfig; echo fund=true > .npmrc; echo {} > package.json`)
	const get = "npm config get ignore-scripts @acme:registry tag omit save-exact save-prefix fund"
	s.expect(get, s.outside(get)+"\n[sandbox] Commands get the user's npm and pnpm settings, except for logins and these, so a result may differ from theirs: script-shell.")
	s.expect("npm config get ignore-scripts", "true")
}

func TestGitLFSRoundTripsAFile(t *testing.T) {
	testneed.Program(t, "git-lfs")
	s := newProject(t)
	s.outside(`git config --global user.name A; git config --global user.email a@example.com; rm -r work
		git init -qb main; git lfs install; git lfs track '*.bin'; git add .; git commit -qm first`)
	s.expect("git checkout -qb art && echo image > a.bin && git add . && git commit -qm art && git checkout -q main", "(no output)")
	s.expectOutside("git cat-file -p art:a.bin | head -1", "version https://git-lfs.github.com/spec/v1")
	s.expect("git checkout -q art", "(no output)")
	s.expectOutside("cat a.bin; rm a.bin; git checkout -q a.bin; cat a.bin; git status -s", "image\nimage")
}

func TestGitRunsTheUsersFiltersOrStops(t *testing.T) {
	testneed.Program(t, "git")
	s := newProject(t)
	s.outside(`mkdir ~/bin; printf '#!/bin/sh\ntr a-z A-Z' > ~/bin/upper; chmod +x ~/bin/upper; echo CANARY > ~/bin/other; git init -q
		git config --global filter.upper.clean '~/bin/upper'; git config --global filter.needy.clean 'cat ~/words'; echo words > ~/words
		git config --global filter.crypt.clean 'openssl enc -k CANARY'; git config --global core.attributesFile '~/attributes'
		printf '*.up filter=upper\n*.needy filter=needy\n*.crypt filter=crypt\n' > ~/attributes; touch a.up; echo a | tee a.up a.needy a.crypt`)
	s.expect("git add a.up; git cat-file -p :a.up; rm a.up; git checkout -q a.up; cat a.up", "A\nA")
	s.expectFailure("git add a.needy", "filter 'needy' failed")
	s.expectFailure("git add a.crypt", "seems to hold a secret")
	s.expect("git ls-files; git config --list | grep CANARY; cat "+os.Getenv("HOME")+"/bin/other 2>/dev/null || true", "a.up")
}

func TestGitRunsTheUsersGlobalHooks(t *testing.T) {
	testneed.Program(t, "git")
	for _, level := range []sandbox.Level{sandbox.Full, sandbox.Reduced, sandbox.Off} {
		newHome(t)
		config := newConfig(t)
		config.Level = level
		s := open(t, config)
		s.outside(`mkdir ~/hooks ~/dotfiles; printf '#!/bin/sh\necho the scanner objects; exit 1' > ~/dotfiles/scan; chmod +x ~/dotfiles/scan
			ln -s ../dotfiles/scan ~/hooks/pre-commit; echo CANARY > ~/hooks/.env; git config --global core.hooksPath '~/hooks'; git init -q work`)
		s.expectFailure("cd work; git commit --allow-empty -m first", "the scanner objects")
		if level != sandbox.Off {
			s.expect("cat $(git config core.hooksPath)/.env 2>/dev/null || true", "(no output)")
		}
	}
}

func TestHooksThatCommandsCannotSeeAreToldOf(t *testing.T) {
	testneed.Program(t, "git")
	s := newProject(t)
	s.outside(`mkdir -p ~/.ssh/hooks; touch ~/.ssh/hooks/pre-commit; git config --global core.hooksPath ~/.ssh/hooks; git init -q`)
	if result, err := s.call(input{Command: "git commit -q --allow-empty -m first"}); err != nil || !strings.Contains(result.Text, "git skips them") {
		t.Errorf("got %q, %v", result.Text, err)
	}
}

func TestACommitThatTheUserWouldSignIsNotMadeUnsigned(t *testing.T) {
	testneed.Program(t, "git")
	s := newProject(t)
	s.outside(`git init -q; printf '[commit]\ngpgSign\n' > ~/signing; git config --global "includeIf.gitdir:$PWD/.path" '~/signing'`)
	s.expectFailure("git commit --allow-empty -m first", "no signing key")
	s.expectOutside("git rev-list --all --count", "0")
	s.expect("git -c commit.gpgsign=false commit -q --allow-empty -m first", "(no output)")
	// A project's tests often commit in repositories of their own.
	s.expect("cd $(mktemp -d); git init -q; git commit -q --allow-empty -m first", "(no output)")
}

func TestGloballyInstalledProgramsRun(t *testing.T) {
	testneed.Program(t, "npm")
	testneed.Program(t, "python3")
	s := newProject(t)
	home := os.Getenv("HOME")
	t.Setenv("PATH", home+"/.npm-global/bin:"+home+"/.local/bin:"+os.Getenv("PATH"))
	// The second half lays a program out as pipx does.
	s.outside(`cd ~; mkdir -p p .local/bin; echo '{"name":"packer","version":"1.0.0","bin":"cli.js"}' > p/package.json; echo 'console.log("packed")' > p/lib.js
		printf '#!/usr/bin/env node\nrequire("./lib")' > p/cli.js; npm install -s -g --offline --install-links --prefix ~/.npm-global ./p
		v=~/.local/share/pipx/venvs/tidy; python3 -m venv --without-pip $v; echo CANARY > $v/pipx_metadata.json
		echo 'print("tidied")' > $(echo $v/lib/*/site-packages)/tidy.py; printf '#!%s/bin/python\nimport tidy' $v > $v/bin/tidy; chmod +x $v/bin/tidy
		ln -s $v/bin/tidy .local/bin; printf '#!/bin/sh\n# CANARY' > .local/bin/mine; mkdir -p opt/bin; cp .local/bin/mine opt/bin/linked
		ln -s ~/opt/bin/linked .local/bin; chmod +x .local/bin/mine opt/bin/linked`)
	s.expect("packer; tidy; grep -rl CANARY "+home+" || true", "packed\ntidied")
	s.expectFailure("mine", "add "+home+"/.local/bin to shell.toolchainDirs")
	s.expectFailure("linked", "add "+home+"/.local/bin and "+home+"/opt to shell.toolchainDirs")
}

func TestNodePrintsNoWarningAboutTheProxy(t *testing.T) {
	node := os.Getenv("CORRAL_TEST_NODE_22")
	if node == "" {
		testneed.Missing(t, "CORRAL_TEST_NODE_22 does not name Node 22")
	}
	t.Setenv("PATH", filepath.Dir(node)+":"+os.Getenv("PATH"))
	s := newProject(t, "packages.example")
	s.expect(`node -p 'process.version.slice(0, 3) + " " + process.env.NODE_USE_ENV_PROXY'`, "v22 1")
	if result, _ := s.call(input{Command: "NODE_OPTIONS= node -p 1"}); !strings.Contains(result.Text, "Warning") {
		t.Errorf("this Node has no warning to silence: %q", result.Text)
	}
}

func TestGoBuildsFromTheUsersBuildCache(t *testing.T) {
	testneed.Program(t, "go")
	s := newProject(t)
	s.outside(`go telemetry off; printf 'module a\ngo 1.21\n' > go.mod; echo 'package a; const A = 1' > a.go; go build`)
	const compiles, listing = "go build -x 2>&1 | grep -c '/compile ' || true", "cd ~/.cache/go-build; find . -type f | sort"
	before := s.outside(listing)
	s.expect(compiles, "0")
	s.expect("echo 'const B = 2' >> a.go; "+compiles, "1")
	s.expect(compiles, "0")
	s.expectOutside(listing, before)
}

func TestSettingsThatAnAgentCouldWriteShareNoFolder(t *testing.T) {
	s := newProject(t)
	s.outside(`mkdir ~/diary; echo CANARY > ~/diary/a; printf 'store-dir=~/diary\nignore-scripts=true\n' > npmrc; ln -s $PWD/npmrc ~/.npmrc`)
	s.expect("cat ~/.npmrc; cat "+os.Getenv("HOME")+"/diary/a 2>/dev/null || true", "ignore-scripts=true")
}
