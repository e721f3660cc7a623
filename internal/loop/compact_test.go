package loop_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// filling is a turn after which the context is nearly full.
func filling() scripted.Turn {
	turn := scripted.Use("Glob", `{"pattern":"app/*"}`)
	turn.Usage = &convo.Usage{InputTokens: 900_000}
	return turn
}

func todos(step string) scripted.Turn {
	return scripted.Use("TodoWrite", `{"todos":[{"content":"`+step+`","status":"pending"}]}`)
}

func (b *bench) addSkill(name, text string) {
	b.write(".claude/skills/"+name+"/SKILL.md", "---\nname: "+name+"\ndescription: For tests.\n---\n"+text+"\n")
}

func TestSkillsAndTheToDoListOutliveSummariesAndAResume(t *testing.T) {
	refused := scripted.Use("TodoWrite", `{"todos":[{"content":"Never listed","status":"unknown"}]}`)
	b := newBench(t, scripted.Use("Skill", `{"skill":"soundings"}`), todos("Sound the bay"), filling(), todos("Draw the chart"), refused,
		scripted.Say("So far."), filling())
	b.addSkill("soundings", "Give every depth in fathoms.")
	b.send("make the table")
	holds(t, b.latest(), "your own summary", "in fathoms", "Sound the bay", "make the table")

	b.options.Continue = true
	b.send("finish it")
	after := b.latest()
	holds(t, after, "your own summary", "Draw the chart", "finish it")
	if strings.Count(after, "in fathoms") != 1 || strings.Contains(after, "Sound the bay") || strings.Contains(after, "Never listed") {
		t.Errorf("after the second summary: %s", after)
	}
}

func TestASkillThatIsTooLongToKeepIsNamed(t *testing.T) {
	b := newBench(t, scripted.Use("Skill", `{"skill":"long"}`), scripted.Use("Skill", `{"skill":"short"}`), filling())
	b.spec.ModelSettings.ContextTokens = 16_384
	b.addSkill("long", strings.Repeat("Measure twice. ", 800))
	b.addSkill("short", "Use fathoms.")
	b.send("make the table")
	if holds(t, b.latest(), `"long"`, "load it again", "Use fathoms."); strings.Contains(b.latest(), "Measure twice") {
		t.Error("the long skill was kept")
	}
}

func TestASummaryThatWasCutOffIsAskedForAgain(t *testing.T) {
	cut := scripted.Turn{Text: "The user has decided that", Stop: "max_tokens"}
	b := newBench(t, filling(), cut)
	got := b.send("plan the works")
	if holds(t, b.latest(), "A summary of the work"); strings.Contains(b.latest(), "has decided") || strings.Contains(got.warnings, "cut off") {
		t.Errorf("%s\n%s", b.latest(), got.warnings)
	}

	b = newBench(t, filling(), cut, cut)
	holds(t, b.send("plan the works").warnings, "cut off")
	holds(t, b.model.Text(), "has decided", "The summary was cut off here")
}

func TestTheNewestResultsAreShortenedBeforeAnyOlderOnes(t *testing.T) {
	read := func(name string) scripted.Turn { return scripted.Use("Read", `{"file_path":"app/`+name+`"}`) }
	b := newBench(t, read("old.txt"), read("new.txt"))
	b.model.Window = 14_000
	for _, name := range []string{"old", "new"} {
		half := strings.Repeat("the tide turns at noon, and the ferry waits for the flood\n", 250)
		b.write("app/"+name+".txt", half+"the middle of "+name+"\n"+half)
	}
	if got := b.send("read both"); got.err != nil {
		t.Fatal(got.err)
	}
	holds(t, b.latest(), "seen only part of them")
	requests := b.model.Requests()
	summarised := requests[len(requests)-2].Text()
	if holds(t, summarised, "the middle of old"); strings.Contains(summarised, "the middle of new") {
		t.Error("the newest result was not shortened")
	}
}

func TestAnAnswerToAQuestionDoesNotReplaceTheTaskAfterAResume(t *testing.T) {
	write := scripted.Use("Write", `{"file_path":"app/a.txt","content":"ebb"}`)
	b := newBench(t, write, scripted.Fail(http.StatusUnauthorized), filling())
	b.spec.AskTools = corral.List{"Write"}
	b.options.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
		return corral.Answer{Reply: corral.Yes, Text: "if you must"}, nil
	}
	b.send("chart the bay")
	b.options.Continue = true
	b.send("")
	holds(t, b.latest(), "your own summary", "chart the bay")
}
