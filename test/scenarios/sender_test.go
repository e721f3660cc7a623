package scenarios

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestAPromptsSenderReachesToolsMetersAndSpansOnAnotherReplica(t *testing.T) {
	s := newTill(t, scripted.Use("pay", `{}`), scripted.Say("Paid."), scripted.Say("Hello."))
	s.session.Tenant, s.session.Project = "acme", s.project
	var seen []string
	note := func(who, tenant, user string, metadata map[string]string) {
		seen = append(seen, fmt.Sprintf("%s %s %s %v", who, tenant, user, metadata))
		clear(metadata) // it is a copy
	}
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "pay", Destructive: true}, func(ctx context.Context, _ nothing) (string, error) {
		call, _ := corral.CallOf(ctx)
		note("tool", call.Tenant, call.User, call.Metadata)
		return "paid", nil
	})}
	s.spec.AllowedTools = nil
	s.options.Meters = []corral.Meter{{Before: func(_ context.Context, request corral.ModelRequest) error {
		note("meter", request.Tenant, request.User, request.Metadata)
		return nil
	}}}
	collected := s.collect()

	ctx, request := s.options.Telemetry.TracerProvider.Tracer("host").Start(t.Context(), "POST")
	s.must(s.runs().Post(ctx, "ticket-1", corral.Prompt{Words: "go", User: "walrus", Metadata: map[string]string{"plan": "gold"}}))
	request.End()
	s.goOn()
	s.must(s.reply(s.onlyQuestion(), yes))
	s.goOn()
	s.run("hello")

	same(t, "who was seen", strings.Join(seen, "\n"),
		"meter acme walrus map[plan:gold]\ntool acme walrus map[plan:gold]\nmeter acme walrus map[plan:gold]\nmeter acme  map[]")
	tree := collected.tree("user.id", "corral.metadata.plan")
	holds(t, tree, "POST > invoke_agent trial > execute_tool pay, walrus, gold")
	same(t, "stretches of work in the prompt's trace", strings.Count(tree, "POST > invoke_agent trial, walrus, gold"), 2)
	same(t, "who prompted", s.history().of(corral.Prompted)[0].By, "walrus")
	lacks(t, s.model.Text(), "walrus", "plan:gold", trace.SpanContextFromContext(ctx).TraceID().String())
	fails(t, s.runs().Post(ctx, "ticket-1", corral.Prompt{Words: "go", User: strings.Repeat("x", 17<<10)}), corral.ErrInvalid)
}
