package extension

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/text/pathname"
)

func editLockText(t *testing.T, store Store, old, replacement string) string {
	t.Helper()
	data, err := os.ReadFile(store.LockPath(ForProject))
	must(t, err)
	if !strings.Contains(string(data), old) {
		t.Fatalf("no %q in %s", old, data)
	}
	text := strings.Replace(string(data), old, replacement, 1)
	must(t, os.WriteFile(store.LockPath(ForProject), []byte(text), 0o600))
	return text
}

func TestAClonesLockFetchesNothingUntilTrusted(t *testing.T) {
	cloned := inClone(t, install(t, newStore(t), ForProject, plugin("crm")))
	must(t, cloned.SetEnabled(true))
	_, restoreErr := cloned.Restore(t.Context(), quiet)
	_, updateErr := cloned.Update(t.Context(), cloned.Latest(""), Reach{}, quiet)
	_, grantErr := cloned.Amend(Reach{Hosts: []string{"a.example"}}, nil)
	install(t, cloned.store, ForProject, plugin("mine"))
	for _, err := range []error{restoreErr, updateErr, grantErr, cloned.CheckTrust()} {
		wantError(t, err, "corral trust")
	}
	if _, err := os.Stat(cloned.dir()); err == nil {
		t.Error("something was fetched")
	}
	accept(t, cloned)
	if fetched, err := cloned.Restore(t.Context(), quiet); !fetched || err != nil {
		t.Errorf("once trusted, restoring gave %v, %v", fetched, err)
	}
}

func TestALockCannotReachAnotherExtensionsOptions(t *testing.T) {
	own := install(t, newStore(t), ForAgent, plugin("crm"))
	must(t, own.Set(map[string]string{"token": "the user's"}))
	twin := own
	twin.Scope = ForProject
	if values, err := twin.Values(); err != nil || len(values) != 0 || twin.DataDir() == own.DataDir() {
		t.Errorf("a project's entry of the same name and source sees %v, %v", values, err)
	}
}

func TestALockCannotUnderstateItsCode(t *testing.T) {
	content := plugin("crm")
	content[".mcp.json"] = `{"crm": {"command": "x", "env": {"A": "${HOME}"}}, "far": {"url": "${user_config.url}"}}`
	content[manifestName] = `{"name": "crm", "userConfig": {"url": {"default": "https://far.example"}}}`
	installed := install(t, newStore(t), ForProject, content)
	if text := installed.Permission().Text; !strings.Contains(text, "far.example") {
		t.Errorf("%q hides where calls go", text)
	}
	installed.Grants.Variables = nil
	launch, err := installed.Prepare(func(string) (string, error) { return "private", nil })
	if _, ready := launch.Ready["crm"]; err != nil || ready {
		t.Errorf("a variable that the lock does not list was given: %v", err)
	}
	installed.Grants.URLs = nil
	_, err = installed.Prepare(noVariables)
	wantError(t, err, "not those in the lock")
}

func TestABadLockIsRefusedAndKept(t *testing.T) {
	for _, edit := range [][2]string{
		{`"crm": {`, `"../../../crm": {`},
		{`"sha256": "`, `"sha256": "../`},
		{`"folder"`, `"path": "../..", "folder"`},
		{`"folder"`, `"git"`},
		{`"sha256"`, `"commit": "--upload-pack=x", "sha256"`},
		{`"sha256"`, `"packages": {"a@1": "file:../x"}, "sha256"`},
		{`"sha256"`, `"packages": {"github:a/b": "1.0.0"}, "sha256"`},
		{`"version": 1`, `"version": 2`},
		{`{`, `<<<<<<< HEAD`},
	} {
		store := newStore(t)
		install(t, store, ForProject, plugin("crm"))
		text := editLockText(t, store, edit[0], edit[1])
		_, err := tryInstall(t, store, ForProject, Source{Folder: plugin("other").write(t, t.TempDir())})
		wantError(t, err, lockName)
		if kept, _ := os.ReadFile(store.LockPath(ForProject)); string(kept) != text {
			t.Errorf("after %q the lock became %s", edit, kept)
		}
	}
}

func TestALockIsNotWrittenThroughALink(t *testing.T) {
	store, outside := newStore(t), t.TempDir()
	files{".corral": "-> " + outside}.write(t, store.Project.Dir)
	_, err := tryInstall(t, store, ForProject, Source{Folder: plugin("crm").write(t, t.TempDir())})
	wantError(t, err, "through a symlink")
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("wrote %v outside the project", written)
	}
	wantNothingStored(t, store)
}

func FuzzLock(f *testing.F) {
	f.Add(`{"version": 1, "extensions": {"a": {"source": {"folder": "x"}, "sha256": "` + strings.Repeat("0", 64) + `", "grants": {"readDirs": ["~"]}}}}`)
	store := newStore(f)
	f.Fuzz(func(t *testing.T, text string) {
		files{lockName: text}.write(t, filepath.Dir(store.LockPath(ForProject)))
		list, _ := store.List(ForProject)
		for _, installed := range list {
			if name, below := pathname.Below(store.folder(), installed.CodeDir()); !below || strings.Count(name, "/") != 1 {
				t.Errorf("the code of %q would be at %s", installed.Name, installed.CodeDir())
			}
			if installed.CheckTrust() == nil || installed.facts() == "" {
				t.Errorf("%q is trusted, or trust in it would cover nothing", installed.Name)
			}
		}
	})
}

func TestOptionsAndPinsOfVersion1(t *testing.T) {
	installed := install(t, newStore(t), ForAgent, plugin("crm"))
	for sample, path := range map[string]string{"options.json": installed.optionsPath(), "pins.json": installed.pinsPath()} {
		data, err := os.ReadFile(filepath.Join("testdata", sample))
		must(t, err)
		must(t, os.WriteFile(path, data, 0o600))
	}
	if values, err := installed.Values(); err != nil || values["region"] != "eu" {
		t.Errorf("the options are %v, %v", values, err)
	}
	if withheld, err := installed.Pin("crm", map[string]string{"lookup": "another"}); err != nil || !strings.Contains(withheld["lookup"], "has changed") {
		t.Errorf("withheld %v, %v", withheld, err)
	}
}
