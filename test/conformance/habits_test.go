package conformance

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestValuesThatComeAsTextAreTaken(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.write("drafts/a.txt", "1 1\n")
		r.play(scripted.Use("Edit", `{"file_path":"drafts/a.txt","old_string":"1","new_string":"2","replace_all":"true"}`))
		r.send("Go.")
		if got := r.read("drafts/a.txt"); got != "2 2\n" {
			r.Errorf("the file holds %q", got)
		}
		for _, event := range r.events {
			if event.Type == corral.ToolDecision && !strings.Contains(string(event.Input), `"replace_all":true`) {
				r.Errorf("the guard saw %s", event.Input)
			}
		}
	})
}

func TestHalfASurrogatePairIsNotSentBack(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.play(scripted.Use("Grep", `{"pattern":"well done \ud83c"}`))
		r.send("Go.")
		r.resume()
		r.send("Again.")
		r.wantSent("well done")
		for _, request := range r.model.Requests() {
			if strings.Contains(request.Body, "ud83c") {
				r.Error("the API would have refused a request")
			}
		}
	})
}

var failingEdit = scripted.Use("Edit", `{"file_path":"drafts/tides.txt","old_string":"six","new_string":"ten"}`)

func TestAModelThatRepeatsAFailingCallIsToldAndStopped(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.play(slices.Repeat([]scripted.Turn{readTides, failingEdit}, 20)...)
		if _, err := r.try(r.Context(), "Go."); !errors.Is(err, corral.ErrLimit) || len(r.model.Requests()) != 16 {
			r.Fatalf("%v, after %d requests", err, len(r.model.Requests()))
		}
		r.wantSent("the same failing call 3 times", "the same failing call 7 times")
	})
}

func TestACallMayFailAgainAfterEachChange(t *testing.T) {
	onEngines(t, []string{"api"}, func(r *trial) {
		r.play(slices.Repeat([]scripted.Turn{failingEdit, writeNote}, 10)...)
		r.send("Go.")
		r.wantNotSent("the same failing call")
	})
}
