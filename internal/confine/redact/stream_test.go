package redact

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestStreamHoldsBackOnlyWhatMayBeASecret(t *testing.T) {
	stream := redactor(t, "abcd-1234").Stream()
	for _, step := range [][2]string{
		{"Hello, world!", "Hello, world!"},
		{" key=abcd-", " key="},
		{"12, ", "abcd-12, "},
		{"key=abcd-", "key="},
		{"1234!", mask + "!"},
		{" key=ab", " key="},
	} {
		if got := stream.Add(step[0]); got != step[1] {
			t.Errorf("Add(%q) = %q, want %q", step[0], got, step[1])
		}
	}
	if got := stream.Flush() + "|" + stream.Add("cd-1234!"); got != "ab|cd-1234!" {
		t.Errorf("across Flush: %q", got)
	}
}

func TestStreamSplitsNoCharacter(t *testing.T) {
	// In UTF-16, this value starts with the byte that é ends with in UTF-8.
	if got := redactor(t, "©bcd-1234").Stream().Add("!é"); got != "!" {
		t.Errorf("got %q", got)
	}
}

func TestStreamMemoryIsBounded(t *testing.T) {
	for name, c := range map[string]struct{ start, fill string }{
		"blanks after the start of a value": {"aaaa", "\x00"},
		"a value without end":               {"", "a"},
		"a token without end":               {"ghp_", "x"},
		"a key without end":                 {beginLine + "\n", "x"},
	} {
		stream := redactor(t, "aaaaaaaa").Stream()
		stream.Add(c.start)
		chunk := strings.Repeat(c.fill, maxHeld/2)
		for range 5 {
			if out := stream.Add(chunk); strings.Contains(out, "aaaaaaaa") {
				t.Errorf("%s: the value got out", name)
			}
		}
		if held := len(stream.text); held > 2*maxHeld {
			t.Errorf("%s: %d bytes are held", name, held)
		}
	}
}

func TestReaderWithholdsAPossibleSecretAfterAnError(t *testing.T) {
	failure := errors.New("disk failed")
	source := io.MultiReader(strings.NewReader("key=abcd-123"), iotest.ErrReader(failure))
	got, err := io.ReadAll(redactor(t, "abcd-1234").Reader(source))
	if string(got) != "key=" || !errors.Is(err, failure) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReaderKeepsLaterLinesInPlace(t *testing.T) {
	source := strings.NewReader("1\nk=line-one\nline-two\n4\n")
	if err := iotest.TestReader(redactor(t, "line-one\nline-two").Reader(source), []byte("1\nk="+mask+"\n"+mask+"\n4\n")); err != nil {
		t.Error(err)
	}
}
