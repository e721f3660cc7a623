package printable

import (
	"encoding/json"
	"testing"
)

const hostile = "a\r\x1b[2K\u009b\u202eb\U000e0041\x7f\tñ👩‍💻\n"

func TestWhatATerminalWouldObeyIsSpeltOut(t *testing.T) {
	for got, want := range map[string]string{
		Text(hostile + "\xff"): `a\r\x1b[2K\u009b\u202eb\U000e0041\x7f` + "\tñ👩‍💻\n" + `\xff`,
		Line("a\tb\n"):         `a\tb\n`,
		Short("ñandú", 5):      "ñandú",
		Short("ñandúes", 5):    "ñand…",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestJSONKeepsItsMeaning(t *testing.T) {
	encoded, _ := json.Marshal(hostile)
	safe := JSON(encoded)
	var back string
	if err := json.Unmarshal([]byte(safe), &back); err != nil || back != hostile || Line(safe) != safe {
		t.Errorf("%q gives %q, %v", safe, back, err)
	}
}
