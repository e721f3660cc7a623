package tui

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
)

func TestChoosing(t *testing.T) {
	question := corral.Question{Kind: corral.Choose, Options: []string{"a", "b"}}
	for line, want := range map[string]*corral.Answer{
		" 2\r\n":   {Reply: corral.Yes, Chosen: []string{"b"}},
		"2 things": {Reply: corral.Yes, Text: "2 things"},
		"45":       {Reply: corral.Yes, Text: "45"},
		"":         {},
		"Stop":     {Reply: corral.Stop},
		"1 2":      nil,
		"3":        nil,
		",":        nil,
	} {
		if got, understood := parseAnswer(question, line); understood != (want != nil) || understood && !reflect.DeepEqual(got, *want) {
			t.Errorf("%q gives %+v, %v", line, got, understood)
		}
	}
}

func TestASpanishYesPicksTheOptionYes(t *testing.T) {
	t.Setenv("LC_ALL", "es_AR.UTF-8")
	question := corral.Question{Kind: corral.Choose, Options: []string{"no", "Yes"}}
	for line, want := range map[string][]string{"sí": {"Yes"}, "SI": {"Yes"}, "No": {"no"}, "s": nil} {
		if got, understood := parseAnswer(question, line); !slices.Equal(got.Chosen, want) || understood != (want != nil) {
			t.Errorf("%q gives %+v, %v", line, got, understood)
		}
	}
}

func FuzzOnlyAYesAgrees(f *testing.F) {
	for _, line := range []string{"y", "yes please", "a cat", "always", "no, y", "y\ny"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		answer, _ := parseAnswer(corral.Question{Kind: corral.Permission, Covers: "x"}, line)
		yes := slices.Contains([]string{"y", "yes", "si", "sí", "si\u0301", "a", "always"}, strings.ToLower(strings.TrimSpace(line)))
		if (answer.Reply == corral.Yes || answer.Reply == corral.YesForSession) != yes {
			t.Errorf("%q gives %+v", line, answer)
		}
	})
}

func TestAQuestionShowsEveryArgument(t *testing.T) {
	question := corral.Question{Rule: "step", Text: "Why.", Input: []byte(`{"b":"x\ny: z","b":null,"c\n":{"d":[1]},"e":""}`)}
	want := "  step: Why.\n  │ b:\n  │   x\n  │   y: z\n  │ b: null\n  │ c\\n: {\"d\":[1]}\n  │ e: \"\""
	if got := strings.Join(questionRows(draw.Page{Width: 80}, question), "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestAQuestionWaitsForStillness(t *testing.T) {
	past, soon := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for _, c := range []struct {
		shown, lastKey time.Time
		focused        bool
	}{{past, past, true}, {soon, past, false}, {past, soon, false}} {
		d := &dialog{shown: c.shown}
		s := &Screen{dialogs: []*dialog{d}, lastKey: c.lastKey}
		if s.tendDialogs(); d.focused != c.focused {
			t.Errorf("%+v: focused is %v", c, d.focused)
		}
		if s.pressInDialog(d, tea.KeyPressMsg{Code: tea.KeyTab}); d.focused != c.shown.Equal(past) {
			t.Errorf("%+v: after Tab, focused is %v", c, d.focused)
		}
	}
}

func TestEditor(t *testing.T) {
	var e editor
	if err := e.paste("one two\r\n日本\x1b"); err != nil {
		t.Fatal(err)
	}
	e.moveLine(-1)
	e.press(tea.KeyPressMsg{Code: 'w', Mod: tea.ModCtrl})
	e.press(tea.KeyPressMsg{Code: 'é', Text: "é"})
	e.moveLine(1)
	rows, cursor := e.rows(draw.Page{Width: 20}, "> ", 5)
	if !slices.Equal(rows, []string{"> é two", `  日本\x1b`}) || cursor != (tea.Position{X: 4, Y: 1}) {
		t.Errorf("rows %q, cursor %v", rows, cursor)
	}
	if err := e.paste(strings.Repeat("x", maxMessage)); err == nil || len(e.text) > 20 {
		t.Errorf("a paste past the limit gives %v", err)
	}
}

func TestTheEditorMovesByWholeCharacters(t *testing.T) {
	var e editor
	for _, r := range "an\u0303o👩\u200d💻🇪🇸" {
		e.press(tea.KeyPressMsg{Code: r, Text: string(r)})
	}
	for _, key := range []rune{tea.KeyLeft, tea.KeyBackspace, tea.KeyLeft, tea.KeyBackspace} {
		e.press(tea.KeyPressMsg{Code: key})
	}
	if e.String() != "ao🇪🇸" {
		t.Errorf("got %+q", e.String())
	}
}

func TestOnlyATypedAtSignNamesAFile(t *testing.T) {
	var e editor
	e.insert(`@a.go me@b.example (@c\ d.md @`)
	_ = e.paste("'/my pics/e.png' and @~/.bash_history")
	var names []string
	for _, named := range e.text.mentions() {
		names = append(names, named.name)
	}
	if !slices.Equal(names, []string{"a.go", "c d.md", "/my pics/e.png"}) {
		t.Errorf("got %q", names)
	}
}

func TestAQuestionShowsAChangeOnceAndHidesNothing(t *testing.T) {
	const diff = "--- a\n+++ a\n@@ -1 +1 @@\n-old\n+new\n"
	for _, c := range []struct {
		content, diff string
		times         int
	}{{`new`, diff, 1}, {`new\r\n`, diff, 2}, {`new`, diff + "[9 more bytes of this diff are not shown.]\n", 2}, {`new`, "", 1}} {
		question := corral.Question{Rule: "step", Tool: "Write", Diff: c.diff, Input: []byte(`{"file_path":"a","content":"` + c.content + `"}`)}
		if got := strings.Join(questionRows(draw.Page{Width: 80}, question), "\n"); strings.Count(got, "new") != c.times {
			t.Errorf("%+v gives\n%s", c, got)
		}
	}
}
