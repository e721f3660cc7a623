package office

import (
	"fmt"
	"strings"
	"sync"
	"unicode"
)

// Files store a character of a symbol font either as its code, or as that plus this offset.
const privateUse = 0xf000

// symbolFont holds what Adobe's Symbol encoding has at the codes from 0x20 on. A NUL stands for a piece of a large bracket, or for none.
var symbolFont = sync.OnceValue(func() []rune {
	return []rune(" !∀#∃%&∍()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼" + strings.Repeat("\x00", 33) +
		"€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…\x00\x00↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑" + strings.Repeat("\x00", 11) + "〉∫")
})

// dingbats holds the pictures that forms and lists use, by font and code.
var dingbats = sync.OnceValue(func() map[string]map[rune]rune {
	return map[string]map[rune]rune{
		"wingdings": {
			0x4a: '☺', 0x4c: '☹', 0x6c: '●', 0x6e: '■', 0x6f: '☐', 0x70: '☐', 0x71: '☐', 0x72: '☐', 0x78: '☒', 0xa1: '○', 0xa7: '▪', 0xa8: '☐',
			0xd8: '➢', 0xdf: '←', 0xe0: '→', 0xe1: '↑', 0xe2: '↓', 0xe7: '←', 0xe8: '→', 0xfb: '✗', 0xfc: '✓', 0xfd: '☒', 0xfe: '☑',
		},
		"wingdings 2": {0x4f: '✗', 0x50: '✓', 0x51: '☒', 0x52: '☑', 0x53: '☒', 0x54: '☒', 0xa3: '☐'},
		"wingdings 3": {},
		"webdings":    {0x61: '✓', 0x63: '☐', 0x72: '✗'},
	}
})

// inFont returns what text looks like in a font that has Greek letters or pictures where others have the alphabet.
func inFont(text, font string) string {
	name := strings.ToLower(font)
	pictures, isDingbat := dingbats()[name]
	isPrivate := func(r rune) bool { return r >= privateUse && r <= privateUse+unicode.MaxLatin1 }
	if name != "symbol" && !isDingbat && !strings.ContainsFunc(text, isPrivate) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		code := r
		if isPrivate(r) {
			code -= privateUse
		}
		shown := pictures[code]
		switch {
		case code <= ' ' || code > unicode.MaxLatin1:
			shown = code
		case name == "symbol":
			shown = itemAt(symbolFont(), int(code-' '))
		case !isDingbat && !isPrivate(r):
			shown = r
		}
		if shown == 0 {
			fmt.Fprintf(&out, "[Symbol %02X of the font %.32q]", code, font)
		} else {
			out.WriteRune(shown)
		}
	}
	return out.String()
}
