package tui

import (
	"cmp"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

// IsYes reports whether a line is a yes, in English or Spanish, and nothing else.
func IsYes(line string) bool {
	return slices.Contains([]string{"y", "yes", "si", "sí"}, norm.NFC.String(strings.ToLower(strings.TrimSpace(line))))
}

// IsSpanishS reports whether a line is an s from someone whose other programs take that for yes.
func IsSpanishS(line string) bool {
	return strings.EqualFold(strings.TrimSpace(line), "s") && localeIsSpanish()
}

func localeIsSpanish() bool {
	locale := cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_MESSAGES"), os.Getenv("LANG"))
	return strings.HasPrefix(locale, "es") || strings.HasPrefix(os.Getenv("LANGUAGE"), "es")
}

// notUnderstood says why a line is no answer.
func notUnderstood(line string) string {
	if IsSpanishS(line) {
		return "For yes, type y or sí. To stop the run, type stop."
	}
	return "That is not one of the answers."
}

// choiceRows says how to answer.
func choiceRows(page draw.Page, q corral.Question) []string {
	key := func(text string) string { return page.Paint(draw.Bold, text) }
	if q.Kind == corral.Choose {
		how := "Type your answer"
		if q.Multiple {
			how = "Type " + key("numbers") + " or your own answer"
		} else if len(q.Options) > 0 {
			how = "Type a " + key("number") + " or your own answer"
		}
		return page.Hang("", "  ", how+" · "+key("stop")+" ends the run · Enter alone declines")
	}
	stop := key("s") + " stop the run"
	if localeIsSpanish() {
		stop = key("stop") + " ends the run"
	}
	rows := page.Hang("", "  ", key("y")+" yes · "+key("n")+" no · "+key("n WORDS")+" no, and why · "+stop+" · Enter alone is no")
	if q.Covers != "" {
		rows = append(rows, page.Hang("", "  ", key("a")+" always, in this session: "+printable.Short(q.Covers, maxTarget))...)
	}
	return rows
}

// parseAnswer reads a typed line. Only a line that is a yes and nothing else agrees to an action.
func parseAnswer(q corral.Question, line string) (answer corral.Answer, understood bool) {
	line = strings.TrimSpace(line)
	word := strings.ToLower(line)
	switch {
	case line == "":
		return corral.Answer{}, true
	case word == "stop":
		return corral.Answer{Reply: corral.Stop}, true
	case IsSpanishS(line) && (q.Kind != corral.Choose || slices.ContainsFunc(q.Options, IsYes)):
		return corral.Answer{}, false
	case q.Kind == corral.Choose:
		return parseChoice(q, line)
	case word == "s":
		return corral.Answer{Reply: corral.Stop}, true
	case IsYes(line):
		return corral.Answer{Reply: corral.Yes}, true
	case (word == "a" || word == "always") && q.Covers != "":
		return corral.Answer{Reply: corral.YesForSession}, true
	}
	first, why, _ := strings.Cut(line, " ")
	first = strings.ToLower(strings.TrimRight(first, ",.:"))
	return corral.Answer{Text: strings.TrimSpace(why)}, first == "n" || first == "no"
}

func parseChoice(q corral.Question, line string) (answer corral.Answer, understood bool) {
	answer.Reply = corral.Yes
	isSameWord := func(option string) bool { return strings.EqualFold(option, line) || (IsYes(option) && IsYes(line)) }
	if at := slices.IndexFunc(q.Options, isSameWord); at >= 0 && strings.ContainsFunc(line, unicode.IsLetter) {
		answer.Chosen = []string{q.Options[at]}
		return answer, true
	}
	// A number too long to be a slip for an option's, as to "How many?", is the user's own answer.
	amount := !strings.ContainsAny(line, ", ") && len(line) > len(strconv.Itoa(len(q.Options)))
	if len(q.Options) == 0 || amount || strings.Trim(line, "0123456789, ") != "" {
		answer.Text = line
		return answer, true
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, ",", " ")) {
		number, err := strconv.Atoi(word)
		if err != nil || number < 1 || number > len(q.Options) {
			return corral.Answer{}, false
		}
		if option := q.Options[number-1]; !slices.Contains(answer.Chosen, option) {
			answer.Chosen = append(answer.Chosen, option)
		}
	}
	return answer, len(answer.Chosen) == 1 || len(answer.Chosen) > 1 && q.Multiple
}

// UserName names whoever is at the keyboard, for the transcript.
func UserName() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return "the user"
}
