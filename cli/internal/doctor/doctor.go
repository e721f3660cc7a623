// Package doctor goes through the checklist for a new agent. It runs none of the project's code.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/wiring"
	"github.com/corral/corral/types"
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

type exam struct {
	*wiring.Setup
	reach   []types.Reach // the agent's first
	servers []server
	mask    *redact.Redactor // also knows the secrets that the owner failed to name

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
	{"untrusted", (*exam).untrustedList},
	{"approvals", (*exam).approvals},
	{"shell", (*exam).shell},
	{"mode", (*exam).mode},
	{"settings", (*exam).settings},
	{"gitignore", (*exam).gitignore},
	{"prompt", (*exam).prohibitions},
	{"idle-rules", (*exam).idleRules},
	{"engine", (*exam).engine},
}

// Examine returns what is amiss, in the checklist's order.
func Examine(ctx context.Context, prepared *wiring.Setup) (findings []Finding, err error) {
	e := &exam{Setup: prepared, reach: prepared.Reach()}
	e.servers = e.readServers()
	if e.mask, err = redact.New(e.secretValues()); err != nil {
		return nil, err
	}
	for _, check := range checklist {
		e.check = check.name
		check.run(e, ctx)
	}
	return e.findings, ctx.Err()
}

// report adds a finding.
func (e *exam) report(level Level, place, fix, format string, args ...any) {
	e.findings = append(e.findings, Finding{e.check, level, e.mask.String(place), e.mask.String(fmt.Sprintf(format, args...)), e.mask.String(fix)})
}

// at returns the place of a key, or of a value under it, in the agent file.
func (e *exam) at(key, value string) string { return cmp.Or(e.Lines.Place(key, value), e.File, key) }

// path returns the real path of a name in the agent file.
func (e *exam) path(name string) string {
	path, _ := e.Policy.Scope.Resolve(name, scope.Read) // a name that loaded resolves
	return path.Real
}

func (e *exam) anyone(can func(types.Reach) bool) bool { return slices.ContainsFunc(e.reach, can) }

func hasShell(reach types.Reach) bool { return reach.Shell != "" }

func writesFiles(reach types.Reach) bool {
	return len(reach.Write) > 0 && slices.ContainsFunc(reach.Tools, func(name string) bool { return tool.Lookup(name).Writes == tool.Folders })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
