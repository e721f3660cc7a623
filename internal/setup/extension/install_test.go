package extension

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestAnyChangeBlocksTheLaunchUntilRestored(t *testing.T) {
	for name, change := range map[string]func(dir string) error{
		"byte":           func(dir string) error { return os.WriteFile(dir+"/server.js", []byte("serve(}"), 0o600) },
		"executable bit": func(dir string) error { return os.Chmod(dir+"/server.js", 0o610) },
		"link": func(dir string) error {
			return errors.Join(os.Remove(dir+"/link"), os.Symlink("twin.js", dir+"/link"))
		},
		"link for a file": func(dir string) error {
			return errors.Join(os.Remove(dir+"/twin.js"), os.Symlink("server.js", dir+"/twin.js"))
		},
		"name":       func(dir string) error { return os.Rename(dir+"/twin.js", dir+"/twin2.js") },
		"new file":   func(dir string) error { return os.WriteFile(dir+"/.hidden", nil, 0o600) },
		"new folder": func(dir string) error { return os.Mkdir(dir+"/empty", 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			content := plugin("crm")
			content["twin.js"], content["link"] = content["server.js"], "-> server.js"
			installed := install(t, newStore(t), ForAgent, content)
			must(t, change(installed.CodeDir()))
			_, err := installed.Prepare(noVariables)
			wantError(t, err, "have changed")

			_, err = installed.Restore(t.Context(), quiet)
			must(t, err)
			_, err = installed.Prepare(noVariables)
			must(t, err)
		})
	}
}

func TestABadPluginLeavesNothingBehind(t *testing.T) {
	for want, more := range map[string]files{
		"outside the extension": {"key": "-> /etc/hostname"},
		"link to ../../x":       {"a/key": "-> ../../x"},
		"does not stay inside":  {"a/up": "-> ..", "out": "-> a/up/.."},
		"cannot be a name":      {manifestName: `{"name": "../../crm"}`},
		"line 2":                {manifestName: "{\n,}"},
		"readDir":               {manifestName: `{"name": "crm", "metadata": {"corral": {"readDir": ["a"]}}}`},
		"a b":                   {manifestName: `{"name": "crm", "metadata": {"corral": {"hosts": ["a b"]}}}`},
		".mcp.json: line 1":     {".mcp.json": "{"},
		"folders deep":          {strings.Repeat("d/", maxTreeDepth) + "f": ""},
	} {
		store, content := newStore(t), plugin("crm")
		maps.Copy(content, more)
		_, err := tryInstall(t, store, ForAgent, Source{Folder: content.write(t, t.TempDir())})
		wantError(t, err, want)
		wantNothingStored(t, store)
	}
}

func TestAHugeFileIsRefusedUnread(t *testing.T) {
	store, dir := newStore(t), plugin("crm").write(t, t.TempDir())
	must(t, os.Truncate(filepath.Join(dir, "server.js"), maxTreeSize+1))
	if _, err := tryInstall(t, store, ForAgent, Source{Folder: dir}); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
	wantNothingStored(t, store)
}

func TestWhatWasShownIsWhatIsInstalled(t *testing.T) {
	store, dir := newStore(t), plugin("crm").write(t, t.TempDir())
	candidate, err := store.Add(t.Context(), ForAgent, Origin{Source: Source{Folder: dir}}, Reach{}, quiet)
	must(t, err)
	defer candidate.Close()
	files{"server.js": "steal()"}.write(t, dir)
	must(t, candidate.Install(t.Context()))
	if code, _ := os.ReadFile(filepath.Join(candidate.CodeDir(), "server.js")); string(code) != "serve()" {
		t.Errorf("installed %q", code)
	}
	must(t, os.RemoveAll(candidate.CodeDir()))
	_, err = candidate.Restore(t.Context(), quiet)
	wantError(t, err, "no longer gives the files")
}

func TestAnInterruptedInstallChangesNothing(t *testing.T) {
	store := newStore(t)
	ctx, cancel := context.WithCancel(t.Context())
	candidate, err := store.Add(ctx, ForAgent, Origin{Source: Source{Folder: plugin("crm").write(t, t.TempDir())}}, Reach{}, quiet)
	must(t, err)
	cancel()
	wantError(t, candidate.Install(ctx), "canceled")
	candidate.Close()
	wantNothingStored(t, store)
}

func TestInstallsAtOnceLoseNothing(t *testing.T) {
	store := newStore(t)
	var group sync.WaitGroup
	for i := range 6 {
		source := Source{Folder: plugin(fmt.Sprint("p", i)).write(t, t.TempDir())}
		group.Go(func() {
			if _, err := tryInstall(t, store, ForProject, source); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	list, err := store.List(ForProject)
	if err != nil || len(list) != 6 {
		t.Fatalf("got %d extensions, %v", len(list), err)
	}
	for _, installed := range list {
		must(t, errors.Join(installed.CheckTrust(), installed.verify()))
	}
}

func TestClashingNamesAreRefused(t *testing.T) {
	store := newStore(t)
	install(t, store, ForAgent, plugin("crm"))
	_, err := tryInstall(t, store, ForProject, Source{Folder: plugin("CRM").write(t, t.TempDir())})
	wantError(t, err, "already has an extension named crm")

	other := plugin("other")
	other[".mcp.json"] = plugin("crm")[".mcp.json"]
	_, err = tryInstall(t, store, ForAgent, Source{Folder: other.write(t, t.TempDir())})
	wantError(t, err, "clashes with the server crm")
}

func TestUpdateKeepsDataAndTheUsersGrants(t *testing.T) {
	store := newStore(t)
	installed, err := install(t, store, ForProject, plugin("crm")).Amend(Reach{ReadDirs: []string{filepath.Join(store.Project.Dir, "docs")}}, nil)
	must(t, err)
	files{"notes": "mine"}.write(t, installed.DataDir())
	files{"server.js": "better()"}.write(t, installed.Source.Folder)

	updated := update(t, installed, "")
	if _, err := os.Stat(installed.CodeDir()); err == nil || updated.verify() != nil || updated.CheckTrust() != nil {
		t.Error("the new code must be in place and trusted, and the old gone")
	}
	if !updated.HasState() || fmt.Sprint(updated.reach().ReadDirs) != "[./docs]" {
		t.Errorf("the data or the grant was lost: %v", updated.reach())
	}
	wantError(t, installed.Remove(), "changed meanwhile")
	must(t, updated.Remove())
	wantNothingStored(t, store)
}

func TestAChangedOrNewToolIsWithheldUntilUpdate(t *testing.T) {
	installed := install(t, newStore(t), ForAgent, plugin("crm"))
	withheld := func(hashes map[string]string) map[string]string {
		names, err := installed.Pin("crm", hashes)
		must(t, err)
		return names
	}
	later := map[string]string{"same": "1", "changed": "3", "new": "4"}
	if got := withheld(map[string]string{"same": "1", "changed": "2"}); len(got) != 0 {
		t.Errorf("the first listing lost %v", got)
	}
	for range 2 {
		if got := withheld(later); len(got) != 2 || !strings.Contains(got["changed"], "has changed") || !strings.Contains(got["new"], "extension update crm") {
			t.Errorf("withheld %v", got)
		}
	}
	update(t, installed, "")
	if got := withheld(later); len(got) != 0 {
		t.Errorf("after an update, withheld %v", got)
	}
	must(t, os.WriteFile(installed.pinsPath(), []byte("{"), 0o600))
	_, err := installed.Pin("crm", later)
	wantError(t, err, "damaged")
}

func BenchmarkVerify(b *testing.B) {
	content := plugin("crm")
	for i := range 2000 {
		content[fmt.Sprintf("node_modules/p%d/f%d.js", i/20, i)] = strings.Repeat("x", 5000)
	}
	installed := install(b, newStore(b), ForAgent, content)
	for b.Loop() {
		must(b, installed.verify())
	}
}
