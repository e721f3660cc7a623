package usersettings

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// installedPrograms shares the programs that `npm -g`, pipx and `uv tool` have installed. Each is a symlink
// in a folder of PATH. The other files in such a folder stay hidden, since the user's own scripts may hold secrets.
func (r *reader) installedPrograms() {
	dirs := filepath.SplitList(r.finder.Path())
	for _, dir := range r.Toolchains {
		dirs = append(dirs, dir, filepath.Join(dir, "bin"))
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		if actual := realpath.Follow(dir); actual == "/usr/bin" || actual == "/usr/sbin" { // large, and visible with all that they link to
			continue
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink != 0 {
				r.shareInstalled(filepath.Join(dir, entry.Name()))
			}
		}
	}
}

// shareInstalled shares a program with its installation, if it is an npm package or has a Python environment of its own.
func (r *reader) shareInstalled(program string) bool {
	parts := installationOf(realpath.Follow(program))
	if len(parts) == 0 || !r.mayShare(program) || !r.mayShare(parts[0]) {
		return false
	}
	for _, path := range append(parts, program) {
		if !pathname.Within(path, "/usr") && !slices.Contains(r.Shared, Shared{Path: path}) {
			r.share(Shared{Path: path})
		}
	}
	return true
}

// installationOf returns the files and folders that a program needs, given its real path, or nil if it is of no known kind.
func installationOf(program string) []string {
	const packages = "/lib/node_modules/"
	if prefix, _, found := strings.Cut(program, packages); found {
		return []string{prefix + packages[:len(packages)-1]}
	}
	environment := filepath.Dir(filepath.Dir(program))
	in := func(name string) string { return filepath.Join(environment, name) }
	isTool := slices.ContainsFunc([]string{"pipx_metadata.json", "uv-receipt.toml"}, func(name string) bool {
		_, err := os.Stat(in(name))
		return err == nil
	})
	if !isTool {
		return nil
	}
	// Those two files are left out, since they record the index that the program came from, with its login.
	parts := []string{in("bin"), in("lib"), in("lib64"), in("pyvenv.cfg")}
	python := filepath.Dir(filepath.Dir(realpath.Follow(in("bin/python"))))
	if library, _ := filepath.Glob(filepath.Join(python, "lib", "python3*", "os.py")); len(library) > 0 {
		parts = append(parts, filepath.Join(python, "lib"))
	}
	return append(parts, in("bin/python"))
}

// shareProgram shares a program or script that one of the user's settings names, and reports whether commands can see it.
func (r *reader) shareProgram(path string) bool {
	if r.Unconfined || r.Scope.Right(realpath.Follow(path)) != scope.NoRight {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	r.shareInstalled(path)
	link, _ := pathname.Below(r.home, path) // the setting may name it by ~, which is another folder for commands
	return r.share(Shared{Path: path, Link: link})
}

func (r *reader) isWritable(path string) bool {
	return r.Scope.Right(realpath.Follow(path)) == scope.ReadWrite
}
