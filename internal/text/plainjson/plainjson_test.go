package plainjson

import "testing"

func TestWellFormed(t *testing.T) {
	for text, want := range map[string]string{
		`"a\ud83c"`:            `"a\ufffd"`,
		`"\uDF89b"`:            `"\ufffdb"`,
		`"\ud83c\ud83c\udf89"`: `"\ufffd\ud83c\udf89"`,
		`"\udf89\ud83c\n"`:     `"\ufffd\ufffd\n"`,
		`"\\\ud83c"`:           `"\\\ufffd"`,
		`"\\ud83c \ud55c"`:     `"\\ud83c \ud55c"`,
	} {
		if got := string(WellFormed([]byte(text))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
