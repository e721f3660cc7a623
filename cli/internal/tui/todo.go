package tui

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

type todo struct{ Content, Status string }

func (t todo) open() bool    { return t.Status != "completed" }
func (t todo) current() bool { return t.Status == "in_progress" }

// todos is the model's to-do list.
type todos []todo

func todosOf(input json.RawMessage) todos {
	var list struct{ Todos todos }
	_ = json.Unmarshal(input, &list) // the guard denies a malformed list, and says why
	return list.Todos
}

func (t todos) gist() string {
	done := len(slices.DeleteFunc(slices.Clone(t), todo.open))
	gist := fmt.Sprintf("%d of %d done", done, len(t))
	if i := slices.IndexFunc(t, todo.current); i >= 0 {
		gist += ", now: " + t[i].Content
	}
	return gist
}

// rows shows at most limit items, from just before the first that is open.
func (t todos) rows(page draw.Page, limit int) (rows []string) {
	from := max(min(slices.IndexFunc(t, todo.open)-1, len(t)-limit), 0)
	for _, item := range t[from:min(from+limit, len(t))] {
		box, style := "[ ] ", draw.Style("")
		if item.current() {
			box, style = "[>] ", draw.Bold
		} else if !item.open() {
			box, style = "[x] ", draw.Faint
		}
		rows = append(rows, page.Fit(page.Bar()+page.Paint(style, box+printable.Short(item.Content, maxTarget))))
	}
	return rows
}
