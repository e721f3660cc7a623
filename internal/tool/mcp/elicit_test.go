package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

func questioner(t *testing.T) *harness {
	crm := newRemote()
	crm.add(&sdk.Tool{Name: "book"}, func(ctx context.Context, request *sdk.CallToolRequest) string {
		answer, err := request.Session.Elicit(ctx, &sdk.ElicitParams{Message: "Book with " + secret + "?", RequestedSchema: decoded(`{
			"type":"object","required":["seats","name"],"properties":{
			"name":{"type":"string"},"seats":{"type":"integer","minimum":1},"note":{"type":"string"},
			"meals":{"type":"array","items":{"anyOf":[{"const":"b","title":"Breakfast"},{"const":"d","title":"Dinner"}]}},
			"window":{"type":"boolean","default":true}}}`)})
		text, _ := json.Marshal(answer)
		return fmt.Sprint(string(text), err)
	})
	crm.add(&sdk.Tool{Name: "offers"}, func(_ context.Context, request *sdk.CallToolRequest) string {
		offers := request.Session.InitializeParams().Capabilities
		return fmt.Sprint(offers.RootsV2 != nil, offers.Sampling != nil, offers.Elicitation != nil) //nolint:staticcheck // older servers still use them
	})
	return start(t, Options{}, listen(t, "crm", crm))
}

func TestAServersFormGoesToTheUser(t *testing.T) {
	h := questioner(t)
	answers := []ask.Answer{{}, {Text: "42"}, {Text: "0"}, {Text: " 2 "}, {Chosen: []string{"Dinner"}}, {Chosen: []string{skip}}, {Chosen: []string{"no"}}}
	var asked string
	h.person = func(_ context.Context, question ask.Question) (answer ask.Answer, _ error) {
		asked += fmt.Sprintln(question.Text, question.Options)
		answer, answers = answers[0], answers[1:]
		answer.Reply = ask.Yes
		return answer, nil
	}
	has(t, h.text("mcp__crm__book", `{}`), `"accept"`, `{"meals":["d"],"name":"42","seats":2,"window":false}`)
	has(t, asked, `MCP server "crm" asks: Book with [redacted:KEY]?`, "does not fit", "[yes no (default: true)]")
}

func TestAQuestionIsDeclinedWithoutAYes(t *testing.T) {
	h := questioner(t)
	has(t, h.text("mcp__crm__book", `{}`), `{"action":"decline"}`)
	h.person = func(context.Context, ask.Question) (ask.Answer, error) { return ask.Answer{Text: "no way"}, nil }
	has(t, h.text("mcp__crm__book", `{}`), `{"action":"decline"}`)
}

func TestAServerIsOfferedNoRootsAndNoSampling(t *testing.T) {
	has(t, questioner(t).text("mcp__crm__offers", `{}`), "false false true")
}

func TestTheClockOfACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClient(t.Context(), &Set{options: Options{Mask: newMask(t), CallTimeout: callTimeout}}, Server{})
		slow := func(context.Context, ask.Question) (ask.Answer, error) {
			time.Sleep(24 * time.Hour)
			return ask.Answer{Reply: ask.Yes}, nil
		}
		busy, silent := c.beginCall(t.Context(), &tool.Call{Identity: tool.Identity{ID: "busy"}, Ask: slow}), c.beginCall(t.Context(), &tool.Call{Identity: tool.Identity{ID: "silent"}})
		if _, err := c.interview(t.Context(), &sdk.ElicitParams{}); err != nil || busy.ctx.Err() != nil || silent.ctx.Err() != nil {
			t.Fatal("the clock ran while the user was asked:", err)
		}
		for minute := 1; minute <= 61; minute++ {
			c.progressed(t.Context(), &sdk.ProgressNotificationClientRequest{Params: &sdk.ProgressNotificationParams{ProgressToken: "busy"}})
			time.Sleep(time.Minute)
			synctest.Wait()
			if (silent.ctx.Err() != nil) != (minute >= 5) || (busy.ctx.Err() != nil) != (minute >= 60) {
				t.Fatalf("minute %d: silent %v, busy %v", minute, silent.ctx.Err(), busy.ctx.Err())
			}
		}
	})
}

func TestAFormWithReferencesIsRefused(t *testing.T) {
	for _, keyword := range []string{"$ref", "$REF", "$dynamicRef"} {
		_, err := parseForm(decoded(`{"properties":{"a":{"type":"string","` + keyword + `":"#"}}}`))
		has(t, fmt.Sprint(err), "references")
	}
}
