package corral

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/internal/store/runlog"
)

const (
	defaultModel        = "claude-opus-5-5"
	defaultMaxTurns     = 400
	defaultMaxSubagents = 50
)

// setup is all that can be known about a session without starting or creating anything.
// A real run and Check share it, and so give the same verdicts.
type setup struct {
	workspace
	options   SessionOptions
	endpoint  engine.Endpoint
	runs      runlog.Store
	added     *servers.Plan
	subagents map[string]Subagent // the spec's and the extensions'
	texts     *project.Project    // instructions, skills and commands
	mask      *redact.Redactor
	folders   scope.Config
	policy    *guard.Policy
	warnings  []string
}

func (a *Agent) setUp(options SessionOptions) (*setup, error) {
	s := &setup{workspace: a.workspace, options: options}
	if err := s.applyOptions(); err != nil {
		return nil, invalid(err)
	}
	err := s.checkPlace()
	if err != nil {
		return nil, err
	}
	config, err := s.serverConfig()
	if err != nil {
		return nil, err
	}
	s.added = config.Plan()
	s.subagents = s.allSubagents(s.added)

	s.endpoint = a.options.Endpoint.resolve(&s.workspace)
	var secrets []redact.Secret
	secrets, s.warnings = s.knownSecrets(options.Secrets, s.endpoint)
	if s.mask, err = redact.New(append(secrets, s.added.Secrets...)); err != nil {
		return nil, err
	}
	s.folders = s.scopeConfig([]string{a.workspace.home, s.runs.Folder(), s.options.EnvFile}, s.added.Control)
	files, err := s.openScope()
	if err == nil {
		s.policy, err = s.newPolicy(files)
	}
	return s, invalid(err)
}

func (s *setup) applyOptions() (err error) {
	var v validator
	checkWord(&v, "mode", &s.options.Mode, modes...)
	checkWord(&v, "engine", &s.options.Engine, engines...)
	if s.options.Continue && s.options.Resume != "" {
		v.fail("resume", "", "name a run to resume or continue the latest, not both")
	}
	v.faults = append(v.faults, s.move(cmp.Or(s.options.Project, s.project), cmp.Or(s.options.Home, s.home)))
	for _, path := range []*string{&s.options.RunsDir, &s.options.EnvFile} {
		if *path != "" {
			*path, err = filepath.Abs(*path)
			v.faults = append(v.faults, err)
		}
	}
	s.runs = runlog.Store{Home: s.home, Agent: s.spec.Name, Dir: s.options.RunsDir}
	own, err := variables.Load(s.options.EnvFile)
	maps.Copy(own, s.options.Secrets)
	s.lookup = own.Lookup
	return errors.Join(append(v.faults, err)...)
}

// openScope reads the project's texts, which obey the scope's denials, and adds their skills' folders to it.
func (s *setup) openScope() (*scope.Scope, error) {
	files, err := scope.New(s.folders)
	if err != nil {
		return nil, err
	}
	config := project.Config{Plugins: s.added.Plugins, Hidden: files.Hidden}
	if s.readsProject() {
		config.Root = s.project
	}
	var warnings []string
	s.texts, warnings = project.Load(config)
	s.warnings = slices.Concat(s.warnings, files.Warnings(), warnings)
	if s.folders.Skills = s.texts.SkillDirs(); len(s.folders.Skills) == 0 {
		return files, nil
	}
	return scope.New(s.folders)
}

func (s *setup) newPolicy(files *scope.Scope) (*guard.Policy, error) {
	spec := s.spec
	policy := &guard.Policy{
		Disallowed:     spec.DisallowedTools,
		Allowed:        spec.AllowedTools,
		Ask:            spec.AskTools,
		UntrustedTools: spec.Untrusted.Tools,
		Subagents:      slices.Sorted(maps.Keys(s.subagents)),
		Scope:          files,
		Secrets:        s.mask,
		FullSandbox:    cmp.Or(spec.Sandbox, SandboxFull) == SandboxFull,
		Limits: guard.Limits{
			Turns:     int64(cmp.Or(spec.Limits.MaxTurns, defaultMaxTurns)),
			Tokens:    int64(cmp.Or(spec.Limits.MaxTokens, NoLimit)),
			Subagents: int64(cmp.Or(spec.Limits.MaxSubagents, defaultMaxSubagents)),
		},
	}
	var faults [4]error
	policy.Web, faults[0] = netrule.Parse(spec.Web.AllowedDomains)
	policy.ShellHosts, faults[1] = netrule.Parse(spec.Shell.AllowedHosts)
	policy.PlanFiles, faults[2] = files.Patterns(spec.PlanFiles)
	if len(spec.Untrusted.Paths) > 0 {
		policy.UntrustedPaths, faults[3] = files.Patterns(spec.Untrusted.Paths)
	}
	return policy, errors.Join(faults[:]...)
}

// declaredMode is the mode that a new run starts in.
func (s *setup) declaredMode() Mode { return cmp.Or(s.options.Mode, s.spec.Mode, Guided) }
