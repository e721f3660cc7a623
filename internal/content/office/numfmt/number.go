package numfmt

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// precision is how many digits a spreadsheet keeps, so that 0.1+0.2 shows as 0.3.
const precision = 15

func general(number float64) string {
	text := strconv.FormatFloat(number, 'G', precision, 64)
	if size := math.Abs(number); size >= 1e-9 && size < 1e-4 {
		rounded, _ := strconv.ParseFloat(text, 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return text
}

// showNumber formats a number that is not negative.
func showNumber(tokens []token, number float64) string {
	for _, t := range tokens {
		if t.is("%") {
			number *= 100
		}
	}
	if math.IsInf(number, 0) {
		return general(number)
	}
	if at := index(tokens, "general", "@"); at >= 0 {
		return plain(tokens[:at]) + general(number) + plain(tokens[at+1:])
	}
	if !slices.ContainsFunc(tokens, token.isDigit) {
		return plain(tokens)
	}
	if at := index(tokens, "e+", "e-"); at >= 0 {
		return scientific(tokens, at, number)
	}
	if at := index(tokens, "/"); at > 0 && tokens[at-1].isDigit() {
		return fraction(tokens, at, number)
	}
	return decimal(tokens, number)
}

func decimal(tokens []token, number float64) string {
	var kept []token
	grouped := false
	for i, t := range tokens {
		switch {
		case !t.is(",") || !slices.ContainsFunc(tokens[:i], token.isDigit):
			kept = append(kept, t)
		case i+1 < len(tokens) && tokens[i+1].isDigit():
			grouped = true
		default:
			number /= 1000
		}
	}
	before, after, hasPoint := cutAtPoint(kept)
	whole, part := digits(number, places(after))
	text := fillWhole(before, whole, grouped)
	if hasPoint {
		text += "." + fillPart(after, part)
	}
	return text
}

func cutAtPoint(tokens []token) (before, after []token, found bool) {
	if at := index(tokens, "."); at >= 0 {
		return tokens[:at], tokens[at+1:], true
	}
	return tokens, nil, false
}

func places(tokens []token) (count int) {
	for _, t := range tokens {
		if t.isDigit() {
			count++
		}
	}
	return count
}

// digits rounds the decimal that a user typed, halves upward: 1.005 gives 1.01. It gives no needless zeros.
func digits(number float64, places int) (whole, part string) {
	exact, ok := new(big.Rat).SetString(strconv.FormatFloat(number, 'e', precision-1, 64))
	if !ok {
		return general(number), ""
	}
	whole, part, _ = strings.Cut(exact.FloatString(places), ".")
	return strings.TrimLeft(whole, "0"), strings.TrimRight(part, "0")
}

// fillWhole puts digits in their places from the right. The first place takes all that are left.
func fillWhole(tokens []token, whole string, grouped bool) string {
	if zero := index(tokens, "0"); zero >= 0 {
		whole = strings.Repeat("0", max(places(tokens[zero:])-len(whole), 0)) + whole
	}
	left := places(tokens)
	if left == 0 {
		return plain(tokens) + whole
	}
	var text strings.Builder
	for _, t := range tokens {
		if !t.isDigit() {
			text.WriteString(t.text)
			continue
		}
		for left--; len(whole) > left; whole = whole[1:] {
			text.WriteByte(whole[0])
			if grouped && len(whole) > 1 && len(whole)%3 == 1 {
				text.WriteByte(',')
			}
		}
	}
	return text.String()
}

func fillPart(tokens []token, part string) string {
	var text strings.Builder
	for _, t := range tokens {
		switch {
		case t.isDigit() && part != "":
			text.WriteByte(part[0])
			part = part[1:]
		case !t.is("#", "?"):
			text.WriteString(t.text)
		}
	}
	return text.String()
}

func scientific(tokens []token, at int, number float64) string {
	before, after, _ := cutAtPoint(tokens[:at])
	step, exponent := max(places(before), 1), 0
	if number > 1e-300 {
		exponent = int(math.Floor(math.Log10(number)/float64(step))) * step
	}
	if whole, _ := digits(number/math.Pow10(exponent), places(after)); len(whole) > step {
		exponent += step // rounding carried into one more digit
	}
	sign := strings.Trim(tokens[at].text, "e-")
	if exponent < 0 {
		sign = "-"
	}
	power := strconv.Itoa(max(exponent, -exponent))
	return decimal(tokens[:at], number/math.Pow10(exponent)) + "E" + sign + fillWhole(tokens[at+1:], power, false)
}

func fraction(tokens []token, slash int, number float64) string {
	start, end := slash, slash+1
	for start > 0 && tokens[start-1].isDigit() {
		start--
	}
	for end < len(tokens) && strings.Trim(tokens[end].text, "0123456789#?") == "" {
		end++
	}
	whole := 0.0
	if slices.ContainsFunc(tokens[:start], token.isDigit) {
		whole = math.Floor(number)
	}
	below, _ := strconv.ParseFloat(plain(tokens[slash+1:end]), 64)
	if below == 0 {
		below = nearestDenominator(number-whole, min(end-slash-1, 3))
	}
	above := math.Round((number - whole) * below)
	if above == 0 || above == below {
		return strings.TrimSpace(fillWhole(tokens[:start], general(whole+above/below), false)) + plain(tokens[end:])
	}
	return fmt.Sprintf("%s%.0f/%.0f%s", decimal(tokens[:start], whole), above, below, plain(tokens[end:]))
}

func nearestDenominator(number float64, places int) float64 {
	miss := func(below float64) float64 { return math.Abs(number - math.Round(number*below)/below) }
	best := 1.0
	for below := 2.0; below < math.Pow10(places); below++ {
		if miss(below) < miss(best)-1e-12 {
			best = below
		}
	}
	return best
}

func plain(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
	}
	return text.String()
}
