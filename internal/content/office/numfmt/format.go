// Package numfmt shows a spreadsheet's number as its format code says, in English conventions.
package numfmt

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const maxCodeLength = 255 // Excel's own limit

// Format is a format code, such as #,##0.00;(#,##0.00). A nil one is General.
type Format struct{ sections func() []section }

// section is the part of a code that serves one range of numbers.
type section struct {
	tokens    []token
	condition string // such as ">=100"
}

// token is literal text, or a symbol such as 0, %, mm or [h].
type token struct {
	text    string
	literal bool
}

// New returns the format for a code, which is read when first used.
func New(code string) *Format {
	if code == "" || len(code) > maxCodeLength*utf8.UTFMax {
		return nil
	}
	return &Format{sync.OnceValue(func() []section { return parse(code) })}
}

// BuiltIn returns the code that a file refers to by number alone. Where that
// depends on the reader's country, a date is given year first.
func BuiltIn(id int) string {
	switch {
	case id == 14 || id >= 27 && id <= 31 || id == 36 || id >= 50 && id <= 58:
		return "yyyy-mm-dd"
	case id >= 32 && id <= 35:
		return "h:mm:ss"
	}
	return map[int]string{
		1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "$#,##0;($#,##0)", 6: "$#,##0;($#,##0)",
		7: "$#,##0.00;($#,##0.00)", 8: "$#,##0.00;($#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
		15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm",
		37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
		41: "#,##0;(#,##0);-", 42: "$#,##0;$(#,##0);$-", 43: "#,##0.00;(#,##0.00);-", 44: "$#,##0.00;$(#,##0.00);$-",
		45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
	}[id]
}

// Show formats a number. In1904 says that day 0 is the first of 1904, not the eve of 1900.
func (f *Format) Show(number float64, in1904 bool) string {
	if f == nil || math.IsInf(number, 0) || math.IsNaN(number) {
		return general(number)
	}
	chosen, signed := choose(f.sections(), number)
	if !signed {
		number = math.Abs(number)
	}
	if hasEra(chosen.tokens) {
		return isoDate(number, in1904)
	}
	if isDate(chosen.tokens) {
		return strings.TrimSpace(showDate(chosen.tokens, number, in1904))
	}
	text := strings.TrimSpace(showNumber(chosen.tokens, math.Abs(number)))
	if number < 0 && strings.ContainsAny(text, "123456789") {
		return "-" + text
	}
	return text
}

// choose picks the section for a number, and says whether a minus is still to be added.
func choose(sections []section, number float64) (chosen section, signed bool) {
	if sections[0].condition != "" {
		for i, s := range sections {
			if s.condition == "" || holds(s.condition, number) {
				onlyNegatives := s.condition == "<0" || i == 1 && s.condition == "" && !holds(sections[0].condition, -1) && holds(sections[0].condition, 0)
				return s, !onlyNegatives
			}
		}
		return parse("General")[0], true
	}
	switch {
	case number < 0 && len(sections) > 1 && !has(sections[1].tokens, "@"):
		return sections[1], false
	case number == 0 && len(sections) > 2:
		return sections[2], false
	}
	return sections[0], true
}

func holds(condition string, number float64) bool {
	bound, _ := strconv.ParseFloat(strings.TrimLeft(condition, "<>= "), 64)
	return strings.Contains(condition, "<") && number < bound || strings.Contains(condition, ">") && number > bound ||
		strings.Contains(condition, "=") && number == bound
}

func parse(code string) []section {
	sections := []section{{}}
	for code != "" {
		current := &sections[len(sections)-1]
		var next token
		switch code[0] {
		case ';':
			sections, code = append(sections, section{}), code[1:]
		case '[':
			var inside string
			inside, code, _ = strings.Cut(code[1:], "]")
			next = current.bracket(inside)
		case '"':
			next.literal = true
			next.text, code, _ = strings.Cut(code[1:], `"`)
		case '\\', '_', '*':
			_, size := utf8.DecodeRuneInString(code[1:])
			if code[0] == '\\' { // the other two only pad
				next = token{code[1 : 1+size], true}
			}
			code = code[1+size:]
		default:
			next, code = symbol(code)
		}
		if next.text != "" {
			current.tokens = append(current.tokens, next)
		}
	}
	return sections
}

// bracket reads a currency, an elapsed time or a condition. Colours and locales give no token.
func (s *section) bracket(inside string) token {
	lower := strings.ToLower(inside)
	switch {
	case inside == "":
	case inside[0] == '$':
		currency, _, _ := strings.Cut(inside[1:], "-")
		return token{currency, true}
	case strings.Trim(lower, "hms") == "":
		return token{text: "[" + lower + "]"}
	case strings.ContainsAny(inside[:1], "<>="):
		s.condition = inside
	}
	return token{}
}

func symbol(code string) (next token, rest string) {
	for _, word := range []string{"general", "am/pm", "a/p", "e+", "e-"} {
		if len(code) >= len(word) && strings.EqualFold(code[:len(word)], word) {
			return token{text: word}, code[len(word):]
		}
	}
	if strings.ContainsRune("ymdhsYMDHSgeb", rune(code[0])) {
		letter := strings.ToLower(code[:1])
		rest = strings.TrimLeft(code, letter+strings.ToUpper(letter))
		return token{text: strings.Repeat(letter, len(code)-len(rest))}, rest
	}
	first, size := utf8.DecodeRuneInString(code)
	return token{code[:size], !strings.ContainsRune("0#?.,%/@", first)}, code[size:]
}

// is reports whether the token is one of the given symbols.
func (t token) is(symbols ...string) bool { return !t.literal && slices.Contains(symbols, t.text) }

func (t token) isDigit() bool { return t.is("0", "#", "?") }

func index(tokens []token, symbols ...string) int {
	return slices.IndexFunc(tokens, func(t token) bool { return t.is(symbols...) })
}

func has(tokens []token, symbols ...string) bool { return index(tokens, symbols...) >= 0 }
