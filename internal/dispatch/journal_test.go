package dispatch

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/guard/fact"
)

const secret = "a-secret-value"

// fill puts the secret in every text of a value.
func fill(value reflect.Value) {
	switch {
	case !value.CanSet():
	case value.Type() == reflect.TypeFor[json.RawMessage]():
		value.SetBytes(fmt.Appendf(nil, "[%q]", secret))
	case value.Kind() == reflect.String:
		value.SetString(secret)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0))
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case value.Kind() == reflect.Struct:
		for _, field := range value.Fields() {
			fill(field)
		}
	}
}

// unmasked names the fields of a struct that still hold the secret.
func unmasked(value reflect.Value) (names []string) {
	for field, inner := range value.Fields() {
		if field.Anonymous {
			names = append(names, unmasked(inner)...)
		} else if text, _ := json.Marshal(inner.Interface()); strings.Contains(string(text), secret) {
			names = append(names, field.Name)
		}
	}
	return names
}

// The fields that stay hold only Corral's own words, ids and digests, and names from the agent file.
func TestEveryFieldIsMaskedUnlessItIsListedHere(t *testing.T) {
	mask, err := redact.New([]redact.Secret{{Name: "TOKEN", Value: secret}})
	if err != nil {
		t.Fatal(err)
	}
	var event Event
	fill(reflect.ValueOf(&event).Elem())
	var shown Event
	journal := &Journal{Mask: mask}
	journal.Listen(func(event Event) { shown = event })
	journal.Show(event)
	want := []string{"Kind", "Agent", "Action", "Decision", "Rule", "Question", "Digest", "Reply", "Cause", "Mode", "Status"}
	if got := unmasked(reflect.ValueOf(shown)); !slices.Equal(got, want) {
		t.Errorf("an event leaves %q unmasked, want %q", got, want)
	}
	if event.Options[0] != secret {
		t.Error("masking changed the caller's list")
	}

	var f fact.Fact
	fill(reflect.ValueOf(&f).Elem())
	want = []string{"Mode", "DeclaredMode", "Grants", "Vouched", "Approved", "Seen", "Composed", "Spent", "Unknown", "Resolved", "Masks"}
	if got := unmasked(reflect.ValueOf(redact.Fields(mask, f))); !slices.Equal(got, want) {
		t.Errorf("a fact leaves %q unmasked", got)
	}
}
