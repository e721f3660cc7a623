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

// NewFiles returns the wanted files that a command's changes would add to the history of a repository's branches,
// tags, stashes and detached HEADs, or to its indexes. A version that one of these already holds under the same name is not new.
// Future is the disk after the changes, and newObjects is the folder where the command's objects wait, or "".
//
// While no wanted file is new, git is started once if a ref gains a commit, and otherwise not at all.
func (g Git) NewFiles(ctx context.Context, tree gitcontrol.WorkTree, future realpath.Disk, newObjects string, wanted func(File) bool) (files []File, err error) {
	err = g.ask(ctx, tree, func(q query) error {
		q.objects = slices.DeleteFunc([]string{newObjects, pathname.Child(tree.Common, "objects")}, func(dir string) bool {
			return dir == "" || realpath.Disk{}.Kind(dir) == realpath.Absent
		})
		q.future = future
		before, errBefore := q.readRefs(realpath.Disk{})
		after, errAfter := q.readRefs(future)
		added, errRefs := after.addedSince(before)
		staged, wasStaged, errIndex := q.compareIndexes(wanted)
		if err = cmp.Or(errBefore, errAfter, errRefs, errIndex); err != nil || len(added)+len(staged) == 0 {
			return err
		}
		if q, err = q.inScratchRepository(""); err != nil {
			return err
		}
		known := slices.Collect(maps.Keys(before.tips))
		if len(added) > 0 {
			files, err = q.filesIn(slices.Concat(added, excluding(known)), func(file File) bool { return !wasStaged(file) && wanted(file) })
		}
		if files = append(files, without(staged, files)...); err != nil || len(files) == 0 {
			return err
		}
		if len(files) > maxNewFiles {
			return fmt.Errorf("they hold more than %d versions of such files", maxNewFiles)
		}
		if files, err = q.withoutKnown(files, known); err != nil {
			return err
		}
		return q.readContents(files)
	})
	return files, err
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

// filesIn returns each wanted version that some commit adds, once, the newest first. With -c, a merge adds what none of its parents has.
func (q query) filesIn(revisions []string, wanted func(File) bool, names ...string) (files []File, err error) {
	log, err := q.output(revisions, append([]string{
		"--literal-pathspecs", "log", "--stdin", "--format=%H", "--raw", "-z", "--root", "-c", "--full-history",
		"--no-renames", "--no-abbrev", "--ignore-submodules=none", "--",
	}, names...)...)
	if err != nil {
		return nil, err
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
		case objectName.MatchString(header):
			commit = header
		case parents == 0 || len(words) != 2*parents+3:
			return nil, fmt.Errorf("git log printed %q", header)
		default:
			fields = fields[1:]
			file := File{Name: fields[0], Version: Version{words[parents], words[2*parents+1]}, Commit: commit, oldObject: words[parents+1]}
			if !seen[file.key()] && file.Mode != "000000" && wanted(file) {
				seen[file.key()], files = true, append(files, file)
			}
		}
	}
	return files, nil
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
	old, err := q.filesIn(known, func(File) bool { return true }, names...)
	return without(files, old), err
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
