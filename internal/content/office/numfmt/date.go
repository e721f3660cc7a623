package numfmt

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const (
	secondsPerDay = 24 * 60 * 60
	lastDay       = 2958465 // the end of the year 9999
)

// unit returns the letter of a symbol for a date or time, or 0.
func (t token) unit() byte {
	if name := strings.TrimPrefix(t.text, "["); !t.literal && name != "" && strings.ContainsAny(name[:1], "ymdhs") {
		return name[0]
	}
	return 0
}

func isDate(tokens []token) bool {
	return slices.ContainsFunc(tokens, func(t token) bool { return t.unit() != 0 })
}

func showDate(tokens []token, days float64, in1904 bool) string {
	if days > lastDay || days < -lastDay {
		return general(days)
	}
	isDuration := !slices.ContainsFunc(tokens, func(t token) bool { return t.unit() == 'y' || t.unit() == 'd' })
	if days < 0 && isDuration {
		return "-" + showDate(tokens, -days, in1904)
	}
	decimals := 0
	if at := index(tokens, "."); at >= 0 {
		decimals = min(places(tokens[at:]), 3)
	}
	scale := math.Pow10(decimals)
	elapsed := int64(math.Round(days*secondsPerDay*scale) * 1000 / scale) // milliseconds
	moment := time.UnixMilli(epoch(days, in1904).UnixMilli() + elapsed).UTC()
	thousandths := moment.Format(".000")[1:]

	var text strings.Builder
	for i, t := range tokens {
		switch {
		case t.is("0") && thousandths != "":
			text.WriteByte(thousandths[0])
			thousandths = thousandths[1:]
		case t.is("am/pm"):
			text.WriteString(moment.Format("PM"))
		case t.is("a/p"):
			text.WriteString(moment.Format("PM")[:1])
		case t.unit() == 0:
			text.WriteString(t.text)
		case t.text[0] == '[':
			fmt.Fprintf(&text, "%0*d", len(t.text)-2, elapsed/map[byte]int64{'h': 3_600_000, 'm': 60_000, 's': 1000}[t.unit()])
		default:
			text.WriteString(field(tokens, i, moment))
		}
	}
	return text.String()
}

func epoch(days float64, in1904 bool) time.Time {
	switch {
	case in1904:
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days >= 0 && days < 60:
		// Excel counts a 29 February 1900 that never was.
		return time.Date(1899, 12, 31, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
}

func field(tokens []token, i int, moment time.Time) string {
	width := len(tokens[i].text)
	padded := func(number int) string { return fmt.Sprintf("%0*d", min(width, 2), number) }
	pick := func(layouts ...string) string { return moment.Format(layouts[min(width, len(layouts))-1]) }
	switch unit := tokens[i].unit(); {
	case unit == 'y':
		return pick("06", "06", "2006")
	case unit == 'd':
		return pick("2", "02", "Mon", "Monday")
	case unit == 's':
		return padded(moment.Second())
	case unit == 'h' && has(tokens, "am/pm", "a/p"):
		return pick("3", "03")
	case unit == 'h':
		return padded(moment.Hour())
	case width <= 2 && (neighbor(tokens, i, -1) == 'h' || neighbor(tokens, i, 1) == 's'):
		return padded(moment.Minute())
	case width == 5:
		return moment.Format("Jan")[:1]
	}
	return pick("1", "01", "Jan", "January")
}

// neighbor returns the nearest unit in one direction, which tells a minute from a month.
func neighbor(tokens []token, i, step int) byte {
	for i += step; i >= 0 && i < len(tokens); i += step {
		if unit := tokens[i].unit(); unit != 0 {
			return unit
		}
	}
	return 0
}
