package extension

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	scpAddress = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\w[\w.-]*@)?\w[\w.-]+:[\w~./][^:]*$`) })
	refPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_][\pL\pN_./@+-]{0,254}$`) })
)

// Source is where a plugin comes from: a folder, or a git repository at a ref.
type Source struct {
	Folder string `json:"folder,omitempty"` // absolute, or from the project
	Git    string `json:"git,omitempty"`
	Ref    string `json:"ref,omitempty"`  // "" is the default branch
	Path   string `json:"path,omitempty"` // the plugin's folder within the source
}

// ParseSource reads a folder or a git URL as a user types it. The ref may follow a #.
// A folder with a ref is taken as a git repository.
func ParseSource(text, ref, within string) (Source, error) {
	_, missing := os.Stat(text)
	if before, after, found := strings.Cut(text, "#"); found && missing != nil {
		if ref != "" && ref != after {
			return Source{}, fmt.Errorf("there are two refs, %q and %q: give one", after, ref)
		}
		text, ref = before, after
		_, missing = os.Stat(text)
	}
	source := Source{Ref: ref}
	if within = path.Clean(filepath.ToSlash(within)); within != "." {
		source.Path = within
	}
	local, err := filepath.Abs(text)
	switch {
	case missing != nil && strings.Contains(text, ":") && !filepath.IsAbs(text):
		source.Git = text
	case missing != nil:
		return Source{}, fmt.Errorf("%q is neither a folder nor a git URL, such as https://example.com/plugin.git#v1.0.0", text)
	case ref != "" || strings.HasSuffix(local, ".git"):
		source.Git = local
	default:
		source.Folder = local
	}
	return source, errors.Join(err, source.check())
}

func (s Source) check() error {
	switch {
	case (s.Folder == "") == (s.Git == ""):
		return errors.New("a source is either a folder or a git URL")
	case s.Path != "" && !filepath.IsLocal(s.Path):
		return fmt.Errorf("the path %q leads outside the source", s.Path)
	case s.Ref != "" && s.Git == "":
		return errors.New("only a git source has a ref")
	case s.Ref != "" && (!refPattern().MatchString(s.Ref) || strings.Contains(s.Ref, "..")):
		return fmt.Errorf("%q is not a branch, a tag or a commit", s.Ref)
	case s.Git != "":
		return checkGitURL(s.Git)
	}
	return nil
}

func gitProtocols() []string { return []string{"https", "ssh", "file", "http", "git"} }

func checkGitURL(text string) error {
	if !strings.ContainsFunc(text, unicode.IsControl) && (filepath.IsAbs(text) || !strings.Contains(text, "://") && scpAddress().MatchString(text)) {
		return nil
	}
	address, err := url.Parse(text)
	if err != nil || !slices.Contains(gitProtocols(), address.Scheme) || address.Opaque != "" ||
		strings.HasPrefix(address.Host, "-") || strings.HasPrefix(address.User.Username(), "-") {
		return errors.New("the source is not a git URL that Corral fetches: use https://, ssh://, file:// or user@host:path")
	}
	if _, hasPassword := address.User.Password(); hasPassword || address.User != nil && address.Scheme != "ssh" {
		return errors.New("the URL holds credentials, which the lock would keep: leave them to git's credential helper")
	}
	return nil
}

func (s Source) String() string {
	text := s.Folder + s.Git
	if s.Ref != "" {
		text += "#" + s.Ref
	}
	if s.Path != "" {
		text += ", folder " + s.Path
	}
	return text
}

// name is what a plugin without a manifest is called.
func (s Source) name() string {
	return strings.TrimSuffix(path.Base(path.Join(filepath.ToSlash(s.Folder+s.Git), s.Path)), ".git")
}

// portable returns an absolute path as a lock should hold it: in a project's, from the project if it is inside.
func (s Store) portable(scope Scope, path string) string {
	if name, inside := s.Project.Name(path); inside && scope == ForProject {
		return "./" + name
	}
	return path
}

func (s Store) portableReach(scope Scope, reach Reach) Reach {
	return reach.mapDirs(func(dir string) string { return s.portable(scope, dir) })
}

// SameRepository reports whether two sources differ in nothing but their ref.
func (s Source) SameRepository(other Source) bool {
	other.Ref = s.Ref
	return s == other
}
