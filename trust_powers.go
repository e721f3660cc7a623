package corral

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/extension"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/trust"
)

// agentPowers returns what must be accepted before the agent runs at all. An agent that keeps to its folder asks for nothing.
func (l *ledger) agentPowers() ([]trust.Power, error) {
	asks := []func() ([]trust.Power, error){l.folderPowers, l.promptPowers}
	if l.found() {
		asks = append(asks, l.keyPowers, l.declaredServerPowers, l.namePowers)
	}
	return collect(asks...)
}

func collect(asks ...func() ([]trust.Power, error)) ([]trust.Power, error) {
	var all []trust.Power
	for _, ask := range asks {
		powers, err := ask()
		if err != nil {
			return nil, err
		}
		all = append(all, powers...)
	}
	return all, nil
}

func (l *ledger) folderPowers() ([]trust.Power, error) {
	var powers []trust.Power
	for _, grant := range []struct {
		use  string
		dirs []string
	}{
		{"read", l.spec.ExtraReadableDirs},
		{"read and write", l.spec.ExtraWritableDirs},
		{"read and add to", []string{l.spec.Sources.Dir}},
		{"keep its wiki in", []string{l.spec.Knowledge.Dir}},
		{"read and run programs from", l.spec.Shell.ToolchainDirs},
	} {
		for _, dir := range grant.dirs {
			if dir == "" {
				continue
			}
			more, err := l.pathPowers(grant.use, l.path(dir))
			if err != nil {
				return nil, err
			}
			powers = append(powers, more...)
		}
	}
	return powers, nil
}

// pathPowers asks for a link to outside however the agent was loaded, since nobody sees a link by reading the agent file.
func (l *ledger) pathPowers(use, path string) ([]trust.Power, error) {
	if link, err := l.root.Link(use, path); err != nil || link != nil || !l.found() {
		return link, err
	}
	target, err := scope.Real(path)
	if err != nil {
		return nil, err
	}
	userHome, err := scope.Real(l.userHome)
	where := "outside the project"
	if l.root.Holds(target) {
		if l.userHome == "" || !l.root.Holds(userHome) {
			return nil, err
		}
		where = "in a project that holds your home folder"
	}
	return []trust.Power{trust.NewPower(use+" "+path, fmt.Sprintf("%s %s, %s", use, target, where), target)}, err
}

// promptPowers covers a prompt file that would send the model what the agent could not read.
func (l *ledger) promptPowers() ([]trust.Power, error) {
	const use = "send the model, as its prompt,"
	path := l.promptFile()
	if path == "" {
		return nil, nil
	}
	beside := *l
	if l.file != "" {
		// The prompt's folder is the agent file's, which need not be the project.
		folder, err := trust.NewProject(filepath.Dir(l.file))
		if err != nil {
			return nil, err
		}
		_, inProject := l.root.Name(path)
		if _, inFolder := folder.Name(path); inFolder && !inProject {
			beside.root = folder
		}
	}
	if powers, err := beside.pathPowers(use, path); err != nil || powers != nil {
		return powers, err
	}
	target, err := scope.Real(path)
	if err != nil {
		return nil, err
	}
	defaults, err := scope.New(scope.Config{Project: l.project, UserHome: l.userHome, Private: []string{l.home}})
	if err != nil || !defaults.Hidden(target) || !l.found() && defaults.Hidden(path) {
		return nil, err
	}
	return []trust.Power{trust.NewPower("denied prompt", fmt.Sprintf("%s %s, which agents may not read", use, target), target)}, nil
}

// keyPowers covers the keys that give reach by their words alone.
func (l *ledger) keyPowers() ([]trust.Power, error) {
	var powers []trust.Power
	add := func(key, format string, values ...string) {
		for _, value := range values {
			powers = append(powers, trust.NewPower(key+" "+value, strings.ReplaceAll(format, "%s", value)))
		}
	}
	spec := l.spec
	for _, entry := range spec.DeniedPaths {
		if lifted, lifts := strings.CutPrefix(strings.TrimSpace(entry), "!"); lifts {
			add("lift", "use %s, which is denied by default", lifted)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Subagents)) {
		if guard.Names(spec.Subagents[name].Tools).Match(tool.Bash) {
			add("bash", "run shell commands, through the subagent %s", name)
		}
	}
	add("secret", "read the variable %s, as a secret to mask", spec.Secrets...)
	add("shell variable", "give shell commands the variable %s", spec.Shell.Env...)
	add("shell host", "let shell commands and sandboxed servers reach the host %s", spec.Shell.AllowedHosts...)
	add("domain", "fetch web pages from %s", spec.Web.AllowedDomains...)
	if spec.Web.Search {
		add("web", "search the web", "search")
	}
	if spec.Sandbox != "" && spec.Sandbox != SandboxFull {
		add("sandbox", "run commands and extensions with the sandbox %s", string(spec.Sandbox))
	}
	if spec.Memory {
		add("memory", "read and change what the agent %s remembers of you", spec.Name)
	}
	return powers, nil
}

// namePowers covers what comes with the agent's name alone.
func (l *ledger) namePowers() ([]trust.Power, error) {
	own, _ := l.extensions().List(extension.ForAgent) // a lock that cannot be read starts nothing, and additions warns of it
	var powers []trust.Power
	for _, installed := range own {
		if !installed.Disabled {
			powers = append(powers, installed.Power())
		}
	}
	return powers, nil
}

// approvalPowers go with any other power. Alone, they would approve nothing.
func (l *ledger) approvalPowers() []trust.Power {
	var powers []trust.Power
	for _, name := range l.spec.AllowedTools {
		if l.found() && (strings.EqualFold(name, tool.Bash) || strings.Contains(name, "*") || strings.HasPrefix(strings.ToLower(name), guard.ServerPrefix)) {
			powers = append(powers, trust.NewPower("approved "+name, "run "+name+" without asking"))
		}
	}
	return powers
}

// limits lists the entries that narrow the agent's powers. Adding one asks nothing; taking one away does.
func (l *ledger) limits() []string {
	var limits []string
	add := func(key string, entries ...string) {
		for _, entry := range entries {
			if entry != "" && !strings.HasPrefix(entry, "!") {
				limits = append(limits, key+": "+entry)
			}
		}
	}
	spec := l.spec
	add("deniedPaths", spec.DeniedPaths...)
	add("disallowedTools", spec.DisallowedTools...)
	add("askTools", spec.AskTools...)
	add("secrets", spec.Secrets...)
	add("untrusted.paths", spec.Untrusted.Paths...)
	add("untrusted.tools", spec.Untrusted.Tools...)
	add("sources", spec.Sources.Dir)
	add("knowledge", spec.Knowledge.Dir)
	if spec.Mode == Interactive || spec.Mode == Plan {
		add("mode", string(spec.Mode))
	}
	return limits
}
