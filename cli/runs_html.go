package cli

import (
	"bufio"
	"cmp"

	"github.com/corral/corral/cli/internal/report"
	"github.com/corral/corral/internal/store/runlog"
)

// showPage writes a run as one HTML page.
func (r *pastRuns) showPage(id string) (runlog.Summary, error) {
	review, err := r.undo.Run(id).Review()
	if err != nil {
		r.warn("the page has no diffs: " + err.Error())
	}
	run := report.Run{Requests: r.store.Requests(id), Changes: review}
	run.Summary = r.store.Read(id, func(entry runlog.Entry) { run.Entries = append(run.Entries, entry) })
	out := bufio.NewWriter(r.stdout)
	return run.Summary, cmp.Or(report.Write(out, run), out.Flush())
}
