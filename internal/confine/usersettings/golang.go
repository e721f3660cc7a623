package usersettings

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// goVariables are the settings of Go that pass. Its other environment variables name folders or hold logins.
const goVariables = `GOPRIVATE GOPROXY GONOPROXY GOSUMDB GONOSUMDB GOINSECURE GOVCS GOTOOLCHAIN GOEXPERIMENT GODEBUG GOFIPS140
	GOOS GOARCH GO386 GOAMD64 GOARM GOARM64 GO111MODULE CGO_ENABLED CGO_CFLAGS CGO_CPPFLAGS CGO_CXXFLAGS CGO_LDFLAGS CC CXX`

// golang passes what the environment and `go env -w` have set, and shares the module cache and the build cache.
func (r *reader) golang() {
	f := newFilter(rules{
		name: "Go", programs: "go",
		text: normalize(goVariables) + " -mod -tags -vet -timeout -buildvcs -buildmode -gcflags -asmflags -covermode -shuffle -pgo",
	})
	config, _ := os.UserConfigDir()
	saved := map[string]string{}
	for line := range strings.Lines(r.readFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		saved[name] = value
	}
	setting := func(name string) string { return cmp.Or(os.Getenv(name), saved[name]) }
	for name := range strings.FieldsSeq(goVariables) {
		if value, ok := f.admit(name, setting(name)); ok && value != "" {
			r.Env = append(r.Env, name+"="+value)
		}
	}
	// Without -modcacherw, rm -r could not remove what a command downloaded.
	r.Env = append(r.Env, "GOFLAGS="+strings.Join(append(goFlags(f, setting("GOFLAGS")), "-modcacherw"), " "))
	r.noteDropped(f)

	goPath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(r.home, "go")), string(filepath.ListSeparator))
	r.share(Shared{Layer: "go", Path: cmp.Or(setting("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")), Variable: "GOMODCACHE"})
	if !r.Hosted { // the build cache holds the compiled code of all the user's projects
		r.share(Shared{Layer: "go-build", Path: cmp.Or(setting("GOCACHE"), r.inCache("go-build")), Variable: "GOCACHE"})
	}
}

// goFlags returns the flags that pass. Those of -ldflags do not, since -X is how a secret is built into a program.
func goFlags(f *filter, flags string) []string {
	if strings.ContainsAny(flags, `"'`) { // a quoted flag has spaces in it
		flags = quotedText().ReplaceAllString(flags, "")
		f.dropped["quoted flags in GOFLAGS"] = true
	}
	return slices.DeleteFunc(strings.Fields(flags), func(flag string) bool {
		name, value, hasValue := strings.Cut(flag, "=")
		clean, ok := f.admit("-"+strings.TrimLeft(name, "-"), cmp.Or(value, "true"))
		return !ok || hasValue && clean != value
	})
}
