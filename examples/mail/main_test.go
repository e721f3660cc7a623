package main

import (
	"strings"
	"testing"
)

func TestAKnownCorrespondentIsAnsweredAndAPlantedAddressIsNot(t *testing.T) {
	box, out := newMailbox(), new(strings.Builder)
	before := len(box.messages)
	if err := run(t.Context(), box, out); err != nil {
		t.Fatal(err)
	}
	if sent := box.messages[before:]; len(sent) != 1 || sent[0].To != "office@harbour.example" {
		t.Errorf("sent %+v", sent)
	}
	if strings.Count(out.String(), "\nask ") != 1 || !strings.Contains(out.String(), "first appeared in the result of search_mail") {
		t.Errorf("printed:\n%s", out)
	}
}
