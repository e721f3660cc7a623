package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/usersettings"
)

// env returns a command's environment variables. A later value of a name wins: first come the
// user's own settings, then what the sandbox needs, and last the environment variables that the agent file lists.
func (s *Shell) env(own *ownFolders) []string {
	var path []string
	for _, dir := range s.config.ToolchainDirs {
		path = append(path, filepath.Join(dir, "bin"), dir)
	}
	path = append(path, filepath.SplitList(os.Getenv("PATH"))...)
	env := []string{
		"PATH=" + strings.Join(path, string(filepath.ListSeparator)),
		"HOME=" + own.home,
		"TMPDIR=" + own.temp,
		"XDG_CACHE_HOME=" + own.cache,
		"GOCACHE=" + filepath.Join(own.cache, "go-build"),
		"GOMODCACHE=" + filepath.Join(own.cache, "go-mod"),
		"npm_config_cache=" + filepath.Join(own.cache, "npm"),
		"npm_config_update_notifier=false",
		"UV_LINK_MODE=copy",           // no hard link leads from a cache into a layer
		"TAR_OPTIONS=--no-same-owner", // root cannot give files away in the sandbox
		"TERM=dumb",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_EDITOR=true",
	}
	if !strings.Contains(own.home, " ") { // Maven splits its options at spaces
		env = append(env, "MAVEN_OPTS=-Duser.home="+own.home) // Java takes the home folder from /etc/passwd
	}
	if s.config.Hosts.Empty() && s.config.HTTP == nil && s.config.Level == sandbox.Full {
		env = append(env, "npm_config_prefer_offline=true", "npm_config_audit=false")
	}
	for _, shared := range own.shared {
		if shared.Variable != "" {
			env = append(env, shared.Variable+"="+shared.Path)
		} else if shared.Layer == "npm" {
			env = append(env, "npm_config_cache="+filepath.Join(own.home, ".npm"))
		}
	}
	user := s.folders.user()
	for _, name := range user.BundleVariables {
		env = append(env, name+"="+filepath.Join(own.home, usersettings.Bundle))
	}
	env = slices.Concat(sandbox.SystemEnv(), user.Env, env, s.config.Env)
	if user.NodeOptions != "" {
		options := "NODE_OPTIONS="
		if at := slices.IndexFunc(s.config.Env, func(entry string) bool { return strings.HasPrefix(entry, options) }); at >= 0 {
			options = s.config.Env[at] + " "
		}
		env = append(env, options+user.NodeOptions)
	}
	return env
}
