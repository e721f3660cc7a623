//go:build unix

package usersettings

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

// readFrom returns the settings of a user with these files in their home, and no other settings.
func readFrom(t testing.TB, files map[string]string, env ...string) *Settings {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if name != "" && name != "TMPDIR" {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	for _, entry := range append(env, "HOME="+home) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, strings.ReplaceAll(value, "$HOME", home))
	}
	for name, content := range files {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o700) != nil {
			t.Fatal("cannot write " + path)
		}
	}
	project := filepath.Join(home, "work", "project")
	if err := os.MkdirAll(project, 0o700); err != nil {
		t.Fatal(err)
	}
	granted, err := scope.New(scope.Config{Project: project})
	if err != nil {
		t.Fatal(err)
	}
	return Read(Config{Scope: granted, Layers: true})
}

func TestSettingsPassAndSecretsDoNot(t *testing.T) {
	for name, c := range map[string]struct {
		file, content, env string
		want               []string
	}{
		"npm": {".npmrc", "\uFEFFregistry=https://me:CANARY@npm.example/?key=CANARY\r\n//npm.example/:_authToken=CANARY\n_auth=CANARY\notp=123456\nCANARY\n" +
			"@a:registry=https://npm.example/${TOKEN}/\n@b:registry=${MIRROR}/b\n@c:registry=${TOKEN}\nown-thing=CANARY\nignore-scripts=true # CANARY\nkey=CANARY",
			"TOKEN=CANARY MIRROR=https://me:CANARY@m.example NPM_CONFIG__AUTH=CANARY npm_config_//npm.example/CANARY/:_authToken=CANARY npm_config_tag=next",
			[]string{"registry=https://npm.example/\n", "@a:registry=https://npm.example/WITHHELD/", "@b:registry=https://m.example/b", "ignore-scripts=true\n", "npm_config_tag=next", "own-thing"}},
		"a token in a path": {".npmrc", "@a:registry=https://a.example/F/feed/auth/3f2504e0-4f89-41d3-9a0c-canary2c3301/npm/\n@b:registry=https://b.example/qWzCANARYkJhGfds/npm/\n" +
			"@c:registry=https://c.example/3f2504e0-4f89-41d3-9a0c-0305e82c3302/_packaging/MyCompanyInternalPackages/", "",
			[]string{"feed/auth/WITHHELD/npm/", "b.example/WITHHELD/npm/", "0305e82c3302/_packaging/MyCompanyInternalPackages/"}},
		"pnpm": {".config/pnpm/config.yaml", "minimumReleaseAge: 1440\nnodeLinker: hoisted\nhttpsProxy: http://me:CANARY@proxy\nother: {a: CANARY}", "",
			[]string{`"minimumReleaseAge":1440`, `"nodeLinker":"hoisted"`}},
		"pip": {".pip/pip.conf", "[global]\r\nextra_index_url:\r\n  https://me:CANARY@a.example/simple\r\n  https://b.example/CANARYx1CANARYx1/simple\r\nproxy = me:CANARY@proxy\n[install]\nrequire-hashes = yes",
			"PIP_INDEX_URL=https://CANARY@c.example/simple",
			[]string{"extra-index-url = https://a.example/simple https://b.example/WITHHELD/simple", "[install]\nrequire-hashes = yes", "PIP_INDEX_URL=https://c.example/simple"}},
		"uv": {".config/uv/uv.toml", "exclude-newer = '2026-01-01'\n[[index]]\nname = 'own'\nurl = 'https://me:CANARY@a.example'\nexplicit = true\n[pip]\nindex-url = 'https://b.example'",
			"UV_INDEX_OWN_PASSWORD=CANARY UV_PUBLISH_TOKEN=CANARY UV_INDEX=own=https://me:CANARY@c.example",
			[]string{"2026-01-01", "url = 'https://a.example'", "explicit = true", "https://b.example", "UV_INDEX=own=https://c.example"}},
		"cargo": {".cargo/config.toml", "[registries.own]\nindex = 'sparse+https://a.example/'\ntoken = 'CANARY'\n[env]\nDB = 'CANARY'\n[net]\noffline = true\n[alias]\np = 'publish --token CANARY'\nq = ['publish', '--token', 'CANARY']",
			"CARGO_REGISTRY_TOKEN=CANARY CARGO_REGISTRIES_B_INDEX=https://me:CANARY@b.example",
			[]string{"sparse+https://a.example/", "offline = true", "CARGO_REGISTRIES_B_INDEX=https://b.example", "env-db"}},
		"Maven": {".m2/settings.xml", `<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><!-- CANARY -->
			<servers><server><password>CANARY</password></server></servers><proxies><proxy><password>CANARY</password></proxy></proxies>
			<profiles><profile><id>a</id><properties><gpg.passphrase>CANARY</gpg.passphrase><db>CANARY</db><db.url>jdbc:oracle:thin:me/CANARY@db</db.url></properties>
			<repositories><repository><url>https://me:CANARY@a.example</url><snapshots><enabled>true</enabled></snapshots></repository></repositories></profile></profiles>
			<activeProfiles><activeProfile>a</activeProfile></activeProfiles></settings>`, "",
			[]string{"<url>https://a.example</url><snapshots><enabled>true", "<activeProfile>a<"}},
		"Go": {"goenv", "GOPRIVATE=a.example,*.b.example\r\nGOPROXY=https://me:CANARY@p.example,https://q.example|direct\nGOAUTH=echo CANARY\nGONOSUMDB=old",
			"GOENV=$HOME/goenv GONOSUMDB=new GOFLAGS=-ldflags=-X=main.key=CANARY\t-tags=a,b\t-trimpath",
			[]string{"GOPRIVATE=a.example,*.b.example ", "GOPROXY=https://p.example,https://q.example|direct", "GONOSUMDB=new", "GOFLAGS=-tags=a,b -trimpath -modcacherw", "-ldflags"}},
		"cargo, above the project": {"work/.cargo/config", "[source.crates-io]\nreplace-with = 'own'", "", []string{"replace-with = 'own'"}},
		"a broken file":            {".cargo/config.toml", "token = CANARY", "", []string{"could not be parsed"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := fmt.Sprint(readFrom(t, map[string]string{c.file: c.content}, strings.FieldsFunc(c.env, func(r rune) bool { return r == ' ' })...))
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("%q is not in %s", want, got)
				}
			}
			if strings.Contains(strings.ToUpper(got), "CANARY") || strings.Contains(got, "otp") {
				t.Errorf("a secret is in %s", got)
			}
		})
	}
}

func TestNoWideFolderIsSharedAsACache(t *testing.T) {
	got := readFrom(t, map[string]string{".local/share/a": "", ".ssh/a": "", ".config/a": ""}, "PNPM_HOME=$HOME/.local", "GOCACHE=$HOME", "PIP_CACHE_DIR=$HOME/.ssh", "UV_CACHE_DIR=$HOME/.config")
	if len(got.Shared) > 0 {
		t.Errorf("shared %v", got.Shared)
	}
}

func TestOnlyTheCertificatesOfAPEMFilePass(t *testing.T) {
	const certificate, key = "-----BEGIN CERTIFICATE-----\nb3Vycw==\n-----END CERTIFICATE-----\n", "-----BEGIN PRIVATE KEY-----\nCANARY==\n-----END PRIVATE KEY-----\n"
	got := readFrom(t, map[string]string{".npmrc": "cafile=~/ca.pem", "ca.pem": key + certificate})
	if bundle := got.Files[Bundle]; !strings.Contains(bundle, certificate) || strings.Contains(bundle, "PRIVATE") || !slices.Contains(got.BundleVariables, "NODE_EXTRA_CA_CERTS") {
		t.Errorf("the bundle has %d bytes, and is named by %v", len(bundle), got.BundleVariables)
	}
}

func TestMavenIsSharedWithoutItsSettings(t *testing.T) {
	got := readFrom(t, map[string]string{
		"maven/bin/mvn": "", "maven/boot/plexus-classworlds.jar": "", "jdk/lib/jvm.cfg": "",
		"maven/conf/settings.xml": "<settings><mirrors><mirror><id>a</id><url>old</url></mirror><mirror><id>b</id></mirror></mirrors></settings>",
		".m2/settings.xml":        "<settings><mirrors><mirror><id>a</id><url>new</url></mirror></mirrors></settings>",
	}, "PATH=$HOME/maven/bin", "JAVA_HOME=$HOME/jdk")
	var names []string
	for _, shared := range got.Shared {
		names = append(names, strings.TrimPrefix(shared.Path, os.Getenv("HOME")+"/"))
	}
	if got := strings.Join(names, " "); got != "maven/bin maven/boot maven/bin/mvn jdk .m2/repository" {
		t.Errorf("shared %s", got)
	}
	if got := got.Files[".m2/settings.xml"]; got != "<settings><mirrors><mirror><id>a</id><url>new</url></mirror><mirror><id>b</id></mirror></mirrors></settings>" {
		t.Errorf("got %s", got)
	}
}

// BenchmarkRead measures what a session's first command waits for, with the programs and settings of this machine.
func BenchmarkRead(b *testing.B) {
	b.Setenv("HOME", b.TempDir())
	granted, err := scope.New(scope.Config{Project: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		Read(Config{Scope: granted, Layers: true})
	}
}

func FuzzNoPasswordStaysInAURL(f *testing.F) {
	for _, seed := range []string{"", "a@b", "a/b", "1/b", "a,b", "a?b", "a#b", "a:b", "%40", "a b", `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, start string) {
		if clean, ok := withoutSecrets("https://me:" + start + "CANARY@a.example/simple"); ok && strings.Contains(clean, "CANARY") {
			t.Errorf("got %q", clean)
		}
	})
}

func FuzzAnyFileIsRead(f *testing.F) {
	f.Add("[a]\nb = c\n  d\n=\n\"")
	f.Fuzz(func(t *testing.T, text string) {
		parseINI(text, map[string]map[string]string{})
		if kept := filterNpmrc(newFilter(rules{}), text+"\n_authToken=CANARY"); strings.Contains(kept, "=CANARY") && !strings.Contains(text, "CANARY") {
			t.Errorf("got %q", kept)
		}
	})
}

func TestAFileThatAnAgentCouldWriteGetsNoEnvironmentVariable(t *testing.T) {
	project := t.TempDir()
	readFrom(t, nil, "STRIPE=CANARY", "npm_config_userconfig="+filepath.Join(project, "npmrc"))
	granted, err := scope.New(scope.Config{Project: project, Writable: []string{"."}})
	if err != nil || os.WriteFile(filepath.Join(project, "npmrc"), []byte("tag=${STRIPE}"), 0o600) != nil {
		t.Fatal("cannot set the project up", err)
	}
	if got := Read(Config{Scope: granted}).Files[".npmrc"]; got != "tag=WITHHELD\n" {
		t.Errorf("got %q", got)
	}
}

func TestACommandLineWithALoginHoldsASecret(t *testing.T) {
	for line, want := range map[string]bool{"curl -u me:CANARY a.example": false, "curl --user=me:CANARY": false, "sort -u --": true} {
		if _, ok := withoutSecrets(line); ok != want {
			t.Errorf("%s passes: %v", line, ok)
		}
	}
}

func TestAProjectsGitSettingsMakeNoOtherFileReadable(t *testing.T) {
	path := "PATH=" + filepath.Dir(testneed.Program(t, "git"))
	const settings = "[core]\nexcludesFile = ~/diary\nattributesFile = diary\nhooksPath = ~/letters\n[filter \"x\"]\nclean = ~/letters/a\n[pull]\nrebase = true"
	for included, passes := range map[string]bool{"own.gitconfig": true, "work/project/.gitconfig": false} {
		t.Run(included, func(t *testing.T) {
			got := readFrom(t, map[string]string{
				".gitconfig": "[include]\npath = " + included, included: settings, "diary": "CANARY", "letters/a": "#!/bin/sh",
			}, path, "GIT_CONFIG_GLOBAL=$HOME/.gitconfig", "GIT_CONFIG_NOSYSTEM=1")
			files, shared := got.Files[".config/git/ignore"]+got.Files[".config/git/attributes"], fmt.Sprint(got.Hooks, got.Shared)
			if strings.Contains(files, "CANARY") != passes || strings.Contains(shared, "letters") != passes || !strings.Contains(got.Files[".gitconfig"], "rebase") {
				t.Errorf("commands get %q, %s and %s", files, shared, got.Files[".gitconfig"])
			}
		})
	}
}
