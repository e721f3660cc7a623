package loop

import (
	"cmp"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// History gives visit the events of a run's transcript whose Seq is above after, and fails if they
// do not verify. It returns the Seq of the last entry that it read, which need not be an event.
func History(runs runlog.Store, id string, after int64, visit func(dispatch.Event)) (last int64, err error) {
	// Earlier releases stored no Answer or Denied, so those are also worked out here.
	var answer string
	var denied int
	last = after
	err = runs.ReadAfter(id, after, func(entry runlog.Entry) {
		last = entry.Seq
		switch {
		case entry.Kind == runlog.Started, entry.Kind == runlog.Prompt && entry.Text == "":
			return
		case entry.Asking > 1: // each session that takes a question up records it
			return
		case entry.Kind == runlog.Said && entry.Agent == runs.Agent:
			answer = entry.Text
		case entry.CountsAsDenial():
			denied++
		case entry.Kind == runlog.Finished:
			entry.Answer, entry.Denied = cmp.Or(entry.Answer, answer), cmp.Or(entry.Denied, denied)
			answer, denied = "", 0
		}
		visit(dispatch.Event{Entry: entry})
	})
	return last, err
}
