package cli

import (
	"bufio"
	"cmp"

	"github.com/corral/corral/cli/internal/report"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
)

// showPage writes a run as one HTML page.
func (r *pastRuns) showPage(id string) (runlog.Summary, error) {
	run := report.Run{Requests: r.store.Requests(id), Diff: func(call string) string {
		summary, _ := r.undo.Run(id).Changes(undo.Selection{Call: call}) // the page says so if there is no diff
		return summary.Diff
	}}
	run.Summary = r.store.Read(id, func(entry runlog.Entry) { run.Entries = append(run.Entries, entry) })
	out := bufio.NewWriter(r.stdout)
	return run.Summary, cmp.Or(report.Write(out, run), out.Flush())
}
