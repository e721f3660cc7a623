package setup

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gateway"
	"github.com/corral/corral/internal/confine/gitignore"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool/mcp"
	"github.com/corral/corral/spec"
)

// Options set one session apart from the agent's others. See corral.SessionOptions.
type Options struct {
	Home, Project    string
	RunsDir, EnvFile string
	WorkingDir       string
	Servers          map[string]spec.MCPServer
	Mode             spec.Mode
	Engine           spec.Engine
	Model            string
	Limits           spec.Limits
	OutputSchema     json.RawMessage
	Secrets          map[string]string
	Resume           string
	Continue         bool
	Tenant, ID       string
	SharedFolders    bool
	TakeOver         bool
	HTTPClients      map[string]*http.Client
	NoModel          bool
	// Unconfined supposes that another program carries the calls out.
	Unconfined bool
}

// Setup is everything that can be known about a session without starting a process or creating a file. A Setup
// never changes. A real run and a check use the same Setup, and so give the same verdicts.
type Setup struct {
	Workspace
	Options Options

	Engine *engines.Choice
	Output *Output // nil for an answer in words
	Runs   runlog.Store

	Plan      *servers.Plan               // what servers and extensions bring
	Servers   []mcp.Server                // to start
	Subagents map[string]project.Subagent // the spec's, the project's and the extensions'
	Texts     *project.Project            // instructions, skills and commands

	Secrets  []redact.Secret
	Mask     *redact.Redactor
	Folders  scope.Config
	Policy   *guard.Policy
	Gateway  *gateway.Gateway // serves shell.http; nil if that list is empty
	Warnings []string

	agentHome string // as Load was given it; the session may have another
}

// Resolve works out the set-up of one session.
func (a *Agent) Resolve(options Options) (*Setup, error) {
	s, err := a.withOptions(options)
	if err != nil {
		return nil, err
	}
	if err := s.Check(); err != nil {
		return nil, err
	}
	config, err := s.serverConfig()
	if err != nil {
		return nil, err
	}
	s.Plan = config.Plan()
	if err := s.gatherSecrets(); err != nil {
		return nil, err
	}
	s.Folders = s.scopeConfig(config.Ledger, s.Plan.Control)
	files, err := s.openScope()
	if err == nil {
		s.gatherSubagents()
		s.Policy, err = s.newPolicy(files)
	}
	if err == nil {
		err = s.checkHome()
	}
	if err != nil {
		return nil, Invalid(err)
	}
	if err := s.CheckPrices(s.Engine.Model); err != nil {
		return nil, err
	}
	s.Gateway = s.newGateway()
	s.Servers = s.Plan.Servers(files, s.Folders)
	s.Warnings = slices.Concat(s.Warnings, s.Plan.Warnings, s.shellWarnings())
	return s, nil
}

// withOptions begins a set-up: it puts the agent where the options say.
func (a *Agent) withOptions(options Options) (s *Setup, err error) {
	s = &Setup{Workspace: a.workspace, Options: options, agentHome: a.workspace.Home}
	s.offeredServers = options.Servers
	var v validator
	checkWord(&v, "mode", &s.Options.Mode, modes...)
	checkWord(&v, "engine", &s.Options.Engine, engineNames()...)
	v.limits(options.Limits)
	if options.Continue && options.Resume != "" {
		v.fail("resume", "", "name a run to resume or continue the latest, not both")
	}
	if options.ID != "" && (options.Continue || options.Resume != "") {
		v.fail("ID", "", "it names the run by itself; leave Resume and Continue out")
	} else if options.ID != "" {
		v.faults = append(v.faults, runlog.CheckID(options.ID))
	}
	v.faults = append(v.faults, s.place(options))
	if options.EnvFile != "" {
		s.Options.EnvFile, err = filepath.Abs(options.EnvFile)
		v.faults = append(v.faults, err)
	}
	s.Runs, err = s.RunStore(options.RunsDir)
	s.Runs.TakeOver, v.faults = options.TakeOver, append(v.faults, err)
	s.Runs.AnyProject = s.runsCanMove()
	s.Output, err = parseOutput(options.OutputSchema)
	v.faults = append(v.faults, err)
	envFile, err := variables.Load(s.Options.EnvFile)
	s.Variables = variables.Own{Values: maps.Clone(envFile), Only: options.Secrets != nil || options.Tenant != ""}
	maps.Copy(s.Variables.Values, options.Secrets)
	if err := errors.Join(append(v.faults, err)...); err != nil {
		return nil, Invalid(err)
	}
	return s, Invalid(s.chooseEngine(envFile))
}

// openScope reads the project's texts, which obey the scope's denials, and adds their skills' folders to it.
func (s *Setup) openScope() (*scope.Scope, error) {
	files, err := scope.New(s.Folders)
	if err != nil {
		return nil, err
	}
	thirdParty := func(actual string) bool {
		return files.IsThirdParty(actual) || gitignore.InIgnoredFolder(files, actual)
	}
	config := project.Config{Plugins: s.Plan.Plugins, Hidden: files.Hidden, ThirdParty: thirdParty}
	config.Readable = func(path string) bool { return files.Right(path) != scope.NoRight }
	if s.ReadsProject() {
		config.Root = s.Project
	}
	var warnings []string
	s.Texts, warnings = project.Load(config)
	s.Warnings = slices.Concat(s.Warnings, files.Warnings(), warnings)
	s.Folders.Skills = s.Texts.SkillDirs()
	if len(s.Folders.Skills) == 0 {
		return files, nil
	}
	return scope.New(s.Folders)
}
