package dispatch

import (
	"errors"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/tool"
)

func TestAnErrorHoldsOnlyText(t *testing.T) {
	mask, err := redact.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	screenshot := tool.Result{Media: []tool.Media{{Type: "image/png", Data: []byte("pixels")}}}
	block := (&call{id: "1"}).forModel(mask, screenshot, errors.New("no such button"))
	if !block.IsError || len(block.Content) != 1 || !strings.Contains(block.Content[0].Text, "no such button\n[The image/png") {
		t.Errorf("got %+v", block)
	}
}

func TestTheNoteOfChangedFilesIsMaskedBeforeItIsCut(t *testing.T) {
	const secret = "0123456789abcdefghijklmnopqrstuv"
	mask, err := redact.New([]redact.Secret{{Name: "TOKEN", Value: secret}})
	if err != nil {
		t.Fatal(err)
	}
	for padding := 1960; padding < 2000; padding++ {
		if note := changedNote(mask, tool.Changed{Paths: []string{strings.Repeat("-", padding) + secret}}); strings.Contains(note, "-0123") {
			t.Fatalf("the note ends in %q", note[padding:])
		}
	}
}
