package gitquery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// maxNewFiles bounds the versions of files that NewFiles reads, and that one question shows.
const maxNewFiles = 500

// Git's modes for what is not a regular file.
const (
	ModeSymlink   = "120000"
	ModeSubmodule = "160000"
)

// File is one version of a file in a commit, or in the index.
type File struct {
	Name string // from the top of the work tree
	Version
	Commit       string // "" for the index
	Old, Content []byte // Old is what the commit's first parent holds, or nil

	oldObject string
}

// Added is what a command's changes add to a repository.
type Added struct {
	Commits []string // that its branches, tags, stashes, detached HEADs and paused operations newly reach
	Paths   []string // that those commits change
	Files   []File   // the wanted versions that are new, in those commits or in an index

	afterPause bool // the commits that a paused operation remembered were left out, although no ref may reach them
}

// NewFiles returns what a command's changes would add to a repository. A version of a file is not
// new if its history or one of its indexes already holds that version under the same name.
// Future is the disk after the changes, and newObjects is the folder where the command's objects wait, or "".
//
// While no wanted file is new, git is started once if a ref gains a commit, and otherwise not at all.
func (g Git) NewFiles(ctx context.Context, tree gitcontrol.WorkTree, future realpath.Disk, newObjects string, wanted func(File) bool) (added Added, err error) {
	err = g.ask(ctx, tree, func(q query) error {
		q.objects = slices.DeleteFunc([]string{newObjects, pathname.Child(tree.Common, "objects")}, func(dir string) bool {
			return dir == "" || realpath.Disk{}.Kind(dir) == realpath.Absent
		})
		q.future = future
		before, errBefore := q.readRefs(realpath.Disk{})
		after, errAfter := q.readRefs(future)
		tips, errRefs := after.addedSince(before)
		staged, wasStaged, errIndex := q.compareIndexes(wanted)
		if err = cmp.Or(errBefore, errAfter, errRefs, errIndex); err != nil || len(tips)+len(staged) == 0 {
			return err
		}
		if q, err = q.inScratchRepository(""); err != nil {
			return err
		}
		// A shortened name proves nothing, since a command can make it stand for another commit.
		known := slices.DeleteFunc(slices.Collect(maps.Keys(before.tips)), func(tip string) bool { return !isObjectName(tip) })
		if len(tips) > 0 {
			added, err = q.addedBy(slices.Concat(tips, excluding(known)), func(file File) bool { return !wasStaged(file) && wanted(file) })
			added.afterPause = before.paused
		}
		if added.Files = append(added.Files, without(staged, added.Files)...); err != nil || len(added.Files) == 0 {
			return err
		}
		if len(added.Files) > maxNewFiles {
			return fmt.Errorf("they hold more than %d versions of such files", maxNewFiles)
		}
		if added.Files, err = q.withoutKnown(added.Files, known); err != nil {
			return err
		}
		return q.readContents(added.Files)
	})
	return added, err
}

// inScratchRepository returns a query for an empty repository that borrows the real one's objects,
// and the command's. Git then reads none of the real one's config, which could hide files from a diff.
func (q query) inScratchRepository(extension string) (query, error) {
	dir, err := os.MkdirTemp(q.temp, "repository")
	if err != nil {
		return q, err
	}
	q.gitDir = dir
	if q.tree.SettingOn(q.future, "extensions.objectformat") == "sha256" {
		extension += "\nobjectFormat = sha256"
	}
	var alternates strings.Builder
	for _, folder := range q.objects {
		fmt.Fprintf(&alternates, "\"%s\"\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(folder))
	}
	shallow, err := q.future.Read(pathname.Child(q.tree.Common, "shallow"), maxOutputBytes)
	for _, folder := range []string{"objects/info", "refs", "reftable"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	for name, content := range map[string]string{
		"HEAD": "ref: refs/heads/none\n", "objects/info/alternates": alternates.String(), "shallow": string(shallow),
		// A command can write the commit graph, and git would believe it instead of the commits.
		"config": "[core]\nrepositoryFormatVersion = 1\ncommitGraph = false\n[extensions]\n" + extension + "\n",
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return q, err
}

// addedBy lists some commits. It returns each wanted version once, the newest first. With -c, a merge adds what none of its parents has.
func (q query) addedBy(revisions []string, wanted func(File) bool, names ...string) (added Added, err error) {
	log, err := q.output(revisions, append([]string{
		"--literal-pathspecs", "log", "--stdin", "--format=%H", "--raw", "-z", "--root", "-c", "--full-history",
		"--no-renames", "--no-abbrev", "--ignore-submodules=none", "--",
	}, names...)...)
	if err != nil {
		return added, err
	}
	// Each commit's name is followed by ":OLDMODE MODE OLDOBJECT OBJECT STATUS" and a path for each
	// file, all ended by a NUL. A merge has a colon, an old mode and an old object for each parent.
	var commit string
	seen := map[gitfile.Staged]bool{}
	for fields := strings.Split(log, "\x00"); len(fields) >= 2; fields = fields[1:] {
		header := strings.TrimSpace(fields[0])
		words := strings.Fields(header)
		parents := strings.Count(header, ":")
		switch {
		case header == "":
		case isObjectName(header):
			commit, added.Commits = header, append(added.Commits, header)
		case parents == 0 || len(words) != 2*parents+3:
			return added, fmt.Errorf("git log printed %q", header)
		default:
			fields = fields[1:]
			file := File{Name: fields[0], Version: Version{words[parents], words[2*parents+1]}, Commit: commit, oldObject: words[parents+1]}
			added.Paths = append(added.Paths, file.Name)
			if !seen[file.key()] && file.Mode != "000000" && wanted(file) {
				seen[file.key()], added.Files = true, append(added.Files, file)
			}
		}
	}
	return added, nil
}

func (f File) key() gitfile.Staged {
	return gitfile.Staged{Name: f.Name, Mode: f.Mode, Object: f.Object}
}

// without returns the files whose version is not among the others.
func without(files, others []File) []File {
	return slices.DeleteFunc(files, func(file File) bool {
		return slices.ContainsFunc(others, func(other File) bool { return other.key() == file.key() })
	})
}

// withoutKnown drops the versions that the history of the known tips holds, such as those that a rebase copies.
func (q query) withoutKnown(files []File, known []string) ([]File, error) {
	if len(known) == 0 {
		return files, nil
	}
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	old, err := q.addedBy(known, func(File) bool { return true }, names...)
	return without(files, old.Files), err
}

func (q query) readContents(files []File) error {
	if len(files) == 0 {
		return nil
	}
	var objects []string
	for _, file := range files {
		objects = append(objects, cmp.Or(file.oldObject, strings.Repeat("0", len(file.Object))), file.Object)
	}
	rest, err := q.output(objects, "cat-file", "--batch=%(objectsize)")
	next := func() []byte {
		var header string
		header, rest, _ = strings.Cut(rest, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) { // the object is missing
			return nil
		}
		content := []byte(rest[:size])
		rest = rest[size+1:]
		return content
	}
	for i := range files {
		file := &files[i]
		file.Old, file.Content = next(), next()
		if file.Mode == ModeSubmodule {
			file.Old, file.Content = nil, []byte("Subproject commit "+file.Object+"\n")
		}
		if err == nil && file.Content == nil {
			err = fmt.Errorf("the content of %q is not in the repository", file.Name)
		}
	}
	return err
}
