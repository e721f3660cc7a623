package sandbox

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
)

func TestTheShellAgreesWithTheFileTools(t *testing.T) {
	var readable, writable, total int
	for seed := range uint64(25) {
		s := newStage(t, Full)
		s.direct = seed%2 == 0
		names := randomProject(s, rand.New(rand.NewPCG(seed, 5)))
		s.confine()
		var script strings.Builder
		var want []string
		for _, name := range names {
			fmt.Fprintf(&script, "read -r line < '%[1]s' && echo 'read %[1]s'\n", name)
			// On a layer any write succeeds, and is judged later. Without one, git must be able to
			// write its own data, so only its hooks and settings are read-only.
			path := realpath.Follow(s.path(name))
			writes := s.direct && (!gitcontrol.InDotGit(path) || gitcontrol.IsControlByName(path))
			if writes {
				fmt.Fprintf(&script, "true >> '%[1]s' && echo 'write %[1]s'\n", name)
			}
			if mayUse(s, name, scope.Read) {
				want, readable = append(want, "read "+name), readable+1
			}
			if mayUse(s, name, scope.Write) && writes {
				want, writable = append(want, "write "+name), writable+1
			}
		}
		total += len(names)
		output, _ := s.run("exec 2>/dev/null\n" + script.String())
		got := strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
		for _, line := range slices.Concat(got, want) {
			if inShell := slices.Contains(got, line); inShell != slices.Contains(want, line) {
				t.Errorf("seed %d: %s: the shell: %v, the file tools: %v\n%+v", seed, line, inShell, !inShell, s.config)
			}
		}
	}
	if writable < total/40 || readable-writable < total/20 || total-readable < total/20 {
		t.Errorf("the scopes are lopsided: of %d files, %d were readable and %d writable", total, readable, writable)
	}
}

func mayUse(s *stage, name string, access scope.Access) bool {
	resolved, err := s.command.Scope.Resolve(name, access)
	must(s, err)
	return s.command.Scope.Check(resolved) == nil
}

// randomProject fills the project, sets a random scope, and returns the names of the files and symlinks.
func randomProject(s *stage, random *rand.Rand) (names []string) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	folder := func() (dir string) {
		for range random.IntN(4) {
			dir = path.Join(dir, pick("a", "a", "b", "b", "B", "c d", ".ssh", ".claude", ".git", ".git/hooks"))
		}
		return path.Clean(dir)
	}
	for range 60 {
		name := path.Join(folder(), pick("f", "g", "x.key", "X.KEY", ".env", ".env.local", ".env.example", "config", "CLAUDE.md"))
		s.write(name, "text\n")
		names = append(names, name)
	}
	for i := range 6 {
		name := path.Join(path.Dir(pick(names...)), fmt.Sprint("link", i))
		target := pick(names[:60]...)
		if tree, _, isHook := strings.Cut(name, ".git/hooks"); isHook {
			// The file tools consult only the repositories around a path, and refuse a hook's twin in another letter case.
			target = path.Join(tree, fmt.Sprint("script", i))
			s.write(target, "text\n")
			names = append(names, target)
		}
		must(s, os.Symlink(s.path(target), s.path(name)))
		names = append(names, name)
	}
	some := func(most int, next func() string) (list []string) {
		for range random.IntN(most + 1) {
			list = append(list, next())
		}
		return list
	}
	s.config = scope.Config{
		Project: s.project, Writable: append(some(2, folder), pick(".", "a", "b")), Readable: some(3, folder),
		Sources: pick("", "a/b", "B", "c d"), Knowledge: pick("", "", "b/a", "a/B"),
		Private: some(1, func() string { return s.path(pick("b/b", "a/a/a")) }),
		Control: some(2, func() string { return s.path(pick(names[:60]...)) }),
		Denied: some(3, func() string {
			return pick("**/*.key", "a/*/g", "b/c d", "!.env.local", "!a/.ssh/config", pick(names[:60]...))
		}),
	}
	// A symlink outside the granted folders does not exist for the shell.
	s.confine()
	return slices.DeleteFunc(names, func(name string) bool {
		return strings.Contains(name, "link") && s.command.Scope.Right(s.path(name)) == scope.NoRight
	})
}
