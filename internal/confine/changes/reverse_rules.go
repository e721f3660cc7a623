package changes

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// These rules leave further paths of a reversal alone, where taking back only part of a change would do damage.

// keepGitStorage removes no object from a repository that stays.
func (r *reverser) keepGitStorage() {
	r.steps = slices.DeleteFunc(r.steps, func(s *step) bool {
		repository := gitFolder(s.Path)
		stays := repository != "" && !r.removes(repository) && s.After.Kind == Absent && isGitStorage(s.Path)
		if stays {
			delete(r.planned, s.Path)
		}
		return stays
	})
}

func (r *reverser) removes(path string) bool {
	return r.planned[path] != nil && r.planned[path].After.Kind == Absent
}

// keepRepositoriesWhole takes back all of a change to a .git folder or none of it.
func (r *reverser) keepRepositoriesWhole() {
	stays := map[string]bool{}
	for _, s := range r.steps {
		repository := gitFolder(s.Path)
		if repository != "" && (s.left || (r.removes(repository) && r.holdsOthers(s)) || r.restoresStaleIndex(s) || r.movesBranchInUse(s)) {
			stays[repository] = true
		}
	}
	for _, s := range r.steps {
		s.left = s.left || stays[gitFolder(s.Path)]
	}
}

// restoresStaleIndex reports whether a step would put back an index that belongs to another commit than
// the one that will be checked out. The user's next commit would then revert the commits in between.
func (r *reverser) restoresStaleIndex(s *step) bool {
	return s.After.Head != "" && s.After.Head != headOf(filepath.Dir(s.Path), r.readAfterwards)
}

// movesBranchInUse reports whether a step would move or delete a branch that the user has checked out since, in any work tree.
func (r *reverser) movesBranchInUse(s *step) bool {
	common, _, isBranch := strings.Cut(s.Path, filepath.FromSlash("/refs/heads/"))
	if filepath.Base(s.Path) == "packed-refs" { // after `git gc`, a branch has no file of its own
		common, isBranch = filepath.Dir(s.Path), true
	}
	if !isBranch || s.inPlace() { // no effect: only a step that changes a branch can change what is checked out
		return false
	}
	gitDirs := append(realpath.Disk{}.List(filepath.Join(common, "worktrees")), common)
	return slices.ContainsFunc(gitDirs, func(gitDir string) bool {
		head := filepath.Join(gitDir, "HEAD")
		info, _ := r.disk.stat(head)
		return r.planned[head] == nil && r.isNewer(info) && headOf(gitDir, readGitFile) != headOf(gitDir, r.readAfterwards)
	})
}

// readAfterwards reads one of git's files as the plan would leave it.
func (r *reverser) readAfterwards(path string) []byte {
	s := r.planned[path]
	if s == nil || s.left || s.inPlace() {
		return readGitFile(path)
	}
	if s.After.Kind != File {
		return nil
	}
	content, err := s.Content()
	if err != nil {
		return nil
	}
	defer content.Close()
	data, _ := io.ReadAll(io.LimitReader(content, maxGitFileBytes)) // part of a file names no commit
	return data
}

// keepCheckoutsWhole takes back a repository and its work tree together or not at all, if git itself has changed the work tree.
func (r *reverser) keepCheckoutsWhole() {
	for _, landed := range r.Changes {
		if !r.showsCheckout(landed) {
			continue
		}
		repository, tree := gitFolder(landed.Path), workTreeOf(filepath.Dir(landed.Path))
		blocks := func(s *step) bool {
			inTree := pathname.Within(s.Path, tree) && s.Ignored == 0
			return s.left && !s.Idle() && (inTree || gitFolder(s.Path) == repository)
		}
		if !slices.ContainsFunc(r.steps, blocks) {
			continue
		}
		for _, s := range r.steps {
			s.left = s.left || pathname.Within(s.Path, tree) || gitFolder(s.Path) == repository
		}
	}
}

// showsCheckout reports whether a change is the trace of a branch switch, which changes HEAD,
// or of a merge, pull, rebase, reset or stash, which writes ORIG_HEAD and moves a branch or the stash.
func (r *reverser) showsCheckout(landed Change) bool {
	if isGitFile(landed.Path, "HEAD") {
		return landed.Before.Kind == File && !landed.Idle()
	}
	movesBranch := func(c Change) bool {
		path := filepath.ToSlash(c.Path)
		isRef := strings.Contains(path, "/refs/heads/") || strings.HasSuffix(path, "/refs/stash")
		return gitFolder(c.Path) == gitFolder(landed.Path) && isRef && c.Writes()
	}
	return isGitFile(landed.Path, "ORIG_HEAD") && slices.ContainsFunc(r.Changes, movesBranch)
}

// keepNewWorkTreesWhole leaves a folder that was made along with its repository, as by `git clone`, if the repository stays.
func (r *reverser) keepNewWorkTreesWhole() {
	trees := map[string]bool{}
	for _, s := range r.steps {
		if top := r.planned[filepath.Dir(s.Path)]; s.left && s.Path == gitFolder(s.Path) && top != nil && top.landed.Before.Kind == Absent {
			trees[top.Path] = true
		}
	}
	for _, s := range r.steps {
		for folder := range pathname.Parents(s.Path) {
			s.left = s.left || trees[folder]
		}
	}
}

// keepDatabasesWhole takes back a SQLite database together with its logs or not at all, and not once it has a new log.
func (r *reverser) keepDatabasesWhole() {
	for _, s := range r.steps {
		if s.Before.Kind != File && s.After.Kind != File {
			continue
		}
		for _, suffix := range databaseLogs {
			if log := r.planned[s.Path+suffix]; log != nil {
				s.left = s.left || (log.left && !log.Idle())
				log.left = log.left || (s.left && !s.Idle())
			} else if s.Discards() {
				info, _ := r.disk.stat(s.Path + suffix)
				s.left = s.left || (r.isNewer(info) && info.Size() > 0)
			}
		}
	}
}

// keepRenamesWhole takes back both halves of a rename or neither. If a removed file cannot be restored at all,
// no new file is removed either: one of them may hold that content in another form, such as an archive.
func (r *reverser) keepRenamesWhole() {
	unrestored, unremoved, anyLost := map[string]bool{}, map[string]bool{}, false // by hash
	outsideGit := slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return gitFolder(s.Path) != "" || s.landed.inPlace() })
	for _, s := range outsideGit {
		if s.left {
			unrestored[s.landed.Before.Hash] = s.landed.Before.Size > 0
			unremoved[s.landed.After.Hash] = s.landed.After.Size > 0
			anyLost = anyLost || (s.lost && s.landed.After.Kind != File)
		}
	}
	delete(unrestored, "") // of a file that could not be read
	for _, s := range outsideGit {
		isNewName := unrestored[s.landed.After.Hash] || (anyLost && s.Discards() && s.After.Kind != File)
		isOldName := unremoved[s.landed.Before.Hash] && s.landed.After.Kind == Absent
		s.left = s.left || isNewName || isOldName
	}
}

// keepFoldersInUse gives up the removal of a folder that holds anything which stays, and what has no folder to go into.
func (r *reverser) keepFoldersInUse() {
	for _, s := range slices.Backward(r.steps) {
		switch {
		case s.left || !r.holdsOthers(s):
		case s.After.Kind == Absent:
			s.After = s.Before
		default:
			s.left = true
		}
	}
	for _, s := range r.steps {
		s.left = s.left || r.lacksFolder(s)
	}
}

// holdsOthers reports whether a step would remove a folder in which something is to stay.
func (r *reverser) holdsOthers(s *step) bool {
	if s.Before.Kind != Folder || s.After.Kind == Folder {
		return false
	}
	names, err := r.disk.names(s.Path)
	return err != nil || slices.ContainsFunc(names, func(name string) bool { return r.kindAfter(filepath.Join(s.Path, name)) != Absent })
}

func (r *reverser) lacksFolder(s *step) bool {
	if s.After.Kind == Absent {
		return false
	}
	folder := filepath.Dir(s.Path)
	if r.planned[folder] != nil {
		return r.kindAfter(folder) != Folder
	}
	_, err := r.disk.open(folder)
	return err != nil
}

// kindAfter returns what will stand at a path that is in the plan. Any other path counts as a file that stays.
func (r *reverser) kindAfter(path string) Kind {
	switch s := r.planned[path]; {
	case s == nil:
		return File
	case s.left:
		return s.Before.Kind
	default:
		return s.After.Kind
	}
}
