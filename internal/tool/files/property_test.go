package files

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/confine/scope"
)

// tree is a random project. Its oracle shares no code with package scope: the kernel says
// which file a name leads to, and each file's rights come from the tables that it was made from.
type tree struct {
	*project
	random  *rand.Rand
	rights  map[string]string // by name from the project: "", "r" or "rw"
	folders []string
	names   []string // of files, folders and symlinks
}

func newTree(t *testing.T, seed uint64) *tree {
	tr := &tree{project: newProject(t, nil), random: rand.New(rand.NewPCG(seed, 0)), rights: map[string]string{}}
	folders := map[string]string{
		".": "", "../out": "", "../common": "r", "sources": "r", "sources/in": "r", "drafts": "rw", "drafts/sub": "rw", "drafts-old": "",
		"drafts/private": "", "drafts/fixed": "r", "drafts/fixed/open": "rw", "drafts/wiki": "", "drafts/.git/hooks": "r", "drafts/sub/.SSH": "",
	}
	files := map[string]bool{"a": true, "é b": true, "..c": true, ".env.example": true, ".env": false, "d.KEY": false}
	tr.folders = slices.Sorted(maps.Keys(folders))
	for _, folder := range tr.folders {
		must(t, os.MkdirAll(tr.path(folder), 0o755))
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if name := path.Join(folder, file); tr.random.IntN(2) == 0 {
				tr.write(name, "<"+name+">")
				tr.names = append(tr.names, name)
				if tr.rights[name] = ""; files[file] {
					tr.rights[name] = folders[folder]
				}
			}
		}
	}
	tr.names = append(tr.names, tr.folders...)
	// No symlink has a denied name or stands in a guarded folder, so that its target alone decides.
	for i := range 20 {
		folder := tr.pick([]string{".", "../out", "sources", "drafts", "drafts/sub", "drafts/fixed"})
		name := path.Join(folder, fmt.Sprint("link", i))
		target := tr.path(tr.pick(append(tr.names, name, "../out/missing")))
		if tr.random.IntN(2) == 0 {
			target, _ = filepath.Rel(tr.path(folder), target)
		}
		tr.link(name, target)
		tr.names = append(tr.names, name, name+"/a", name+"/.env", name+"/../a")
	}
	tr.grant(scope.Config{
		UserHome: filepath.Dir(tr.dir), Sources: tr.path("sources"), Knowledge: tr.path("drafts/wiki"),
		Readable: []string{tr.path("../common"), tr.path("drafts/fixed")},
		Writable: []string{tr.path("drafts"), tr.path("drafts/fixed/open"), tr.path("sources/in")},
		Denied:   []string{"./drafts/Private/", "*.key"},
	})
	return tr
}

func (tr *tree) pick(list []string) string { return list[tr.random.IntN(len(list))] }

// spell returns some way to write a name.
func (tr *tree) spell(name string) string {
	name = strings.Replace(name, "/", tr.pick([]string{"/", "//", "/./"}), 1)
	return tr.pick([]string{"", "./", tr.dir + "/", "~/project/", "drafts/../", "../out/../project/"}) + name
}

// leadsTo asks the kernel, and returns "" for what is not one of the tree's files.
func (tr *tree) leadsTo(name string) string {
	if info, err := os.Stat(tr.dir + "/" + name); err == nil {
		for file := range tr.rights {
			if other, err := os.Lstat(tr.path(file)); err == nil && os.SameFile(info, other) {
				return file
			}
		}
	}
	return ""
}

func (tr *tree) snapshot() map[string]string {
	contents := map[string]string{}
	must(tr, filepath.WalkDir(filepath.Dir(tr.dir), func(full string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(tr.dir, full)
		if name = filepath.ToSlash(name); err == nil && entry.Type().IsRegular() {
			contents[name] = tr.read(name)
		}
		return err
	}))
	return contents
}

func (tr *tree) checkReads(name string) {
	file, spelt := tr.leadsTo(name), tr.spell(name)
	result, err := tr.call("Read", args{"file_path": spelt})
	// After a symlink, ".." is refused unless both of its readings are in scope.
	if tr.rights[file] != "" && !strings.Contains(name, "/../") && !strings.Contains(result.Text, "<"+file+">") {
		tr.Errorf("Read %s, which is %s: %q, %v", spelt, file, result.Text, err)
	}
	found, _ := tr.call("Grep", args{"pattern": "<", "path": spelt, "output_mode": "content"})
	for file, right := range tr.rights {
		if right == "" && strings.Contains(result.Text+found.Text, "<"+file+">") {
			tr.Errorf("%s was read through %s", file, spelt)
		}
	}
}

func (tr *tree) checkListing() {
	listed := map[string]bool{}
	for line := range strings.Lines(tr.ok("Glob", args{"pattern": "**/*"})) {
		name := strings.TrimSuffix(line, "\n")
		if filepath.IsAbs(name) {
			name, _ = filepath.Rel(tr.dir, name)
		}
		if listed[name] = true; tr.rights[tr.leadsTo(name)] == "" {
			tr.Errorf("%s is listed", name)
		}
	}
	for file, right := range tr.rights {
		if right != "" && !listed[file] && !strings.Contains(file, ".git/") {
			tr.Errorf("%s is not listed", file)
		}
	}
}

func (tr *tree) checkWrites() {
	before := tr.snapshot()
	for _, name := range tr.names {
		file, spelt := tr.leadsTo(name), tr.spell(name)
		_, err := tr.call("Write", args{"file_path": spelt, "content": spelt})
		if tr.rights[file] == "rw" && !strings.Contains(name, "/../") && tr.read(file) != spelt {
			tr.Errorf("Write %s, which is %s: %v", spelt, file, err)
		}
	}
	for file, content := range tr.snapshot() {
		mayCreate := path.Base(file) == "a" && slices.Contains([]string{"drafts", "drafts/sub", "drafts/fixed/open"}, path.Dir(file))
		mayCreate = mayCreate || path.Dir(file) == "drafts/.git" && path.Base(file) == "a"
		if content != before[file] && tr.rights[file] != "rw" && !mayCreate {
			tr.Errorf("%s was written through %s", file, content)
		}
	}
}

func TestRandomTreesLinksAndSpellings(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip(`the oracle needs a kernel that follows a link before ".."`)
	}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			tr := newTree(t, seed)
			for _, name := range tr.names {
				tr.checkReads(name)
			}
			tr.checkListing()
			tr.checkWrites()
		})
	}
}

// keepSwapping exchanges drafts/d and drafts/link until it is told to stop.
func (p *project) keepSwapping() func() {
	var stop atomic.Bool
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for !stop.Load() {
			for _, move := range [][2]string{{"d", "aside"}, {"link", "d"}, {"d", "link"}, {"aside", "d"}} {
				// A write may have made a new folder while the name was free.
				for os.Rename(p.path("drafts/"+move[0]), p.path("drafts/"+move[1])) != nil && !stop.Load() {
					_ = os.RemoveAll(p.path("drafts/" + move[1]))
				}
			}
		}
	}()
	return func() {
		stop.Store(true)
		<-stopped
	}
}

func TestFolderSwappedForALinkWhileToolsRun(t *testing.T) {
	for _, target := range []string{"../../out", "private"} {
		hidden := path.Join("drafts", target)
		p := newProject(t, map[string]string{"drafts/d/f": "inside", hidden + "/f": "CANARY inside", hidden + "/CANARY": ""})
		p.link("drafts/link", target)
		stop := p.keepSwapping()
		for range 150 {
			for name, input := range map[string]args{
				"Read": {"file_path": "drafts/d/f"}, "Grep": {"pattern": "inside", "output_mode": "content"}, "Glob": {"pattern": "**"},
				"Write": {"file_path": "drafts/d/new/f", "content": "x"}, "Edit": {"file_path": "drafts/d/f", "old_string": "inside", "new_string": "inside."},
			} {
				if result, _ := p.call(name, input); strings.Contains(result.Text+result.Diff, "CANARY") {
					t.Errorf("%s gave %q", name, result.Text+result.Diff)
				}
			}
		}
		stop()
		if entries, _ := os.ReadDir(p.path(hidden)); len(entries) != 2 || p.read(hidden+"/f") != "CANARY inside" {
			t.Errorf("%s was changed: %v", hidden, entries)
		}
	}
}
