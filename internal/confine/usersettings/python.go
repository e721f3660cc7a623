package usersettings

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// pythonKeys are the settings that pip and uv have in common.
const pythonKeys = "index-url extra-index-url find-links trusted-host only-binary no-binary"

func (r *reader) pip() {
	f := newFilter(rules{
		name: "pip", programs: "pip pip3 pipx",
		text:     pythonKeys + " index upgrade-strategy uploaded-prior-to progress-bar root-user-action format use-feature",
		replaced: "cache-dir config-file proxy cert log",
	})
	sections := map[string]map[string]string{}
	for _, file := range r.pipFiles() {
		parseINI(r.readFile(file), sections)
	}
	var kept strings.Builder
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		kept.WriteString("[" + section + "]\n")
		for _, key := range slices.Sorted(maps.Keys(sections[section])) {
			if value, ok := f.admit(key, sections[section][key]); ok {
				kept.WriteString(key + " = " + value + "\n")
			}
		}
	}
	r.Files[".config/pip/pip.conf"] = kept.String()
	r.passEnvironment(f, "PIP_")
	r.noteDropped(f)
	r.trust(f.values["cert"])
	r.share(Shared{Layer: "pip", Path: cmp.Or(f.values["cache-dir"], r.inCache("pip")), Variable: "PIP_CACHE_DIR"})
	// After each install, pyenv rewrites its shims, and makes pip fail if it cannot.
	if shims := filepath.Dir(r.find("pip")); filepath.Base(shims) == "shims" {
		r.share(Shared{Layer: "python-shims", Path: shims})
	}
}

// pipFiles returns the files that pip reads, in its own order.
func (r *reader) pipFiles() []string {
	named := os.Getenv("PIP_CONFIG_FILE")
	if named == os.DevNull {
		return nil
	}
	files := append(systemConfigs("pip/pip.conf"), "/etc/pip.conf")
	if _, err := os.Stat(named); err == nil {
		return append(files, named)
	}
	return append(files, filepath.Join(r.home, ".pip", "pip.conf"), r.inConfig("pip/pip.conf"))
}

// systemConfigs returns where the whole machine's settings of a name may be.
func systemConfigs(name string) (files []string) {
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg")) {
		files = append(files, filepath.Join(dir, name))
	}
	return files
}

// parseINI adds the settings of a file in the format of Python's configparser. It joins the lines of a value with spaces, which pip reads alike.
func parseINI(text string, sections map[string]map[string]string) {
	var section map[string]string
	var key string
	var keyIndent int
	for line := range strings.Lines(text) {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.TrimSpace(line)
		separator := strings.IndexAny(line, "=:")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case key != "" && indent > keyIndent:
			section[key] = strings.TrimSpace(section[key] + " " + line)
		case line[0] == '[':
			name, _, _ := strings.Cut(line[1:], "]")
			if sections[name] == nil {
				sections[name] = map[string]string{}
			}
			section, key = sections[name], ""
		case section != nil && separator > 0:
			key, keyIndent = normalize(strings.TrimSpace(line[:separator])), indent
			section[key] = strings.TrimSpace(line[separator+1:])
		}
	}
}

func (r *reader) uv() {
	const keys = pythonKeys + ` index default-index index-name index-format index-strategy allow-insecure-host insecure-host resolution prerelease
		exclude-newer exclude-newer-package-* fork-strategy no-build-package no-binary-package add-bounds required-version torch-backend
		python python-preference python-downloads python-install-mirror`
	f := newFilter(rules{
		name: "uv", programs: "uv uvx",
		text: keys + " pip-" + strings.Join(strings.Fields(keys), " pip-"),
		// With authenticate = "always", uv would stop before the proxy could add the token.
		replaced: "cache-dir config-file *link-mode *proxy python-install-dir tool-dir tool-bin-dir index-authenticate *keyring-provider *publish-url",
	})
	files := []string{os.Getenv("UV_CONFIG_FILE")}
	if files[0] == "" {
		files = slices.Concat([]string{"/etc/uv/uv.toml"}, systemConfigs("uv/uv.toml"), []string{r.inConfig("uv/uv.toml")})
	}
	r.Files[".config/uv/uv.toml"] = r.filterTOML(f, files...)
	r.passEnvironment(f, "UV_")
	r.noteDropped(f)
	r.share(Shared{Layer: "uv", Path: cmp.Or(f.values["cache-dir"], r.inCache("uv")), Variable: "UV_CACHE_DIR"})
	// A virtual environment links to its Python, which must therefore have the same path outside.
	r.share(Shared{Layer: "uv-python", Path: cmp.Or(f.values["python-install-dir"], r.inData("uv/python")), Variable: "UV_PYTHON_INSTALL_DIR"})
}
