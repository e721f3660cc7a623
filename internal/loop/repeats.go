package loop

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
)

const repeatNote = "You have repeated the same failing call %d times, and nothing has changed in between. " +
	"Do something else, or say what is in the way. If you go on repeating it, you will be stopped."

// failures counts, by a digest of the call, the turns in which it failed since anything last changed.
type failures map[[sha256.Size]byte]int

// checkRepeats counts a turn's failures, and tells or stops a model that is going round in a circle.
func (l *Loop) checkRepeats(failed failures, calls, results []convo.Block) error {
	if len(failed) == 0 && !slices.ContainsFunc(results, func(result convo.Block) bool { return result.IsError }) {
		return nil
	}
	tools, now := l.Tools(), failures{}
	for i, call := range calls {
		key := sha256.Sum256(append([]byte(call.Name+" "), call.Input...))
		changes := func(t *tool.Tool) bool { return t.Name == call.Name && !t.ReadOnly }
		switch {
		case results[i].IsError:
			now[key] = failed[key] + 1
		case slices.ContainsFunc(tools, changes): // tests that failed may well be run again after an edit
			clear(failed)
			clear(now)
		default:
			delete(failed, key)
		}
	}
	most := 0
	for key, times := range now {
		failed[key], most = times, max(most, times)
	}
	tell, err := guard.Repeats(most)
	if !tell {
		return err
	}
	return l.add(convo.Say(convo.System, fmt.Sprintf(repeatNote, most)))
}
