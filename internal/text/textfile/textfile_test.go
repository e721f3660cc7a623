package textfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestReadTakesUnicodeAndNamesTheRest(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keys.env")
	for saved, want := range map[string]string{
		"a\nñ":                        "a\nñ",
		"\xef\xbb\xbfa\r\nñ":          "a\nñ",
		"\xff\xfea\x00\n\x00\xf1\x00": "a\nñ",
		"a\n\xf1":                     "keys.env:2: the text is not UTF-8",
		"\xef\xbb\xbf\xf1":            "keys.env:1: the text is not UTF-8",
		"a\x00=\x00b\x00":             "keys.env:1: the text is not UTF-8",
	} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if text, err := Read(path, 100); text != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %q, %v", saved, text, err)
		}
	}
}
