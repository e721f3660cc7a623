package corral

import (
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/tool"
)

// agentPowers returns what must be accepted before the agent runs at all. An agent that keeps to its folder asks for nothing.
func (w *workspace) agentPowers(config *servers.Config) ([]trust.Power, error) {
	powers, err := w.pathPowers(config.Ledger)
	if err != nil || !config.Ledger.Found {
		return powers, err
	}
	more, err := config.AgentPowers()
	return slices.Concat(powers, w.spec.keyPowers(), more), err
}

// pathPowers covers the folders and the prompt file.
func (w *workspace) pathPowers(ledger *trust.Ledger) ([]trust.Power, error) {
	var powers []trust.Power
	for _, grant := range []struct {
		use  string
		dirs []string
	}{
		{"read", w.spec.ExtraReadableDirs},
		{"read and write", w.spec.ExtraWritableDirs},
		{"read and add to", []string{w.spec.Sources.Dir}},
		{"keep its wiki in", []string{w.spec.Knowledge.Dir}},
		{"read and run programs from", w.spec.Shell.ToolchainDirs},
	} {
		for _, dir := range grant.dirs {
			if dir == "" {
				continue
			}
			more, err := ledger.Path(grant.use, w.path(dir))
			if err != nil {
				return nil, err
			}
			powers = append(powers, more...)
		}
	}
	if w.promptFile() == "" {
		return powers, nil
	}
	more, err := ledger.Prompt(w.promptFile(), w.file, w.home)
	return append(powers, more...), err
}

// keyPowers covers the keys that give reach by their words alone.
func (s *Spec) keyPowers() []trust.Power {
	var powers []trust.Power
	add := func(key, format string, values ...string) {
		for _, value := range values {
			powers = append(powers, trust.NewPower(key+" "+value, strings.ReplaceAll(format, "%s", value)))
		}
	}
	for _, entry := range s.DeniedPaths {
		if lifted, lifts := strings.CutPrefix(strings.TrimSpace(entry), "!"); lifts {
			add("lift", "use %s, which is denied by default", lifted)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Subagents)) {
		if guard.Names(s.Subagents[name].Tools).Match(tool.Bash) {
			add("bash", "run shell commands, through the subagent %s", name)
		}
	}
	add("secret", "read the variable %s, as a secret to mask", s.Secrets...)
	add("shell variable", "give shell commands the variable %s", s.Shell.Env...)
	add("shell host", "let shell commands and sandboxed servers reach the host %s", s.Shell.AllowedHosts...)
	add("domain", "fetch web pages from %s", s.Web.AllowedDomains...)
	if s.Web.Search {
		add("web", "search the web", "search")
	}
	if s.Sandbox != "" && s.Sandbox != SandboxFull {
		add("sandbox", "run commands and extensions with the sandbox %s", string(s.Sandbox))
	}
	if s.Memory {
		add("memory", "read and change what the agent %s remembers of you", s.Name)
	}
	return powers
}

// approvalPowers covers the entries of allowedTools that could approve a command or a server's tool.
func (s *Spec) approvalPowers() []trust.Power {
	var powers []trust.Power
	for _, name := range s.AllowedTools {
		if strings.EqualFold(name, tool.Bash) || strings.Contains(name, "*") || strings.HasPrefix(strings.ToLower(name), guard.ServerPrefix) {
			powers = append(powers, trust.NewPower("approved "+name, "run "+name+" without asking"))
		}
	}
	return powers
}

// limits lists the entries that narrow the agent's powers.
func (s *Spec) limits() []string {
	var limits []string
	add := func(key string, entries ...string) {
		for _, entry := range entries {
			if entry != "" && !strings.HasPrefix(entry, "!") {
				limits = append(limits, key+": "+entry)
			}
		}
	}
	add("deniedPaths", s.DeniedPaths...)
	add("disallowedTools", s.DisallowedTools...)
	add("askTools", s.AskTools...)
	add("secrets", s.Secrets...)
	add("untrusted.paths", s.Untrusted.Paths...)
	add("untrusted.tools", s.Untrusted.Tools...)
	add("sources", s.Sources.Dir)
	add("knowledge", s.Knowledge.Dir)
	if s.Mode == Interactive || s.Mode == Plan {
		add("mode", string(s.Mode))
	}
	return limits
}
