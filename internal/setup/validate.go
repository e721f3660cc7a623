package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/spec"
)

// validator collects the faults of a spec, each under the key where it stands.
type validator struct {
	lines  *agentfile.File
	faults []error
}

func (v *validator) fail(key, value, format string, args ...any) {
	const maxFaults = 20
	if len(v.faults) < maxFaults {
		v.faults = append(v.faults, v.lines.Errorf(key, value, format, args...))
	}
}

func (v *validator) each(key string, values []string, check func(string) error) {
	for _, value := range values {
		if err := check(value); err != nil {
			v.fail(key, value, "%w", err)
		}
	}
}

// validate checks a spec's words, and puts those that ignore letter case in lower case.
func (w *Workspace) validate() error {
	s, v := w.Spec, &validator{lines: w.Lines}
	if s.Prompt != "" && s.PromptFile != "" {
		v.fail("promptFile", "", "prompt is set too; keep one")
	}
	checkWord(v, "mode", &s.Mode, modes...)
	checkWord(v, "engine", &s.Engine, engineNames()...)
	v.modelSettings(&s.ModelSettings)
	checkWord(v, "sandbox", &s.Sandbox, spec.SandboxFull, spec.SandboxReduced, spec.SandboxOff)
	for i := range s.SettingSources {
		checkWord(v, "settingSources", &s.SettingSources[i], projectSource)
	}
	for _, grant := range w.FolderKeys() {
		v.each(grant.Key, grant.Dirs, checkFolderName)
	}
	v.patterns(s)
	v.reach(s)
	v.httpRules(s)
	v.limits(s.Limits)
	v.toolNames(s, w.Host.Tools)
	for _, name := range slices.Sorted(maps.Keys(s.Subagents)) {
		v.subagent(s, name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.MCPServers)) {
		v.server(name, s.MCPServers[name])
	}
	return errors.Join(v.faults...)
}

var modes = []spec.Mode{spec.Guided, spec.Interactive, spec.Plan, spec.Autonomous}

// CheckMode returns a mode in its canonical spelling, or an error if there is no such mode.
func CheckMode(mode spec.Mode) (spec.Mode, error) {
	var v validator
	checkWord(&v, "mode", &mode, modes...)
	return cmp.Or(mode, spec.Guided), Invalid(errors.Join(v.faults...))
}

func checkWord[Word ~string](v *validator, key string, word *Word, known ...Word) {
	lower := Word(strings.ToLower(string(*word)))
	if lower == "" || slices.Contains(known, lower) {
		*word = lower
		return
	}
	names := make([]string, len(known))
	for i, name := range known {
		names[i] = string(name)
	}
	v.fail(key, string(*word), "unknown value %q; %s", *word, suggest.Hint(string(*word), names))
}

func (v *validator) patterns(s *spec.Spec) {
	v.each("deniedPaths", s.DeniedPaths, func(entry string) error { return scope.CheckPattern(entry, true) })
	v.each("askPaths", s.AskPaths, func(entry string) error { return scope.CheckPattern(entry, true) })
	pattern := func(entry string) error { return scope.CheckPattern(entry, false) }
	v.each("planFiles", s.PlanFiles, pattern)
	v.each("untrusted.paths", s.Untrusted.Paths, pattern)
}

func checkFolderName(name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return errors.New(`a folder needs a name; write "." for the whole project`)
	case strings.ContainsAny(name, "*\x00"):
		return fmt.Errorf("%q is a pattern; name a folder, which covers all that is below it", name)
	case strings.HasPrefix(name, "$"):
		return fmt.Errorf("%q: environment variables are not expanded in paths; use ~ or a whole path", name)
	}
	return nil
}

func (v *validator) reach(s *spec.Spec) {
	host := func(entry string) error {
		_, err := netrule.Parse([]string{entry})
		return err
	}
	v.each("web.allowedDomains", s.Web.AllowedDomains, host)
	v.each("shell.allowedHosts", s.Shell.AllowedHosts, host)
	if s.Web.Search && len(s.Web.AllowedDomains) == 0 {
		v.fail("web.search", "", `searches are restricted to web.allowedDomains, which is empty; list some hosts, or "*"`)
	}
	if s.Sandbox == spec.SandboxReduced && len(s.Shell.AllowedHosts) > 0 {
		v.fail("shell.allowedHosts", "", "the reduced sandbox cannot tell hosts apart; use sandbox: full, or remove this key")
	}
	v.each("secrets", s.Secrets, checkVariableName)
	v.each("shell.env", s.Shell.Env, func(name string) error {
		if slices.Contains(engines.CredentialVariables(), name) {
			return fmt.Errorf("%s is the model's credential, and no command gets it; remove it", name)
		}
		return checkVariableName(name)
	})
}

// checkVariableName quotes nothing: what is not a name may well be the value.
func checkVariableName(name string) error {
	unfit := func(r rune) bool { return r != '_' && !isAlphanumeric(r) }
	if name == "" || name[0] <= '9' || strings.ContainsFunc(name, unfit) {
		return errors.New("this is not the name of an environment variable; write the name alone, such as CRM_TOKEN, and never its value")
	}
	return nil
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

func (v *validator) limits(limits spec.Limits) {
	v.limit("limits.maxTurns", float64(limits.MaxTurns))
	v.limit("limits.maxTokens", float64(limits.MaxTokens))
	v.limit("limits.maxSubagents", float64(limits.MaxSubagents))
	v.limit("limits.maxCost", limits.MaxCost)
	v.limit("limits.maxTime", float64(limits.MaxTime))
	v.limit("limits.approvalTimeout", float64(limits.ApprovalTimeout))
}

func (v *validator) limit(key string, value float64) {
	writtenZero := value == 0 && v.lines.Has(key)
	isAmount := value >= 0 // and so a number
	if (!isAmount && value != spec.NoLimit) || writtenZero {
		v.fail(key, "", "use a value above 0, or -1 for no limit, or remove the key for the default")
	}
}

func (v *validator) subagent(s *spec.Spec, name string) {
	key, subagent := "subagents."+name, s.Subagents[name]
	v.limit(key+".maxTurns", float64(subagent.MaxTurns))
	if amends(name, subagent) {
		if subagent.Description+subagent.Prompt != "" || subagent.Tools != nil {
			v.fail(key, "", "an entry with extraTools, or with an extension's name, adds to a subagent that a file defines; it takes only extraTools, model and maxTurns")
		}
		return
	}
	v.each(key, []string{name}, home.CheckName)
	if name == s.Name {
		v.fail(key, "", "the agent has this name too, and events could not tell them apart; rename one")
	}
	if strings.TrimSpace(subagent.Description) == "" {
		v.fail(key, "", "add a description, which tells the agent when to use this subagent")
	}
}

func (v *validator) server(name string, server spec.MCPServer) {
	key := "mcpServers." + name
	v.each(key, []string{name}, home.CheckName)
	if server.StartTimeout < 0 {
		v.fail(key+".startTimeout", "", "use a length of time, such as 90s")
	}
	local := server.Command+server.Cwd != "" || len(server.Args)+len(server.Env) > 0 || server.Sandbox
	remote := server.URL != "" || len(server.Headers) > 0 || !reflect.ValueOf(server.OAuth).IsZero()
	switch {
	case strings.Contains(name, "__"):
		v.fail(key, "", "two underscores end a server's name in its tools' names; use one")
	case local && remote:
		v.fail(key, "", "use either command (with args, env, cwd and sandbox) or url (with headers and oauth), not both")
	case server.Command == "" && server.URL == "":
		v.fail(key, "", "add a command to start, or a url to call")
	case remote && !slices.ContainsFunc([]string{"http://", "https://", "${"}, func(start string) bool {
		return strings.HasPrefix(strings.ToLower(server.URL), start)
	}):
		v.fail(key+".url", "", "it must start with https:// or http://")
	}
}
