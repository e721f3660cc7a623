//go:build unix

package program

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// script writes a program that prints its own label.
func script(t *testing.T, path, body string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestAProgramThatAnAgentCouldWriteIsNeverRun(t *testing.T) {
	root := t.TempDir()
	in := func(name string) string { return filepath.Join(root, name) }
	t.Setenv("HOME", in("home"))
	for _, dir := range []string{"project/.venv/bin", "granted/bin", "elsewhere"} {
		script(t, in(dir+"/tool"), "echo "+dir)
		script(t, in(dir+"/helper"), "echo "+dir)
	}
	script(t, in("system/tool"), "helper")
	script(t, in("system/helper"), "echo system")
	err := errors.Join(os.Mkdir(in("links"), 0o755),
		os.Symlink(in("granted/bin/tool"), in("links/tool")), // a safe folder, but an unsafe target
		os.Symlink(in("granted/bin"), in("alias")),
		os.Symlink(in("elsewhere"), in("granted/hop"))) // a safe target, but the agent can change the symlink
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(in("project/.venv/bin"))
	finder := Finder{Project: in("project"), Writable: []string{in("granted")}}
	for _, first := range []string{in("project/.venv/bin"), in("granted/bin"), in("links"), in("alias"), in("granted/hop"), ".", ""} {
		t.Setenv("PATH", first+":"+in("system"))
		if output, err := finder.Command(t.Context(), "tool").Output(); string(output) != "system\n" {
			t.Errorf("with %q first on PATH, got %q, %v", first, output, err)
		}
	}

	t.Setenv("PATH", in("granted/bin"))
	if err := finder.Command(t.Context(), "tool").Run(); !errors.Is(err, exec.ErrNotFound) || !strings.Contains(err.Error(), in("granted/bin/tool")) {
		t.Errorf("the error must name the skipped program, got %v", err)
	}
	if _, err := finder.Find(in("granted/bin/tool")); err == nil {
		t.Error("a writable program was accepted by its path")
	}
	if _, err := finder.Find(in("project/.venv/bin/tool")); err != nil {
		t.Errorf("the user may name a program in the project: %v", err)
	}
}

func TestARunFromTheHomeFolderFindsTheUsersPrograms(t *testing.T) {
	home := t.TempDir()
	tool := filepath.Join(home, ".local/bin/tool")
	script(t, tool, "true")
	t.Setenv("HOME", home)
	t.Setenv("PATH", filepath.Dir(tool))
	if path, err := (Finder{Project: home}).Find("tool"); path != tool {
		t.Errorf("got %q, %v", path, err)
	}
}
