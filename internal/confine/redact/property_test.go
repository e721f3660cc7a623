package redact

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
)

func pick(random *rand.Rand, alphabet string, count int) string {
	runes := []rune(alphabet)
	var out strings.Builder
	for range count {
		out.WriteRune(runes[random.IntN(len(runes))])
	}
	return out.String()
}

// spellAtRandom encodes a value or not, and then escapes it up to twice.
func spellAtRandom(random *rand.Rand, value string) string {
	padded := []byte(pick(random, "user:", random.IntN(4)) + value + pick(random, "@host", random.IntN(4)))
	text := []string{
		value, value, value,
		hex.EncodeToString(padded),
		strings.ToUpper(hex.EncodeToString(padded)),
		base64.RawURLEncoding.EncodeToString(padded),
		wrap(base64.StdEncoding.EncodeToString(padded), 4+random.IntN(73), "\n"),
	}[random.IntN(7)]
	for layer := range random.IntN(3) {
		escapes := []func(string) string{insideJSON, url.PathEscape, allUnicodeEscapes, url.QueryEscape}
		if layer > 0 {
			escapes = escapes[:3] // a + for a space is the innermost layer's to write
		}
		text = escapes[random.IntN(len(escapes))](text)
	}
	return text
}

func allUnicodeEscapes(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		fmt.Fprintf(&out, `\u%04x`, unit)
	}
	return out.String()
}

func TestNoSpellingOfARandomSecretSurvivesAnySplit(t *testing.T) {
	const ordinary = "abcdefgh  \n\\\\%%2u\"[]-=é"
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		secret := func() string {
			const visible = `abcdefnrtuxABCDEF0123456789+/=_-"'\\%%&<>~?é😀`
			return pick(random, visible, 7) + pick(random, visible+" \n", random.IntN(40)) + pick(random, visible, 1)
		}
		value := secret()
		r := redactor(t, value, secret(), secret())
		filling := func() string { return pick(random, ordinary, random.IntN(1<<random.IntN(10))) }
		before, after := filling()+" ", " "+filling()
		spelt := spellAtRandom(random, value)
		size := func() int { return 1 + random.IntN(1+random.IntN(60)) }

		got := r.String(before + "|" + spelt + "|" + after)
		parts := strings.Split(got, "|")
		left, right, masked := strings.Cut(parts[1], mask)
		// Only the spelling of the padding may be left, which is at most a few escaped digits.
		if rest := unescapedSize(left + right); !masked || parts[0] != before || parts[2] != after || rest > 14 {
			t.Fatalf("seed %d: %q as %q gave %q", seed, value, spelt, parts[1])
		}
		if _, held := r.Holds(got); held || r.String(got) != got {
			t.Fatalf("seed %d: masking %q is not the end of it", seed, spelt)
		}
		if split := streamed(r, before+"|"+spelt+"|"+after, size); split != got {
			t.Fatalf("seed %d: %q in chunks gave\n%q, not\n%q", seed, value, split, got)
		}
		if clean := before + after; r.String(clean) != clean || streamed(r, clean, size) != clean {
			t.Fatalf("seed %d: text without a secret was changed", seed)
		}
	}
}

// unescapedSize counts the visible characters of text, by the standard library's decoders.
func unescapedSize(text string) int {
	for range 2 {
		_ = json.Unmarshal([]byte(`"`+text+`"`), &text)
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
	}
	return len(strings.Join(strings.Fields(text), ""))
}

func FuzzMasking(f *testing.F) {
	f.Add(value, `a\u00`, "%2", uint8(3))
	f.Add("redacted", "[", ":KEY]", uint8(1))
	f.Add("abababab", "ab"+beginLine+"\n"+filler(64), "ghp_"+filler(36)+endLine, uint8(7))
	f.Fuzz(func(t *testing.T, secret, before, after string, size uint8) {
		r, err := New([]Secret{{"KEY", secret}})
		if err != nil || !Maskable(secret) {
			t.Skip()
		}
		text := before + secret + after
		whole := r.String(text)
		if again := r.String(whole); again != whole {
			t.Errorf("masked once %q, twice %q", whole, again)
		}
		for _, got := range []string{whole, streamed(r, text, func() int { return int(size) + 1 })} {
			for _, piece := range r.known.Load().masks.between([]byte(got)) {
				if strings.Contains(string(piece), secret) {
					t.Errorf("%q holds the secret", got)
				}
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":["\u0031\u00323456789",12345678e1,"\\"],"12345678":true}`)
	r := redactor(f, "12345678")
	f.Fuzz(func(t *testing.T, document string) {
		got := r.JSON([]byte(document))
		if json.Valid([]byte(document)) && !json.Valid(got) || strings.Contains(string(got), "12345678") {
			t.Errorf("got %q", got)
		}
	})
}
