package sandbox

import (
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

// A project may lie inside the system's folders, as /usr/src/app does in many a container.
func TestAClosedFolderInsideTheSystemsIsEmpty(t *testing.T) {
	if err := Probe(Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	var output strings.Builder
	process, err := Start(t.Context(), Command{
		Args: []string{"sh", "-c", "ls; cat note; echo x > note"}, Env: SystemEnv(), Dir: "/usr/share", Stdout: &output,
		Confinement: Confinement{Closed: []string{"/usr/share"}, Files: map[string]string{"/usr/share/note": "given"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := process.Wait(); err == nil || output.String() != "note\ngiven" {
		t.Errorf("got %.200q and %v, want only the given file, read-only", &output, err)
	}
}
