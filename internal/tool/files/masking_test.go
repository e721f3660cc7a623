package files

import (
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// Grep passes over most files unmasked. If that ever changed a result, the difference would tell something of a secret.
func TestGrepFindsJustWhatTheMaskedTextHolds(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	join := func(count int, parts ...string) (text string) {
		for range 1 + random.IntN(count) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	p, masked := newProject(t, nil), make([]string, 26)
	for i := range masked {
		text := join(5, "a", "7", " ", "\n", "\r\n", secret, secret[:9]+"\n"+secret[9:], secret[:9]+"\n\n"+secret[9:]) + "\n"
		p.write(fmt.Sprintf("sources/%c", 'a'+i), text)
		data, _ := io.ReadAll(p.mask.Reader(strings.NewReader(text)))
		masked[i] = strings.ReplaceAll(string(data), "\r", "")
	}
	for range 400 {
		pattern := join(3, "a", "7", " ", "^", "$", `\b`, `\B`, `\w`, `\w+`, `\s`, ".", `\]`, `\[`, "s3c", "e7d", "TOKEN")
		reference, want := regexp.MustCompile(pattern), ""
		for i, text := range masked {
			for line := range strings.Lines(text) {
				if reference.MatchString(strings.TrimSuffix(line, "\n")) {
					want += fmt.Sprintf("sources/%c\n", 'a'+i)
					break
				}
			}
		}
		if got := strings.TrimPrefix(p.ok("Grep", args{"pattern": pattern}), "No matches.\n"); got != want {
			t.Fatalf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
