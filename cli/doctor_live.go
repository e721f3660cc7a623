package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/corral/corral/cli/internal/doctor"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/wiring"
)

// doctorLive tries the model, and reports whether every check is free of problems.
func (a *app) doctorLive(ctx context.Context, prepared *wiring.Setup, asJSON bool) (sound bool, err error) {
	live, err := doctor.NewLive(prepared, func(cause string) { a.warn("Asking the model again: " + cause) })
	if err != nil {
		return false, err
	}
	fmt.Fprintln(a.stderr, printable.Line(live.Estimate()))
	findings, err := live.Run(ctx)
	if err != nil {
		return false, err
	}
	const row = "%-14s%-9s%s\n"
	if !asJSON {
		fmt.Fprintf(a.stdout, "\n"+row, "CHECK", "RESULT", "DETAIL")
	}
	sound = true
	for _, finding := range findings {
		sound = sound && finding.Level != doctor.Problem
		if asJSON {
			if err := a.printJSON(finding); err != nil {
				return false, err
			}
			continue
		}
		fmt.Fprintf(a.stdout, row, strings.TrimPrefix(finding.Check, "live-"), finding.Level, printable.Line(finding.Text))
		if finding.Fix != "" {
			fmt.Fprintf(a.stdout, row, "", "", "Fix: "+printable.Line(finding.Fix))
		}
	}
	if live.Usage.CostUSD > 0 {
		fmt.Fprintf(a.stderr, "The requests used %d tokens, and cost $%.4f.\n", live.Usage.Tokens(), live.Usage.CostUSD)
	}
	return sound, nil
}
