package usersettings

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// agentIdentity lets a command commit for a user who has told git no name.
const agentIdentity = "[user]\n\tname = Corral agent\n\temail = agent@corral.invalid\n"

// gitKeys are the settings that change what git stores or checks out. Those for display and for logins do not pass.
const gitKeys = `user.name user.email author.* committer.* init.defaultbranch
	core.autocrlf core.eol core.safecrlf core.whitespace core.commentchar core.quotepath apply.whitespace commit.cleanup
	pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune submodule.recurse branch.autosetup*
	merge.ff merge.conflictstyle merge.renormalize merge.*.name rebase.autostash rebase.autosquash rebase.updaterefs rerere.*
	diff.algorithm diff.renames filter.*.required lfs.url lfs.fetchinclude lfs.fetchexclude hook.*.event hook.*.enabled`

// signingKeys pass although no signing key does. A commit that the user would have signed then fails, and is not made unsigned in silence.
const (
	signingKeys = `commit.gpgsign tag.gpgsign tag.forcesignannotated`
	signingFile = ".config/git/signing"
)

// gitCommandKeys hold a command line that git runs on the content of files, or as a hook.
const gitCommandKeys = `filter.*.clean filter.*.smudge filter.*.process merge.*.driver hook.*.command`

// gitPathKeys name a file or folder that commands then get to read.
const gitPathKeys = `core.excludesfile core.attributesfile core.hookspath`

// gitSetting is one of the user's settings.
type gitSetting struct {
	gitfile.Setting
	// fromProject says that the setting is in an included file of the project, which a stranger may have written.
	// Such a setting must not make any other file readable.
	fromProject bool
}

func (r *reader) git() {
	ignore, attributes, hooks := r.inConfig("git/ignore"), r.inConfig("git/attributes"), ""
	var passed []gitfile.Setting
	for _, setting := range r.askGit() {
		var ok bool
		switch key := setting.Key(); {
		case setting.fromProject && matches(gitPathKeys, key) && r.leadsOutside(setting.Value):
			r.note("git", "The user's git setting "+key+" comes from a file in the project and names a path outside it, so it does not apply here.")
		case key == "core.excludesfile":
			ignore = r.gitPath(setting)
		case key == "core.attributesfile":
			attributes = r.gitPath(setting)
		case key == "core.hookspath":
			hooks = r.expandHome(setting.Value)
		case key == "url.*.insteadof" && strings.HasPrefix(setting.Subsection, "http"): // ssh cannot pass the proxy
			setting.Subsection, ok = withoutSecrets(setting.Subsection)
			clean, _ := withoutSecrets(setting.Value)
			ok = ok && clean == setting.Value
		case matches(gitCommandKeys, key):
			setting.Value, ok = r.gitCommand(setting), true
		case matches(gitKeys, key), matches(signingKeys, key):
			setting.Value, ok = withoutSecrets(setting.Value)
		}
		if ok {
			passed = append(passed, setting.Setting)
		}
	}
	if hooks != "" {
		r.shareHooks(hooks)
		passed = append(passed, gitfile.Setting{Section: "core", Name: "hookspath", Value: hooks})
	}
	r.Files[".gitconfig"] = agentIdentity
	for _, setting := range requireFilters(passed) {
		if matches(signingKeys, setting.Key()) {
			r.Files[signingFile] += setting.String()
		} else {
			r.Files[".gitconfig"] += setting.String()
		}
	}
	r.includeSigning()
	r.Files[".config/git/ignore"], r.Files[".config/git/attributes"] = r.readFile(ignore), r.readFile(attributes)
}

// leadsOutside reports whether a path leads to something that the agent may not read already.
func (r *reader) leadsOutside(path string) bool {
	return r.Scope.Right(realpath.Follow(pathname.Absolute(path, r.Scope.Project(), r.home))) == scope.NoRight
}

// gitPath returns the file that a setting names. A relative path in a project's file never leaves the project.
func (r *reader) gitPath(setting gitSetting) string {
	if setting.fromProject {
		return pathname.Absolute(setting.Value, r.Scope.Project(), r.home)
	}
	return pathname.Absolute(setting.Value, r.home, r.home)
}

// includeSigning applies the signing settings to the user's repositories, and not to those that a project's tests make in /tmp.
func (r *reader) includeSigning() {
	if r.Files[signingFile] == "" {
		return
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	// The git directory of a linked work tree or a submodule may lie outside the writable folders.
	patterns := []string{"**/worktrees/", "**/modules/", literal.Replace(realpath.Follow(r.gitDir()))}
	for _, dir := range r.Scope.Writable() {
		patterns = append(patterns, literal.Replace(filepath.ToSlash(dir))+"/")
	}
	for _, pattern := range patterns {
		r.Files[".gitconfig"] += gitfile.Setting{Section: "includeIf", Subsection: "gitdir:" + pattern, Name: "path", Value: signingFile}.String()
	}
}

// askGit returns the user's and the machine's settings, as they hold for the project's repository.
func (r *reader) askGit() (settings []gitSetting) {
	list := []string{"config", "--list", "--show-scope", "--show-origin", "--null"}
	output, err := r.ask("git", append([]string{"--git-dir=" + r.gitDir()}, list...)...)
	if err != nil { // the repository's own config may be broken
		output, err = r.ask("git", list...)
	}
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		r.note("git", "Git could not list the user's settings, so commands lack their identity, filters and hooks. Ask the user before you commit.")
	}
	for fields := strings.Split(output, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if fields[0] != "global" && fields[0] != "system" { // a repository's own settings could name any file
			continue
		}
		key, value, hasValue := strings.Cut(fields[2], "\n")
		if !hasValue {
			value = "true"
		}
		section, rest, _ := strings.Cut(key, ".")
		dot := strings.LastIndex(rest, ".")
		settings = append(settings, gitSetting{
			Setting:     gitfile.Setting{Section: section, Subsection: rest[:max(dot, 0)], Name: rest[dot+1:], Value: value},
			fromProject: !r.finder.IsSafe(strings.TrimPrefix(fields[1], "file:")),
		})
	}
	return settings
}

// gitDir returns the .git of the repository that the agent works in, which decides the user's conditional includes.
func (r *reader) gitDir() string {
	for _, dir := range slices.AppendSeq(r.Scope.Writable(), pathname.Upwards(r.Scope.Project())) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return filepath.Join(dir, ".git")
		}
	}
	return os.DevNull
}

// gitCommand shares the programs of a setting's command line, and returns that line. One that seems to hold a secret is replaced by a failure.
func (r *reader) gitCommand(setting gitSetting) string {
	if clean, ok := withoutSecrets(setting.Value); !ok || clean != setting.Value {
		return `echo "[sandbox] This command of the user's git settings seems to hold a secret, so it cannot run here. Leave this step to the user." >&2; false`
	}
	var scripts []string
	if !setting.fromProject {
		scripts, _ = setting.Scripts()
	}
	if name, _, _ := strings.Cut(setting.Value, " "); name != "" && filepath.Base(name) == name {
		scripts = append(scripts, r.find(name))
	}
	for _, script := range scripts {
		if script = r.expandHome(script); filepath.IsAbs(script) && !pathname.Within(realpath.Follow(script), "/usr") {
			r.shareProgram(script) // if it cannot be shared, git fails and names it
		}
	}
	return setting.Value
}

// requireFilters makes git stop when a filter fails. By default git would store the file unfiltered,
// and a filter that works for the user may fail in the sandbox.
func requireFilters(settings []gitfile.Setting) []gitfile.Setting {
	var before, after []gitfile.Setting
	for _, s := range settings {
		required := gitfile.Setting{Section: "filter", Subsection: s.Subsection, Name: "required", Value: "true"}
		if s.Section != "filter" || s.Name == "required" || s.Value == "" || slices.Contains(after, required) {
			continue
		}
		after = append(after, required)
		for _, direction := range []string{"clean", "smudge"} { // a required filter needs both
			before = append(before, gitfile.Setting{Section: "filter", Subsection: s.Subsection, Name: direction, Value: "cat"})
		}
	}
	return slices.Concat(before, settings, after)
}

// shareHooks lets commands run the user's global hooks. Git skips a hook that it cannot see, so the model is told of those.
func (r *reader) shareHooks(dir string) {
	entries, _ := os.ReadDir(dir)
	if !filepath.IsAbs(dir) || len(entries) == 0 || r.Unconfined {
		return
	}
	missing := ""
	switch {
	case r.Scope.Right(realpath.Follow(dir)) != scope.NoRight:
	case r.mayShare(dir):
		r.Hooks = append(r.Hooks, dir)
	default:
		missing = dir
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); missing == "" && entry.Type()&fs.ModeSymlink != 0 && !r.shareProgram(realpath.Follow(path)) {
			missing = path
		}
	}
	if missing != "" {
		r.note("git", "The user's global git hooks in "+missing+" are denied to commands, so git skips them here. Tell the user of any commit or push that you make.")
	}
}
