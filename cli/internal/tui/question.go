package tui

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

const (
	planTool     = "present_plan"
	choiceTool   = "ask_human"
	approvalTool = "request_human_approval"

	bell = "\a"
)

// titleRow says who asks, and about what.
func titleRow(page draw.Page, q corral.Question) string {
	agent := printable.Short(q.Agent, maxName)
	title := agent + " asks, through " + printable.Short(q.Tool, maxName)
	switch {
	case q.Kind == corral.Permission && q.Covers == "": // about the changes or a host of a call that has started
		title = agent + " needs a yes to finish " + CallInWords(q.Tool, q.Input)
	case q.Kind == corral.Permission:
		title = agent + " wants to call " + CallInWords(q.Tool, q.Input)
	case q.Tool == planTool:
		title = agent + " asks to leave plan mode and carry out this plan"
	}
	return page.Fit(page.Paint(draw.Yellow.And(draw.Bold), "? "+title))
}

// questionRows shows all that an answer would cover. Nothing is cut.
func questionRows(page draw.Page, q corral.Question) (rows []string) {
	const margin = "  "
	fields := fieldsOf(q.Input)
	if q.Rule != "" {
		reason, detail, hasDetail := strings.Cut(q.Text, "\n") // such as the body of a request, or the commits of a push
		rows = page.Hang(margin, margin, page.Paint(draw.Bold, q.Rule+":")+" "+printable.Line(strings.TrimSpace(reason+" "+q.Advice)))
		if hasDetail {
			rows = append(rows, page.Verbatim(margin+page.Bar(), "", detail)...)
		}
	} else {
		rows = page.Quote(page.Bar(), q.Text)
		if q.Tool == planTool {
			rows = page.Markdown(q.Text)
		}
		fields = slices.DeleteFunc(fields, func(f field) bool { return repeats(q, f) })
	}
	fields = slices.DeleteFunc(fields, func(f field) bool { return titleShows(page, q, f) || diffShows(q, f) })
	for _, f := range fields {
		name := page.Paint(draw.Faint, printable.Line(f.name)+":")
		if row := margin + page.Bar() + name + " " + printable.Line(f.text); page.Fit(row) == row && !strings.Contains(f.text, "\n") {
			rows = append(rows, row)
			continue
		}
		rows = append(rows, page.Hang(margin+page.Bar(), margin+page.Bar(), name)...)
		rows = append(rows, page.Verbatim(margin+page.Bar()+"  ", "", f.text)...)
	}
	rows = append(rows, page.Diff(margin+page.Bar(), diffOf(q.Tool, q.Diff))...)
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

// diffShows reports whether an argument of Write or Edit would only show the change a second time.
// It would not if the diff is cut short, or may leave out some of the argument's bytes.
func diffShows(q corral.Question, f field) bool {
	if q.Diff == "" || (q.Tool != tool.Write && q.Tool != tool.Edit) {
		return false
	}
	isText := !strings.ContainsAny(f.text, "\x00\r\ufeff") && !strings.Contains(q.Diff, "[binary")
	isWhole := !strings.Contains(q.Diff, "\n[")
	return isText && isWhole && slices.Contains([]string{"content", "old_string", "new_string", "replace_all"}, f.name)
}

// titleShows reports whether an argument is the file that the title names in full.
func titleShows(page draw.Page, q corral.Question, f field) bool {
	title := titleRow(draw.Page{Width: page.Width}, q)
	return f.name == "file_path" && strings.HasSuffix(title, " "+q.Tool+" "+f.text)
}
