// Package language recognises a project's programming languages, and knows where each gets its packages.
package language

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

const (
	goProxy = "proxy.golang.org"
	goSums  = "sum.golang.org"
)

// Language is recognised by its manifests, and gets its packages from its hosts.
type Language struct {
	Name             string
	manifests, hosts []string
}

// all leaves out hosts that serve anyone's storage or repositories, since their owners can read the requests that reach them.
func all() []Language {
	return []Language{
		{"Go", []string{"go.mod", "go.work"}, []string{goProxy, goSums}},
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

// Of returns the languages of a project.
func Of(project fs.FS) []Language {
	return slices.DeleteFunc(all(), func(l Language) bool { return len(find(project, l.manifests...)) == 0 })
}

// find returns the files that match any of the patterns. Only in a repository does it look in
// subfolders, or else a folder of several projects would pass for one.
func find(project fs.FS, patterns ...string) (files []string) {
	folders := []string{"."}
	if _, err := fs.Stat(project, ".git"); err == nil {
		folders = append(folders, "*")
	}
	for _, folder := range folders {
		for _, pattern := range patterns {
			found, _ := fs.Glob(project, path.Join(folder, pattern)) // the patterns are valid
			files = append(files, found...)
		}
	}
	return files
}

// PackageHosts returns the hosts of well-known package registries.
func PackageHosts() []string {
	hosts := []string{"crates.io", "upload.pypi.org", "repo1.maven.org", "plugins.gradle.org", "www.nuget.org", "packagist.org"}
	for _, l := range all() {
		hosts = append(hosts, l.hosts...)
	}
	return hosts
}

// PackageURLs returns the URLs that a project's commands must read in order to install its packages.
func (l Language) PackageURLs(project fs.FS) (urls []string) {
	for _, host := range l.hosts {
		switch host {
		// Go's two services fetch from whichever domain a module's path names. An attacker's
		// domain would receive the rest of the path, so only known domains are listed.
		case goProxy:
			urls = append(urls, "https://"+goProxy+"/sumdb/"+goSums+"/supported")
			for _, domain := range goDomains(project) {
				urls = append(urls, "https://"+goProxy+"/"+domain)
			}
		case goSums:
			urls = append(urls, "https://"+goSums+"/latest", "https://"+goSums+"/tile")
			for _, domain := range goDomains(project) {
				urls = append(urls, "https://"+goSums+"/lookup/"+domain)
			}
		default:
			urls = append(urls, "https://"+host)
		}
	}
	return urls
}

// goDomains returns the domains of the large forges and of the Go project, and those in the project's go.sum files.
func goDomains(project fs.FS) []string {
	domains := []string{"bitbucket.org", "github.com", "gitlab.com", "golang.org"}
	for _, name := range find(project, "go.sum", "go.work.sum") {
		if info, err := fs.Stat(project, name); err != nil || !info.Mode().IsRegular() {
			continue
		}
		sums, _ := fs.ReadFile(project, name) // a request for a domain that is missed only asks
		for line := range strings.Lines(strings.TrimPrefix(string(sums), "\ufeff")) {
			if fields := strings.Fields(line); len(fields) == 3 && module.CheckPath(fields[0]) == nil {
				domain, _, _ := strings.Cut(fields[0], "/")
				domains = append(domains, domain)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(domains)))
}
