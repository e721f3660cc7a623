package usersettings

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

var (
	npmVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{([^}?:-]*)[^}]*\}`) })
	quotedText  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|'[^']*'`) })
	wordStart   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([a-z])([A-Z])`) })
)

// nodeOptions silences the warning that Node 22 prints at every start when it is told to use the sandbox's proxy.
// Node 18 would refuse to start with the option, so the version is asked for first.
func (r *reader) nodeOptions() string {
	if node := r.find("node"); node != "" && r.Layers {
		if version, _ := r.ask(node, "--version"); matches("v22.* v23.* v24.[0-9].*", version) {
			return "--disable-warning=UNDICI-EHPA"
		}
	}
	return ""
}

func (r *reader) corepack() {
	r.share(Shared{Layer: "corepack", Path: cmp.Or(os.Getenv("COREPACK_HOME"), r.inCache("node/corepack")), Variable: "COREPACK_HOME"})
}

// npm passes the settings of npm and pnpm, which read the same files.
func (r *reader) npm() {
	f := newFilter(rules{
		name: "npm and pnpm", programs: "npm npx pnpm pnpx yarn",
		text: `registry @*-registry registries-* scope tag before min-release-age* minimum-release-age* trust-policy* save-prefix omit include
			install-strategy replace-registry-host audit-level loglevel init-license init-version init-author-name init-type allow-git allow-remote
			node-linker resolution-mode *hoist-pattern *-built-dependencies verify-deps-before-run virtual-store-dir *-mirror disturl`,
		replaced: `cache cache-dir state-dir store-dir prefix *-prefix global-dir global-bin-dir userconfig globalconfig *proxy cafile
			update-notifier package-import-method user-agent npm-version node-gyp init-module editor browser viewer`,
	})
	user := r.readFile(cmp.Or(npmEnvironment("userconfig"), filepath.Join(r.home, ".npmrc")))
	global, pnpmrc := r.globalNpmrc(user), r.readFile(r.inConfig("pnpm/rc"))
	f.fromProject = r.fromProject
	r.Files[".npmrc"] = filterNpmrc(f, global) + filterNpmrc(f, user)
	pnpmrc, pnpmYAML := filterNpmrc(f, pnpmrc), r.pnpmYAML(f)
	r.passEnvironment(f, "NPM_CONFIG_")
	r.passEnvironment(f, "PNPM_CONFIG_")
	r.noteDropped(f)
	r.trust(f.values["cafile"])
	r.share(Shared{Layer: "npm", Path: filepath.Join(cmp.Or(f.values["cache"], "~/.npm"), "_cacache"), Link: ".npm/_cacache"})

	if store := r.pnpmStore(f.values["store-dir"]); store != "" {
		pnpmrc += "store-dir=" + store + "\n"
		pnpmYAML["storeDir"] = store
	}
	r.Files[".config/pnpm/rc"] = pnpmrc
	if len(pnpmYAML) > 0 {
		encoded, _ := json.Marshal(pnpmYAML) // JSON is YAML, and filterTree leaves only what it can hold
		r.Files[".config/pnpm/config.yaml"] = string(encoded)
	}
}

func npmEnvironment(key string) string {
	return cmp.Or(os.Getenv("npm_config_"+key), os.Getenv("NPM_CONFIG_"+strings.ToUpper(key)))
}

// globalNpmrc returns the text of the file that `npm config --global` writes, given that of the user's own.
func (r *reader) globalNpmrc(user string) string {
	own := newFilter(rules{})
	if npm := r.find("npm"); npm != "" { // a distribution may move the file, in the npmrc that it ships with npm
		filterNpmrc(own, r.readFile(filepath.Join(realpath.Follow(npm), "..", "..", "npmrc")))
	}
	if !r.fromProject {
		filterNpmrc(own, user)
	}
	prefix := cmp.Or(npmEnvironment("prefix"), own.values["prefix"])
	if node := r.find("node"); prefix == "" && node != "" {
		prefix = filepath.Join(realpath.Follow(node), "..", "..")
	}
	return r.readFile(r.expandHome(cmp.Or(npmEnvironment("globalconfig"), own.values["globalconfig"], filepath.Join(prefix, "etc", "npmrc"))))
}

// filterNpmrc returns the lines of an npmrc that pass.
func filterNpmrc(f *filter, text string) string {
	var kept strings.Builder
	for line := range strings.Lines(text) {
		key, value, hasValue := strings.Cut(line, "=")
		key, value = strings.Trim(key, " \t\r\n\"'"), strings.TrimSpace(value)
		if strings.HasPrefix(key, "[") { // npm takes no setting from a section
			break
		}
		if key == "" || strings.ContainsAny(key[:1], "#;/") { // a key that starts with // is a registry's login
			continue
		}
		quote := ""
		if value != "" && quotedText().FindString(value) == value {
			quote, value = value[:1], value[1:len(value)-1]
		} else if comment := strings.IndexAny(value, "#;"); comment >= 0 {
			value = strings.TrimSpace(value[:comment])
		}
		if !hasValue && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz-") == "" { // any other such line may be part of a token
			value = "true"
		} else if !hasValue {
			continue
		}
		if value, ok := f.admit(strings.TrimSuffix(key, "[]"), f.expandVariables(value, npmVariable())); ok {
			kept.WriteString(key + "=" + quote + value + quote + "\n")
		}
	}
	return kept.String()
}

// pnpmYAML returns what passes of the file in which pnpm 11 keeps the user's settings.
func (r *reader) pnpmYAML(f *filter) map[string]any {
	file, settings := r.inConfig("pnpm/config.yaml"), map[string]any{}
	if yaml.Unmarshal([]byte(r.readFile(file)), &settings) != nil {
		r.noteUnreadable(f, file)
	}
	kept := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if value, ok := filterTree(f, wordStart().ReplaceAllString(key, "$1-$2"), settings[key]); ok {
			kept[key] = value
		}
	}
	return kept
}

// pnpmStore shares the store that pnpm uses outside the sandbox, and returns its path, or "" if commands cannot use it.
//
// The path must be the same on both sides, even if the user has no store yet: pnpm records it in node_modules, and then refuses any other.
func (r *reader) pnpmStore(configured string) string {
	home, installed := cmp.Or(os.Getenv("PNPM_HOME"), r.inData("pnpm")), r.find("pnpm") != ""
	homeIsShared := r.share(Shared{Layer: "pnpm", Path: home, Variable: "PNPM_HOME", MayBeMissing: installed})
	store := r.expandHome(configured)
	if store == "" && installed {
		store = defaultPnpmStore(home, r.Scope.Project())
	}
	switch {
	case !filepath.IsAbs(store), r.Unconfined, homeIsShared && pathname.Within(store, home), r.isWritable(store):
	case !r.share(Shared{Layer: "pnpm-store", Path: store, MayBeMissing: true}):
		r.note("pnpm", "Commands cannot use the user's pnpm store here. After an install by either side, the other must run `pnpm install --force`.")
		return ""
	}
	return store
}

// defaultPnpmStore returns the store in pnpm's home or, for a project on another file system, the one in the highest folder there that the user can write.
func defaultPnpmStore(home, project string) string {
	top := project
	for dir := range pathname.Upwards(project) {
		if device(dir) != device(project) {
			break
		}
		if isWritableByUser(dir) {
			top = dir
		}
	}
	if device(home) == device(project) || top == project {
		return filepath.Join(home, "store")
	}
	return filepath.Join(top, ".pnpm-store")
}
