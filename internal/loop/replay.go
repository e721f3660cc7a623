package loop

import (
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// History gives visit a run's transcript as events, and fails if it does not verify.
func History(runs runlog.Store, id string, visit func(dispatch.Event)) error {
	var answer string
	var denied int
	asked := map[string]bool{}
	summary := runs.Read(id, func(entry runlog.Entry) {
		event := dispatch.Event{Entry: entry}
		switch {
		case entry.Kind == runlog.Started, entry.Kind == runlog.Prompt && entry.Text == "":
			return
		case entry.Kind == runlog.Asked && asked[entry.Question]: // each session that takes it up records it
			return
		case entry.Kind == runlog.Asked:
			asked[entry.Question] = true
		case entry.Kind == runlog.Said && entry.Agent == runs.Agent:
			answer = entry.Text
		case entry.DeniesCall():
			denied++
		case entry.Kind == runlog.Finished:
			event.Answer, event.Denied = answer, denied
			answer, denied = "", 0
		}
		visit(event)
	})
	return summary.Fault()
}
