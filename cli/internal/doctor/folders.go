package doctor

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/text/pathname"
)

func (e *exam) folders(context.Context) {
	for _, grant := range e.FolderKeys() {
		e.breadth(grant.Key, grant.Dirs)
	}
}

func (e *exam) breadth(key string, names []string) {
	const fix = "Name the folders inside it that the work needs."
	project := e.path(".")
	for _, name := range names {
		switch folder := e.path(name); {
		case e.UserHome != "" && pathname.Within(e.path(e.UserHome), folder):
			e.report(Problem, e.at(key, name), fix, "%s grants %q, which includes your whole home folder.", key, name)
		case folder != project && pathname.Within(project, folder):
			e.report(Problem, e.at(key, name), fix, "%s grants %q, which includes the project and everything next to it.", key, name)
		case folder == project && !e.worksOnCode():
			e.report(Problem, e.at(key, name), fix, "%s grants the whole project, and whatever is put there later.", key)
		}
	}
}

// worksOnCode reports whether the project is one whole, as a program's source is.
func (e *exam) worksOnCode() bool {
	manifests := []string{"go.mod", "package.json", "Cargo.toml", "pyproject.toml", "pom.xml", "build.gradle", "Gemfile", "Makefile", "CMakeLists.txt"}
	return e.anyone(hasShell) || slices.ContainsFunc(manifests, func(name string) bool { return exists(filepath.Join(e.Project, name)) })
}
