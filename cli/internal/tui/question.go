package tui

import (
	"encoding/json"
	"fmt"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

const (
	planTool      = "present_plan"
	choiceTool    = "ask_human"
	approvalTool  = "request_human_approval"
	notUnderstood = "That is not one of the answers."
)

// titleRow says who asks, and about what.
func titleRow(page draw.Page, q corral.Question) string {
	agent := printable.Short(q.Agent, maxName)
	title := agent + " asks, through " + printable.Short(q.Tool, maxName)
	if q.Kind == corral.Permission {
		title = agent + " wants to call " + callInWords(q.Tool, q.Input)
	} else if q.Tool == planTool {
		title = agent + " asks to leave plan mode and carry out this plan"
	}
	return page.Fit(page.Paint(draw.Yellow.And(draw.Bold), "? "+title))
}

// questionRows shows all that an answer would cover. Nothing is cut.
func questionRows(page draw.Page, q corral.Question) (rows []string) {
	const margin = "  "
	fields := fieldsOf(q.Input)
	if q.Rule != "" {
		rows = page.Hang(margin, margin, page.Paint(draw.Bold, q.Rule+":")+" "+printable.Line(q.Text))
	} else {
		rows = page.Quote(page.Bar(), q.Text)
		if q.Tool == planTool {
			rows = page.Markdown(q.Text)
		}
		fields = slices.DeleteFunc(fields, func(f field) bool { return repeats(q, f) })
	}
	if q.Diff != "" {
		rows = slices.Concat(rows, []string{margin + "The change:"}, page.Diff(margin+page.Bar(), q.Diff), []string{margin + "The input:"})
	}
	for _, f := range fields {
		name := page.Paint(draw.Faint, printable.Line(f.name)+":")
		if row := margin + page.Bar() + name + " " + printable.Line(f.text); page.Fit(row) == row && !strings.Contains(f.text, "\n") {
			rows = append(rows, row)
			continue
		}
		rows = append(rows, page.Hang(margin+page.Bar(), margin+page.Bar(), name)...)
		rows = append(rows, page.Verbatim(margin+page.Bar()+"  ", "", f.text)...)
	}
	for i, option := range q.Options {
		rows = append(rows, page.Hang(fmt.Sprintf("%s%d. ", margin, i+1), margin+"   ", printable.Line(option))...)
	}
	return rows
}

// repeats reports whether an argument is just the question or its options, which are shown anyway.
func repeats(q corral.Question, f field) bool {
	var options []string
	return f.text == q.Text || json.Unmarshal([]byte(f.text), &options) == nil && len(options) > 0 && slices.Equal(options, q.Options)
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
	rows := page.Hang("", "  ", key("y")+" yes · "+key("n")+" no · "+key("n WORDS")+" no, and why · "+key("s")+" stop the run · Enter alone is no")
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
	case word == "stop", word == "s" && q.Kind != corral.Choose:
		return corral.Answer{Reply: corral.Stop}, true
	case q.Kind == corral.Choose:
		return parseChoice(q, line)
	case word == "y", word == "yes":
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
	// A number too long to be a slip for an option's, as to "How many?", is the person's own answer.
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

// Person names whoever is at the keyboard, for the transcript.
func Person() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return "the person"
}
