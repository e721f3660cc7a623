package cli

import (
	"context"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/corral/corral"
)

var (
	//go:embed starter/coder.yaml
	coderAgent string
	//go:embed starter/coder.test.yaml
	coderTable string
)

// language is known by its manifests, and gets its packages from its hosts.
type language struct {
	name             string
	manifests, hosts []string
}

// languages leaves out hosts that serve anyone's storage or repositories, since those would take anyone's uploads.
func languages() []language {
	return []language{
		{"Go", []string{"go.mod", "go.work"}, []string{"proxy.golang.org", "sum.golang.org"}},
		{"Node", []string{"package.json"}, []string{"registry.npmjs.org"}},
		{"Yarn", []string{"yarn.lock"}, []string{"registry.yarnpkg.com"}},
		{"Python", []string{"pyproject.toml", "requirements*.txt", "setup.py", "Pipfile"}, []string{"pypi.org", "files.pythonhosted.org"}},
		{"Rust", []string{"Cargo.toml"}, []string{"index.crates.io", "static.crates.io"}},
		{"Java", []string{"pom.xml", "build.gradle", "build.gradle.kts"}, []string{"repo.maven.apache.org"}},
		{"Ruby", []string{"Gemfile"}, []string{"rubygems.org", "index.rubygems.org"}},
		{"PHP", []string{"composer.json"}, []string{"repo.packagist.org"}},
		{".NET", []string{"*.sln", "*.csproj"}, []string{"api.nuget.org"}},
		{"C or C++", []string{"CMakeLists.txt", "meson.build", "configure.ac"}, nil},
		{"Make", []string{"Makefile"}, nil},
	}
}

// languagesOf finds those of a project. Only in a repository does it look in subfolders,
// or else a folder of several projects would pass for one.
func languagesOf(project string) []language {
	if isUserHome(project) {
		return nil
	}
	files, folders := os.DirFS(project), []string{"."}
	if _, err := fs.Stat(files, ".git"); err == nil {
		folders = append(folders, "*")
	}
	return slices.DeleteFunc(languages(), func(l language) bool {
		for _, folder := range folders {
			for _, manifest := range l.manifests {
				if found, _ := fs.Glob(files, path.Join(folder, manifest)); len(found) > 0 {
					return false
				}
			}
		}
		return true
	})
}

// startCoder asks one question, that of trust, which covers the shell, the hosts and any tracked .env file.
func (a *app) startCoder(ctx context.Context, place newAgent, found []language, yes bool) error {
	if isUserHome(place.project) {
		return usagef("a coding agent gets its whole folder, and this is your home; run this in a repository")
	}
	if err := a.writeStarter(place, starter{agent: coderAgent, table: coderTable, blanks: []string{"{hosts}", hostLines(found)}}, nameFor(place.project)); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, "The agent works in this folder, and runs commands in a sandbox.")
	if !yes {
		options := a.options()
		options.Vouch = a.config.Options.Vouch
		review, err := corral.ReviewTrust(place.file, options)
		if err != nil {
			return err
		}
		if err := a.askTrust(ctx, review); err != nil {
			return err
		}
	}
	fmt.Fprintf(a.stdout, "Set ANTHROPIC_API_KEY, and try:\n  %s\n", a.commandLine(`chat "run the tests"`))
	return nil
}

func hostLines(found []language) string {
	var lines strings.Builder
	for _, l := range found {
		for _, host := range l.hosts {
			fmt.Fprintf(&lines, "\n    - %s # %s", host, l.name)
		}
	}
	if lines.Len() == 0 {
		return " []"
	}
	return lines.String()
}
