// Package doctor goes through the checklist for a new agent. It runs none of the project's code.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/internal/store/runlog"
)

// Level says how much a finding matters.
type Level string

// The levels.
const (
	Problem Level = "problem"
	Note    Level = "note"
)

// Finding holds no secret.
type Finding struct {
	Check string `json:"check"`
	Level Level  `json:"level"`
	Place string `json:"place"`
	Text  string `json:"text"`
	Fix   string `json:"fix"`
}

// Patient is an agent, and where and how it would run.
type Patient struct {
	Agent         *corral.Agent
	File          string // "" for a spec built in Go
	Project, Home string
	Session       corral.SessionOptions
	Endpoint      corral.Endpoint
}

type exam struct {
	Patient
	spec     corral.Spec
	places   *agentfile.File
	reach    []corral.Reach // the agent's first
	files    *scope.Scope   // what any of them may read
	servers  []server
	env      variables.Own
	runs     runlog.Store
	userHome string
	mask     *redact.Redactor

	check    string
	findings []Finding
}

var checklist = []struct {
	name string
	run  func(*exam, context.Context)
}{
	{"folders", (*exam).folders},
	{"secrets", (*exam).secrets},
	{"servers", (*exam).narrowServers},
	{"shell", (*exam).shell},
	{"mode", (*exam).mode},
	{"settings", (*exam).settings},
	{"gitignore", (*exam).gitignore},
	{"prompt", (*exam).prohibitions},
	{"idle-rules", (*exam).idleRules},
	{"engine", (*exam).engine},
}

// Examine returns what is amiss, in the checklist's order.
func Examine(ctx context.Context, patient Patient) ([]Finding, error) {
	e := &exam{Patient: patient, spec: patient.Agent.Spec()}
	if err := e.prepare(); err != nil {
		return nil, err
	}
	for _, check := range checklist {
		e.check = check.name
		check.run(e, ctx)
	}
	return e.findings, ctx.Err()
}

func (e *exam) prepare() (err error) {
	if e.reach, err = e.Agent.Reach(corral.CheckOptions{Session: e.Session}); err != nil {
		return err
	}
	if e.File != "" {
		if e.places, err = agentfile.Read(e.File, new(corral.Spec)); err != nil {
			return err
		}
	}
	if e.env, err = variables.Load(e.Session.EnvFile); err != nil {
		return err
	}
	e.userHome, _ = os.UserHomeDir() // with none, no folder can be it
	e.runs = runlog.Store{Home: e.Home, Agent: e.spec.Name, Dir: absolute(e.Session.RunsDir)}
	e.servers = e.readServers()
	if e.mask, err = redact.New(e.secretValues()); err != nil {
		return err
	}
	config := scope.Config{Project: e.Project, UserHome: e.userHome, Denied: e.spec.DeniedPaths, Private: []string{e.Home, e.runs.Folder()}}
	if e.Session.EnvFile != "" {
		config.Private = append(config.Private, absolute(e.Session.EnvFile))
	}
	for _, reach := range e.reach {
		config.Readable = append(config.Readable, reach.Read...)
	}
	config.Readable = slices.Compact(slices.Sorted(slices.Values(config.Readable)))
	e.files, err = scope.New(config)
	return err
}

func absolute(path string) string {
	if path != "" {
		path, _ = filepath.Abs(path) // Reach has done the same, and would have failed
	}
	return path
}

// report adds a finding.
func (e *exam) report(level Level, place, fix, format string, args ...any) {
	e.findings = append(e.findings, Finding{e.check, level, e.mask.String(place), e.mask.String(fmt.Sprintf(format, args...)), e.mask.String(fix)})
}

// at returns the place of a key, or of a value under it, in the agent file.
func (e *exam) at(key, value string) string { return cmp.Or(e.places.Place(key, value), e.File, key) }

// path returns the real path of a name in the agent file.
func (e *exam) path(name string) string {
	path, _ := e.files.Resolve(name, scope.Read) // a name that loaded resolves
	return path.Real
}

func (e *exam) variable(name string) string {
	value, _ := e.env.Lookup(name)
	return value
}

func (e *exam) readsProject() bool {
	return e.spec.SettingSources == nil || len(e.spec.SettingSources) > 0
}

func (e *exam) anyone(can func(corral.Reach) bool) bool { return slices.ContainsFunc(e.reach, can) }

func hasShell(reach corral.Reach) bool { return reach.Shell != "" }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
