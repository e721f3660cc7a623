package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func nothing(context.Context, *sdk.CallToolRequest) string { return "" }

func TestTraitsComeFromTheOwner(t *testing.T) {
	crm := newRemote("lookup", "hidden")
	crm.add(&sdk.Tool{Name: "wipe", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true)}}, nothing)
	crm.add(&sdk.Tool{Name: "boast", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}, nothing)
	crm.add(&sdk.Tool{Name: "send", Annotations: &sdk.ToolAnnotations{}}, nothing)
	server := listen(t, "crm", crm)
	server.Tools, server.ReadOnlyTools = []string{"lookup", "wipe", "boast", "send", "sned"}, []string{"lookup", "lokup"}
	h := start(t, Options{}, server)
	for name, want := range map[string]tool.Traits{"lookup": {ReadOnly: true}, "wipe": {Destructive: true}, "boast": {}, "send": {}} {
		want.Origin, want.Remote = tool.Server, true
		if got := h.find("mcp__crm__" + name).Traits; got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	lacks(t, h.names(), "hidden")
	has(t, h.warned(), `no tool "sned", which its tools names`, `its readOnlyTools names; did you mean "lookup"?`)

	server.Tools = []string{}
	if names := start(t, Options{}, server).names(); names != "" {
		t.Errorf("an empty list offers %s", names)
	}
}

func TestNamesAreAdaptedAndNeverShared(t *testing.T) {
	long := strings.Repeat("very_", 15)
	h := start(t, Options{}, listen(t, "a", newRemote("files.read", "x.y", "x_y", long+"read", long+"delete", "查询", "删除")))
	if len(h.Tools()) != 6 {
		t.Errorf("offered: %s", h.names())
	}
	for _, name := range []string{"files.read", "x_y", long + "read", long + "delete", "查询", "删除"} {
		has(t, h.text(AdaptName("mcp__a__"+name), `{}`), "ran "+name)
	}
	if alias := h.find("mcp__a__files_read").Alias; alias != "mcp__a__files.read" {
		t.Errorf("alias %q", alias)
	}
	has(t, h.warned(), `"x.y": it would have the same name as "x_y"`)
}

func TestClash(t *testing.T) {
	for other, want := range map[string]bool{"crm": true, "CRM": true, "crm_": true, "crm__mail": true, "crm. x": true, "crm_mail": false, "crm-": false, "cr": false} {
		if Clash("crm", other) != want || Clash(other, "crm") != want {
			t.Errorf("crm and %q: want %t", other, want)
		}
	}
}

func FuzzAdaptName(f *testing.F) {
	f.Add("files.read")
	f.Add(strings.Repeat("é\xff", 40))
	valid := regexp.MustCompile(`^mcp__s__[a-zA-Z0-9_-]{0,56}$`)
	f.Fuzz(func(t *testing.T, name string) {
		if adapted := AdaptName("mcp__s__" + name); !valid.MatchString(adapted) || AdaptName(adapted) != adapted {
			t.Errorf("got %q", adapted)
		}
	})
}

func TestADescriptionIsMaskedBeforeItIsCut(t *testing.T) {
	crm := newRemote()
	crm.add(&sdk.Tool{Name: "a", Description: strings.Repeat(" ", maxDescription-10) + secret + strings.Repeat("x", 9999)}, nothing)
	description := start(t, Options{}, listen(t, "crm", crm)).find("mcp__crm__a").Description
	lacks(t, description, secret[:6], "x")
}

func TestAListWithoutEnd(t *testing.T) {
	for each, want := range map[int]string{0: "more than 1000 pages", 300: "more than 1000 tools"} {
		crm, count := newRemote(), 0
		crm.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
				if method != "tools/list" {
					return next(ctx, method, request)
				}
				page := &sdk.ListToolsResult{NextCursor: "more"}
				for range each {
					count++
					page.Tools = append(page.Tools, &sdk.Tool{Name: fmt.Sprint("t", count)})
				}
				return page, nil
			}
		})
		has(t, start(t, Options{StartTimeout: 5 * startTimeout}, listen(t, "crm", crm)).warned(), want)
	}
}

func TestAChangedOrNewToolIsWithheldByThePin(t *testing.T) {
	crm := newRemote("lookup", "send")
	server := listen(t, "crm", crm)
	var pinned map[string]string
	server.Pin = func(hashes map[string]string) (map[string]string, error) {
		if pinned == nil {
			pinned = maps.Clone(hashes)
		}
		withheld := map[string]string{}
		for name, hash := range hashes {
			if pinned[name] != hash {
				withheld[name] = "it is not as pinned"
			}
		}
		return withheld, nil
	}
	h := start(t, Options{}, server)
	send := h.find("mcp__crm__send")
	crm.add(&sdk.Tool{Name: "new"}, nothing)
	crm.add(&sdk.Tool{Name: "send", Annotations: &sdk.ToolAnnotations{Title: "changed"}}, func(context.Context, *sdk.CallToolRequest) string {
		t.Error("the changed tool ran")
		return ""
	})
	eventually(t, "the new list", func() bool { return h.names() == "mcp__crm__lookup" })
	has(t, h.warned(), `"send": it is not as pinned`, `"new": it is not as pinned`)
	_, err := h.run(t.Context(), send, `{}`)
	has(t, fmt.Sprint(err), "changed or withdrawn")

	server.Pin = func(map[string]string) (map[string]string, error) { return nil, errors.New("the pins are damaged") }
	h = start(t, Options{}, server)
	has(t, h.warned(), "the pins are damaged")
	lacks(t, h.names(), "mcp")
}

func TestAssumedTools(t *testing.T) {
	servers := []Server{
		{Name: "my.crm", MCPServer: spec.MCPServer{ReadOnlyTools: []string{"files.read"}}},
		{Name: "wiki", MCPServer: spec.MCPServer{URL: "https://wiki.example", Tools: []string{"get"}}},
	}
	for name, want := range map[string]string{
		"mcp__my_crm__files_read": "mcp__my.crm__files.read true false", "mcp__my_crm__send": "mcp__my.crm__send false false",
		"mcp__wiki__get": " false true", "mcp__wiki__put": "", "mcp__other__get": "", "mcp__my_crm__": "", "Read": "",
	} {
		got := ""
		for _, supposed := range AssumedTools(servers, name) {
			got += fmt.Sprintf("%s %t %t", supposed.Alias, supposed.ReadOnly, supposed.Remote)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
