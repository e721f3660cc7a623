package setup

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// demands is what a found agent file asks the user to accept.
type demands struct {
	permissions []trust.Permission // the agent does not run until they are accepted
	approvals   []trust.Permission // count only beside some other permission
	limits      []string           // narrow the permissions, so that taking one away asks again
}

// keys classes every key of the spec for trust, by what it demands. One that is missing here is a
// permission, whatever it holds. A * stands for any name. Subjects and limits are stored: never reword them.
var keys = []struct {
	name   string
	demand func(d *demands, s *spec.Spec) // nil if the key demands nothing here
}{
	// These give the agent no reach.
	{"name", nil},
	{"prompt", nil},
	{"model", nil},
	{"modelSettings.contextTokens", nil},
	{"modelSettings.maxOutputTokens", nil},
	{"modelSettings.effort", nil},
	{"modelSettings.prices", nil},
	{"tools", nil},
	{"planFiles", nil},
	{"settingSources", nil},
	{"subagents.*.description", nil},
	{"subagents.*.prompt", nil},
	{"subagents.*.model", nil},
	{"subagents.*.maxTurns", nil},
	{"mcpServers.*.startTimeout", nil},
	{"limits.maxTurns", nil},
	{"limits.maxTokens", nil},
	{"limits.maxSubagents", nil},
	{"limits.maxCost", nil},
	{"limits.maxTime", nil},
	{"limits.approvalTimeout", nil},

	// pathPermissions judges these by where they lead.
	{"promptFile", nil},
	{"extraReadableDirs", nil},
	{"extraWritableDirs", nil},
	{"shell.toolchainDirs", nil},
	{"sources.dir", func(d *demands, s *spec.Spec) { d.limit("sources", s.Sources.Dir) }},
	{"knowledge.dir", func(d *demands, s *spec.Spec) { d.limit("knowledge", s.Knowledge.Dir) }},

	// Package servers makes one permission of each server, which covers these.
	{"mcpServers.*.command", nil},
	{"mcpServers.*.args", nil},
	{"mcpServers.*.env", nil},
	{"mcpServers.*.cwd", nil},
	{"mcpServers.*.sandbox", nil},
	{"mcpServers.*.url", nil},
	{"mcpServers.*.headers", nil},
	{"mcpServers.*.oauth.clientId", nil},
	{"mcpServers.*.oauth.clientSecret", nil},
	{"mcpServers.*.oauth.callbackPort", nil},
	{"mcpServers.*.oauth.scopes", nil},
	{"mcpServers.*.tools", nil},
	{"mcpServers.*.readOnlyTools", nil},
	{"mcpServers.*.sendIdentity", nil},

	{"engine", func(d *demands, s *spec.Spec) {
		if engines.ChangesProvider(string(s.Engine)) {
			d.permission("engine", "use the %s engine, which sends what it reads to that provider, on your key", string(s.Engine))
		}
	}},
	{"deniedPaths", deniedPathDemands},
	{"askPaths", askPathDemands},
	{"subagents.*.tools", shellDemands(func(s spec.Subagent) []string { return s.Tools })},
	{"subagents.*.extraTools", shellDemands(func(s spec.Subagent) []string { return s.ExtraTools })},
	{"secrets", func(d *demands, s *spec.Spec) {
		d.permission("secret", "read the variable %s, as a secret to mask", s.Secrets...)
		d.limit("secrets", s.Secrets...)
	}},
	{"shell.mainAgent", func(d *demands, _ *spec.Spec) {
		d.permission("main shell", "run shell commands, as the %s", "main agent")
	}},
	{"shell.env", func(d *demands, s *spec.Spec) {
		d.permission("shell variable", "give shell commands the variable %s", s.Shell.Env...)
	}},
	{"shell.allowedHosts", func(d *demands, s *spec.Spec) {
		d.permission("shell host", "let shell commands and sandboxed servers reach the host %s", s.Shell.AllowedHosts...)
	}},
	{"shell.http", httpDemands},
	{"web.allowedDomains", func(d *demands, s *spec.Spec) {
		d.permission("domain", "fetch web pages from %s", s.Web.AllowedDomains...)
	}},
	{"web.search", func(d *demands, _ *spec.Spec) { d.permission("web", "%s the web", "search") }},
	{"sandbox", func(d *demands, s *spec.Spec) {
		if s.Sandbox != spec.SandboxFull {
			d.permission("sandbox", "run commands and extensions with the sandbox %s", string(s.Sandbox))
		}
	}},
	{"memory", func(d *demands, s *spec.Spec) {
		d.permission("memory", "read and change what the agent %s remembers of you", s.Name)
	}},
	{"allowedTools", approvalDemands},
	{"allowedCalls", callDemands},
	{"disallowedTools", func(d *demands, s *spec.Spec) { d.limit("disallowedTools", s.DisallowedTools...) }},
	{"askTools", func(d *demands, s *spec.Spec) { d.limit("askTools", s.AskTools...) }},
	{"untrusted.paths", func(d *demands, s *spec.Spec) { d.narrow("untrusted.paths", s.Untrusted.Paths...) }},
	{"untrusted.tools", func(d *demands, s *spec.Spec) { d.narrow("untrusted.tools", s.Untrusted.Tools...) }},
	{"mode", func(d *demands, s *spec.Spec) {
		if s.Mode == spec.Interactive || s.Mode == spec.Plan {
			d.limit("mode", string(s.Mode))
		}
	}},
}

// demandsOf returns what the keys that a spec sets demand.
func demandsOf(s *spec.Spec) (d demands) {
	set := map[string][]any{}
	collectKeys("", reflect.ValueOf(*s), set)
	for _, key := range keys {
		if set[key.name] != nil && key.demand != nil {
			key.demand(&d, s)
		}
		delete(set, key.name)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		value, _ := json.Marshal(set[name]) // a Spec is plain data
		d.permissions = append(d.permissions, trust.NewPermission("key "+name, fmt.Sprintf("set %s to %s", name, value[1:len(value)-1]), string(value)))
	}
	return d
}

// collectKeys finds the keys that are set, with their values.
func collectKeys(key string, value reflect.Value, set map[string][]any) {
	switch {
	case value.IsZero():
	case value.Kind() == reflect.Struct:
		for field, inner := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			collectKeys(strings.TrimPrefix(key+"."+name, "."), inner, set)
		}
	case value.Kind() == reflect.Map && value.Type().Elem().Kind() == reflect.Struct:
		names := value.MapKeys()
		slices.SortFunc(names, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, name := range names {
			collectKeys(key+".*", value.MapIndex(name), set)
		}
	default:
		set[key] = append(set[key], value.Interface())
	}
}

func (d *demands) permission(subject, format string, values ...string) {
	for _, value := range values {
		d.permissions = append(d.permissions, trust.NewPermission(subject+" "+value, fmt.Sprintf(format, value)))
	}
}

func (d *demands) limit(key string, entries ...string) {
	for _, entry := range entries {
		d.limits = append(d.limits, key+": "+entry)
	}
}

// narrow is for a list under untrusted, which trusts whatever it leaves out.
func (d *demands) narrow(key string, entries ...string) {
	d.approvals = append(d.approvals, trust.Narrowed(key))
	d.limit(key, entries...)
}

func deniedPathDemands(d *demands, s *spec.Spec) {
	for _, entry := range s.DeniedPaths {
		if lifted, lifts := strings.CutPrefix(strings.TrimSpace(entry), "!"); lifts {
			d.permission("lift", "use %s, which is denied by default", lifted)
		} else {
			d.limit("deniedPaths", entry)
		}
	}
}

func askPathDemands(d *demands, s *spec.Spec) {
	for _, entry := range s.AskPaths {
		if lifted, lifts := strings.CutPrefix(strings.TrimSpace(entry), "!"); lifts {
			d.permission("unasked", "change %s without asking, though other programs may run or obey it", lifted)
		} else {
			d.limit("askPaths", entry)
		}
	}
}

func shellDemands(listOf func(spec.Subagent) []string) func(*demands, *spec.Spec) {
	return func(d *demands, s *spec.Spec) {
		for _, name := range slices.Sorted(maps.Keys(s.Subagents)) {
			if guard.Names(listOf(s.Subagents[name])).Match(tool.Bash) {
				d.permission("bash", "run shell commands, through the subagent %s", name)
			}
		}
	}
}

func approvalDemands(d *demands, s *spec.Spec) {
	for _, name := range s.AllowedTools {
		if approvesOutward(name) {
			d.approvals = append(d.approvals, trust.NewPermission("approved "+name, "run "+name+" without asking"))
		}
	}
}

func callDemands(d *demands, s *spec.Spec) {
	for _, name := range slices.Sorted(maps.Keys(s.AllowedCalls)) {
		if tests := s.AllowedCalls[name].String(); approvesOutward(name) {
			d.approvals = append(d.approvals, trust.NewPermission("approved calls of "+name, "run "+name+" without asking, given "+tests, tests))
		}
	}
}

// approvesOutward reports whether an entry could approve a command or a server's tool.
func approvesOutward(name string) bool {
	return strings.EqualFold(name, tool.Bash) || strings.Contains(name, "*") || strings.HasPrefix(strings.ToLower(name), guard.ServerPrefix)
}
