package runfiles_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/runstore"
)

var (
	run   = runstore.Run{Owner: runstore.Owner{Agent: "tutor"}, ID: "ticket-7"}
	first = runstore.Change{Transcript: []byte(`{}`), Conversation: []byte(`{}`), Head: []byte(`{}`)}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALineIsTakenBackIfTheHeadCannotFollow(t *testing.T) {
	store := runfiles.Store{Home: t.TempDir()}
	writer, err := store.Create(t.Context(), run, first)
	must(t, err)
	must(t, writer.Close(t.Context()))
	writer, err = store.Open(t.Context(), run, false)
	must(t, err)
	defer writer.Close(t.Context())
	must(t, os.Remove(filepath.Join(store.RunDir(run), runfiles.HeadFile)))
	if writer.Append(t.Context(), first) == nil {
		t.Error("the append succeeded")
	}
	for _, name := range []string{runfiles.TranscriptFile, runfiles.ConversationFile} {
		if text, _ := os.ReadFile(filepath.Join(store.RunDir(run), name)); string(text) != "{}\n" {
			t.Errorf("%s = %q", name, text)
		}
	}
}

func TestAnAppendIsRefusedIfTheLogHasGrown(t *testing.T) {
	store := runfiles.Store{Home: t.TempDir()}
	writer, err := store.Create(t.Context(), run, first)
	must(t, err)
	defer writer.Close(t.Context())
	must(t, os.WriteFile(filepath.Join(store.RunDir(run), runfiles.TranscriptFile), []byte("{}\n{}\n"), 0o600))
	if err := writer.Append(t.Context(), first); !errors.Is(err, runstore.ErrBusy) {
		t.Errorf("got %v", err)
	}
}

func TestCreateReplacesOnlyAnEmptyRun(t *testing.T) {
	for name, want := range map[string]error{runfiles.TranscriptFile: nil, "photo.jpg": runstore.ErrExists} {
		store := runfiles.Store{Home: t.TempDir()}
		must(t, os.MkdirAll(store.RunDir(run), 0o700))
		must(t, os.WriteFile(filepath.Join(store.RunDir(run), name), []byte(`{"vers`), 0o600))
		writer, err := store.Create(t.Context(), run, first)
		if !errors.Is(err, want) {
			t.Errorf("with %s: got %v, want %v", name, err, want)
		}
		if err == nil {
			must(t, writer.Close(t.Context()))
		}
	}
}
