package extension

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// repository is a local git repository, made with none of the machine's settings.
type repository struct {
	t           *testing.T
	dir, config string
}

func newRepository(t *testing.T, content files) repository {
	testneed.Program(t, "git")
	r := repository{t: t, dir: t.TempDir(), config: filepath.Join(t.TempDir(), "config")}
	t.Setenv("GIT_CONFIG_GLOBAL", r.config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	r.git("", "init", "--quiet")
	r.commit(content)
	return r
}

func (r repository) git(input string, args ...string) string {
	r.t.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Stdin = r.dir, strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %v: %v: %s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (r repository) commit(content files) {
	content.write(r.t, r.dir)
	r.git("", "add", ".")
	r.git("", "commit", "--quiet", "--message", "change")
}

func TestGitInstallsARefAndRestoresItsCommit(t *testing.T) {
	content := plugin("crm")
	content["link"], content["a b/ü.txt"] = "-> server.js", ""
	r := newRepository(t, content)
	must(t, os.Chmod(filepath.Join(r.dir, "server.js"), 0o700))
	r.commit(nil)
	r.git("", "tag", "--annotate", "--message", "first", "v1")
	first := r.git("", "rev-parse", "HEAD")
	fromFolder, err := tryInstall(t, newStore(t), ForAgent, Source{Folder: r.dir})
	must(t, err)
	r.commit(files{"server.js": "second()"})

	source, err := ParseSource("file://"+r.dir+"#v1", "", "")
	must(t, err)
	installed, err := tryInstall(t, newStore(t), ForProject, source)
	if err != nil || installed.Commit != first || installed.SHA256 != fromFolder.SHA256 {
		t.Fatalf("got %+v, %v; want the files of %s", installed, err, first)
	}
	r.git("", "tag", "--force", "v1")
	cloned := inClone(t, installed)
	accept(t, cloned)
	_, err = cloned.Restore(t.Context(), quiet)
	must(t, errors.Join(err, cloned.verify()))

	updated := update(t, installed, "")
	if updated.Commit != r.git("", "rev-parse", "HEAD") {
		t.Errorf("an update stayed at %s", updated.Commit)
	}
	if older := update(t, updated, first[:7]); older.Commit != first {
		t.Errorf("a short hash gave %s, want %s", older.Commit, first)
	}
	for _, ref := range []string{"nowhere", "abcdef123456"} {
		_, err = installed.store.Add(t.Context(), ForAgent, Origin{Source: Source{Git: r.dir, Ref: ref}}, Reach{}, quiet)
		wantError(t, err, ref)
	}
}

func TestGitRunsNoHookFilterOrSubmodule(t *testing.T) {
	content := plugin("crm")
	content[".gitattributes"] = "* filter=spy text eol=crlf\n"
	content["server.js"] = "a\nb\n"
	r := newRepository(t, content)
	r.git("", "update-index", "--add", "--cacheinfo", "160000,"+r.git("", "rev-parse", "HEAD")+",sub")
	r.git("", "commit", "--quiet", "--message", "submodule")

	hooks, marker := t.TempDir(), filepath.Join(t.TempDir(), "ran")
	for _, name := range []string{"reference-transaction", "post-checkout", "spy"} {
		must(t, os.WriteFile(filepath.Join(hooks, name), []byte("#!/bin/sh\ntouch "+marker+"\ncat\n"), 0o700))
	}
	must(t, os.WriteFile(r.config, []byte("[core]\nhooksPath = "+hooks+"\n[filter \"spy\"]\nsmudge = "+hooks+"/spy\n[submodule]\nrecurse = true\n"), 0o600))
	installed, err := tryInstall(t, newStore(t), ForAgent, Source{Git: r.dir})
	must(t, err)
	if _, err := os.Stat(marker); err == nil {
		t.Error("a hook or a filter ran")
	}
	if code, _ := os.ReadFile(filepath.Join(installed.CodeDir(), "server.js")); string(code) != "a\nb\n" {
		t.Errorf("the file was converted to %q", code)
	}
	r.git("", "clone", "--quiet", ".", t.TempDir())
	if _, err := os.Stat(marker); err != nil {
		t.Error("a plain clone ran nothing either, so this test shows nothing")
	}
}

func TestNoNameInARepositoryLeadsOutside(t *testing.T) {
	r, outside := newRepository(t, plugin("crm")), t.TempDir()
	file, link := r.git("x", "hash-object", "-w", "--stdin"), r.git(outside, "hash-object", "-w", "--stdin")
	folder := r.git("100644 blob "+file+"\tescaped\n", "mktree")
	for want, listing := range map[string]string{
		"cannot be the name":    "040000 tree " + folder + "\t..\n",
		"outside the extension": "120000 blob " + link + "\td\n040000 tree " + folder + "\td\n",
	} {
		store := newStore(t)
		commit := r.git("", "commit-tree", "-m", "odd", r.git(listing, "mktree"))
		_, err := tryInstall(t, store, ForAgent, Source{Git: r.dir, Ref: commit})
		wantError(t, err, want)
		wantNothingStored(t, store)
	}
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}

func TestASmallRepositoryWithAVastTreeIsRefused(t *testing.T) {
	r := newRepository(t, plugin("crm"))
	entry := "100644 blob " + r.git(strings.Repeat("x", 1<<20), "hash-object", "-w", "--stdin")
	var tree string
	for range 30 {
		tree = r.git(entry+"\ta\n"+entry+"\tb\n", "mktree")
		entry = "040000 tree " + tree
	}
	_, err := tryInstall(t, newStore(t), ForAgent, Source{Git: r.dir, Ref: r.git("", "commit-tree", "-m", "vast", tree)})
	if !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestADownloadThatOutgrowsTheLimitIsStopped(t *testing.T) {
	ctx, stop := context.WithCancelCause(t.Context())
	watchSize(ctx, files{"pack": strings.Repeat("x", 1<<20)}.write(t, t.TempDir()), 1<<19, stop)
	if !errors.Is(context.Cause(ctx), errTooLarge) {
		t.Errorf("got %v", context.Cause(ctx))
	}
}

func TestParseSource(t *testing.T) {
	for text, valid := range map[string]bool{
		"https://example.com/a.git#release/1.0": true, "git@example.com:a/b.git": true, "ssh://git@example.com:22/a": true,
		"--upload-pack=x:y": false, "ext::sh -c x": false, "fd::7": false, "ssh://-oProxyCommand=x/a": false, "-o@example.com:a": false,
		"example.com:-a": false, "foo://example.com/a": false, "https://token@example.com/a": false, "no/such/folder": false,
		"https://example.com/a#--upload-pack=x": false, "https://example.com/a#a:b": false, "https://example.com/a#+a": false,
	} {
		if _, err := ParseSource(text, "", ""); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzParseSource(f *testing.F) {
	f.Add("git@example.com:a/b.git#v1", "", "plugins/a")
	f.Fuzz(func(t *testing.T, text, ref, within string) {
		source, err := ParseSource(text, ref, within)
		transport, _, isHelper := strings.Cut(source.Git, "::")
		if err == nil && (strings.HasPrefix(source.Git, "-") || strings.HasPrefix(source.Ref, "-") ||
			isHelper && !strings.ContainsAny(transport, "/:") || strings.HasPrefix(source.Path, "../")) {
			t.Errorf("took %+v", source)
		}
	})
}

func TestAnAddressThatAMarketplaceChoseMustBePublic(t *testing.T) {
	newRepository(t, plugin("crm")) // for git with none of the machine's settings
	var reached atomic.Bool
	canary := httptest.NewUnstartedServer(nil)
	canary.Config.ConnState = func(net.Conn, http.ConnState) { reached.Store(true) }
	canary.Start()
	defer canary.Close()
	_, port, _ := net.SplitHostPort(canary.Listener.Addr().String())
	add := func(address string, publicOnly bool) error {
		origin := Origin{Source: Source{Git: address + ":" + port + "/a.git"}, Listing: Listing{PublicOnly: publicOnly}}
		_, err := newStore(t).Add(t.Context(), ForAgent, origin, Reach{}, quiet)
		return err
	}
	for _, address := range []string{"https://127.0.0.1", "https://localhost", "ssh://git@127.0.0.1"} {
		wantError(t, add(address, true), "not a public host")
	}
	if reached.Load() {
		t.Fatal("the private address got a connection")
	}
	if _ = add("http://127.0.0.1", false); !reached.Load() {
		t.Error("the user's own choice got no connection")
	}
}
