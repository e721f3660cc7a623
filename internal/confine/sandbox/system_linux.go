package sandbox

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// systemPaths are shown to every program. Of /etc there is only what ordinary work
// needs: root could read its keys and password hashes, and anyone its registry tokens.
func systemPaths() (paths []string) {
	for pattern := range strings.FieldsSeq(`
		/usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /run/current-system/sw /sys/devices/system/cpu
		/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*.path
		/etc/passwd /etc/group /etc/nsswitch.conf /etc/protocols /etc/services /etc/mime.types
		/etc/localtime /etc/os-release /etc/fonts /etc/java* /etc/maven/m2.conf /etc/maven/logging
		/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
		/etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf`) {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	return paths
}

// systemView is where every view starts. It is not to be changed.
var systemView = sync.OnceValue(func() *view {
	v := &view{places: map[string]place{"/": {mode: fs.ModeDir}}, links: map[string]string{}}
	for _, path := range systemPaths() {
		_ = v.show(path, readOnly) // a symlink may be dangling
	}
	return v
})

// systemSecrets are settings that lie inside the system's folders.
func systemSecrets() []string { return []string{"/usr/local/etc", "/usr/etc/npmrc"} }

var accountHome = sync.OnceValue(func() string {
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return ""
})

func userHomes() (homes []string) {
	for _, dir := range []string{os.Getenv("HOME"), accountHome()} {
		if filepath.IsAbs(dir) {
			homes = append(homes, realPath(dir))
		}
	}
	return homes
}

// showInterpreters brings in the program and the usual languages, where they are installed outside the system's folders.
func (v *view) showInterpreters(program string, command Command, closed, homes []string) {
	// A command could point a symlink in these at anything, and a cloned project already may have.
	untrusted := slices.Clone(closed)
	for _, dir := range command.Writable {
		untrusted = append(untrusted, realPath(dir))
	}
	foreign := func(path string) bool {
		return v.layout.RightAt(path) == scope.ReadWrite || command.Scope != nil && command.Scope.Hidden(path) ||
			slices.ContainsFunc(untrusted, func(dir string) bool { return pathname.Within(path, dir) })
	}
	// Neither a home nor its catch-all prefix is one program's installation.
	tooWide := func(dir string) bool {
		return slices.ContainsFunc(homes, func(home string) bool { return pathname.Within(home, dir) || dir == home+"/.local" })
	}
	for _, path := range v.interpreters(program, command) {
		resolved, links := trace(path)
		planted := foreign(resolved)
		for link := range links {
			planted = planted || foreign(link)
		}
		if planted {
			continue
		}
		// A virtual environment's python is a symlink to another installation, and needs both.
		for _, file := range []string{resolved, filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))} {
			if v.at(file).kind != hidden {
				continue
			}
			if root := installation(file); root != "" && !tooWide(root) {
				v.showInstallation(root)
			}
		}
		_ = v.show(path, readOnly)
	}
	if command.Foreign {
		return
	}
	for _, dir := range v.layout.VirtualEnvs {
		v.showVirtualEnv(dir, func(root string) bool { return !foreign(root) && !tooWide(root) && command.Scope.MayShare(root) })
	}
}

func (v *view) showInstallation(root string) {
	_ = v.show(root, readOnly)
	for _, name := range []string{"etc/npmrc", ".npmrc", ".condarc", "pip.conf", ".env"} {
		v.closeSettings(filepath.Join(root, name))
	}
}

// closeSettings is close, but a file reads as empty: its program would stop at one that it may not read.
func (v *view) closeSettings(resolved string) {
	v.close(resolved)
	if p, isPlace := v.places[resolved]; isPlace && p.mode.IsRegular() && filepath.Base(resolved) != ".env" {
		v.setKind(resolved, blank)
	}
}

// showVirtualEnv brings in the Python that one of the project's virtual environments links to. A command may
// have made that symlink, so it must lead to a real installation, of which only the programs and libraries show.
func (v *view) showVirtualEnv(dir string, mayShow func(dir string) bool) {
	python := filepath.Join(dir, "bin", "python")
	resolved := realPath(python)
	root := filepath.Dir(filepath.Dir(resolved))
	library, _ := filepath.Glob(filepath.Join(root, "lib", "python3*", "os.py"))
	if len(library) == 0 || !strings.HasPrefix(resolved, root+"/bin/python") || !isFile(resolved) {
		return
	}
	if v.at(resolved).kind == hidden && mayShow(root) {
		for _, name := range []string{"bin", "lib", "lib64", "include"} {
			if part := filepath.Join(root, name); realPath(part) == part {
				_ = v.show(part, readOnly) // not every one has all four
			}
		}
	}
	if v.at(resolved).kind == readOnly {
		v.follow(python)
	}
}

// interpreters returns the program, and those on the PATH that may lie outside the system's folders.
func (v *view) interpreters(program string, command Command) (paths []string) {
	dirs := searchPath(command.Env)
	if command.Foreign {
		dirs = searchPath(SystemEnv())
		if !slices.ContainsFunc(dirs, func(dir string) bool { return filepath.Clean(dir) == filepath.Dir(program) }) {
			program = ""
		}
	}
	if program != "" {
		paths = append(paths, program)
	}
	if python := filepath.Join(filepath.Dir(program), "python"); program != "" && exists(python) {
		paths = append(paths, python) // a script in a virtual environment names it in its first line
	}
	names := strings.Fields("go node npm npx python3 python pip uv uvx ruby java deno bun")
	for _, dir := range slices.Compact(dirs) {
		if v.at(realPath(dir)).kind == readOnly && !strings.HasPrefix(dir, "/usr/local/") || !exists(dir) {
			continue // only /usr/local is known for symlinks to installations elsewhere
		}
		for _, name := range names {
			if path := dir + "/" + name; unix.Access(path, unix.X_OK) == nil && isFile(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// installation returns the folder that a language was installed in, going by the real
// path of its program and by what such a folder holds. It is "" for any other program.
func installation(program string) string {
	dir := filepath.Dir(program)
	root := filepath.Dir(dir)
	has := func(name string) bool { return exists(filepath.Join(root, name)) }
	switch filepath.Base(dir) {
	case "shims": // pyenv, rbenv and their like
		if has("versions") {
			return root
		}
	case "bin":
		python, _ := filepath.Glob(filepath.Join(root, "lib", "python3*"))
		if len(python) > 0 || slices.ContainsFunc([]string{"pkg/tool", "lib/node_modules", "include/node", "lib/ruby", "lib/jvm.cfg"}, has) {
			return root
		}
	}
	return ""
}
