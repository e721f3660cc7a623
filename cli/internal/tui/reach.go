package tui

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/printable"
)

// ReachInWords says what an agent can get at, a line for each kind.
func ReachInWords(reach corral.Reach, spec corral.Spec, project string) string {
	var text strings.Builder
	row := func(label string, values ...string) {
		fmt.Fprintf(&text, "  %-8s %s\n", label, printable.Line(cmp.Or(strings.Join(values, ", "), "nothing")))
	}
	fmt.Fprintln(&text, printable.Line(reach.Agent))
	row("reads", relative(project, reach.Read)...)
	row("writes", relative(project, reach.Write)...)
	if len(spec.DeniedPaths) > 0 && len(reach.Read) > 0 {
		row("except", spec.DeniedPaths...)
	}
	if len(spec.AskPaths) > 0 && len(reach.Write) > 0 {
		row("asks for", spec.AskPaths...)
	}
	switch reach.Shell {
	case "":
		row("runs")
	case corral.SandboxOff:
		row("runs", "commands with no sandbox, which none of these lines binds")
	default:
		row("runs", fmt.Sprintf("commands, in the %s sandbox", reach.Shell))
	}
	row("reaches", reach.Hosts...)
	if len(reach.Servers) > 0 {
		row("servers", reach.Servers...)
	}
	row("tools", reach.Tools...)
	for _, name := range slices.Sorted(maps.Keys(reach.AllowedCalls)) {
		row("unasked", name+" with "+reach.AllowedCalls[name].String())
	}
	return text.String()
}

// relative shortens the real paths that are inside the project.
func relative(project string, paths []string) (short []string) {
	if resolved, err := realpath.Resolve(project); err == nil {
		project = resolved
	}
	for _, path := range paths {
		if inside, err := filepath.Rel(project, path); err == nil && filepath.IsLocal(inside) {
			path = inside
		}
		short = append(short, path)
	}
	return short
}
