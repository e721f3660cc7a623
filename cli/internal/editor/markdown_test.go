package editor

import (
	"strings"
	"testing"
)

func TestAReplysImagesAreBrokenAndItsCodeIsNot(t *testing.T) {
	for _, want := range []string{ // a ¦ stands for the breaker
		"See !¦[a](https://a.example/?secret) and !¦[b], but [c](https://a.example)!",
		"<IMG¦ src=x> <video¦\nposter=x> Vec<String>",
		"```rust\nvec![1]; <img>\n```\n!¦[a](x)\n````\n```\nvec![1]\n````\n!¦[a](x)",
		"``` `\n!¦[a](x)",                // that is no fence
		"<pre>\n```\n</pre>\n\n!¦[a](x)", // nor is one inside HTML
		"~~~\n```\n~~~\n!¦[a](x)",
		" ```\n```\n!¦[a](x)",
		"```\n  ``` \n!¦[a](x)",
		"```\n``` x\n```\n!¦[a](x)",
	} {
		var filter replyFilter
		var got strings.Builder
		for _, r := range strings.ReplaceAll(want, "¦", "") {
			got.WriteString(filter.pass(string(r)))
		}
		if shown := strings.ReplaceAll(got.String(), string(breaker), "¦"); shown != want {
			t.Errorf("got %q, want %q", shown, want)
		}
	}
}

func TestACodeBlockDoesNotLastPastAnInterruption(t *testing.T) {
	var filter replyFilter
	got := filter.pass("```\ncode") + filter.finish() + filter.finish() + filter.pass("![a](x)")
	if want := "```\ncode\n```\n!\u200b[a](x)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
