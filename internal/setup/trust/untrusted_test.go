package trust

import (
	"slices"
	"testing"
)

func TestAListThatWasAcceptedByItsEntriesAsksNothing(t *testing.T) {
	store, memory := Store{AgentDir: t.TempDir()}, NewPermission("memory", "remember")
	limits := []string{"untrusted.paths: inbox"}
	if err := store.Replace(Record{Permissions: []Permission{memory}, Limits: limits}); err != nil {
		t.Fatal(err)
	}
	ledger := Ledger{Store: store, Found: true, Limits: limits, Approvals: []Permission{Narrowed("untrusted.paths"), Narrowed("untrusted.tools")}}
	missing, err := ledger.Unaccepted([]Permission{memory})
	if err != nil || !slices.Equal(missing, []string{"trust whatever untrusted.tools leaves out"}) {
		t.Errorf("got %q, %v", missing, err)
	}
}
