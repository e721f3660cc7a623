package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// collector keeps all that a stage reports.
type collector struct {
	t       *testing.T
	spans   *tracetest.InMemoryExporter
	metrics *sdkmetric.ManualReader
	log     strings.Builder
}

func (s *stage) collect() *collector {
	c := &collector{t: s.t, spans: tracetest.NewInMemoryExporter(), metrics: sdkmetric.NewManualReader()}
	s.options.Telemetry = corral.Telemetry{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSyncer(c.spans)),
		MeterProvider:  sdkmetric.NewMeterProvider(sdkmetric.WithReader(c.metrics)),
		Logger:         slog.New(slog.NewTextHandler(&c.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	return c
}

// tree gives a line for each span: its name, after those of the spans above it, and these attributes.
func (c *collector) tree(keys ...attribute.Key) string {
	spans := c.spans.GetSpans()
	var path func(tracetest.SpanStub) string
	path = func(span tracetest.SpanStub) string {
		for _, parent := range spans {
			if parent.SpanContext.SpanID() == span.Parent.SpanID() {
				return path(parent) + " > " + span.Name
			}
		}
		return span.Name
	}
	var tree strings.Builder
	for _, span := range spans {
		tree.WriteString(path(span))
		set := attribute.NewSet(span.Attributes...)
		for _, key := range keys {
			if value, _ := set.Value(key); value.AsString() != "" {
				tree.WriteString(", " + value.AsString())
			}
		}
		tree.WriteString("\n")
	}
	return tree.String()
}

func (c *collector) measured() []metricdata.Metrics {
	var all metricdata.ResourceMetrics
	if err := c.metrics.Collect(c.t.Context(), &all); err != nil {
		c.t.Fatal(err)
	}
	return all.ScopeMetrics[0].Metrics
}

// sum adds up a counter or a histogram of integers, over the series with this attribute.
func (c *collector) sum(name string, label attribute.KeyValue) (sum int64) {
	metrics := c.measured()
	switch data := metrics[slices.IndexFunc(metrics, func(m metricdata.Metrics) bool { return m.Name == name })].Data.(type) {
	case metricdata.Sum[int64]:
		for _, point := range data.DataPoints {
			if value, _ := point.Attributes.Value(label.Key); value == label.Value {
				sum += point.Value
			}
		}
	case metricdata.Histogram[int64]:
		for _, point := range data.DataPoints {
			if value, _ := point.Attributes.Value(label.Key); value == label.Value {
				sum += point.Sum
			}
		}
	}
	return sum
}

func (c *collector) everything() string {
	all, err := json.Marshal([]any{c.spans.GetSpans(), c.measured(), c.log.String()})
	if err != nil {
		c.t.Fatal(err)
	}
	return string(all)
}

func TestSpansAndMetricsFollowTheRun(t *testing.T) {
	counted := scripted.Use("refund", "")
	counted.Usage = &convo.Usage{InputTokens: 1000, CacheReadTokens: 500, OutputTokens: 7}
	s := newStage(t, counted, readTurn(".env"), delegate("helper", "Look.", readTurn("drafts/a.md")))
	s.spec.Model = "the-model"
	s.spec.Subagents = map[string]corral.Subagent{"helper": {Description: "Helps.", Prompt: "Help.", Tools: corral.List{"Read"}}}
	s.session.Approver = answering(new([]corral.Question), yes)
	c := s.collect()
	tracer := s.options.Telemetry.TracerProvider.Tracer("host")
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "refund", Description: "Refunds.", Destructive: true},
		func(ctx context.Context, _ nothing) (string, error) {
			_, span := tracer.Start(ctx, "bank")
			span.End()
			return "Done.", nil
		})}
	ctx, request := tracer.Start(t.Context(), "POST")
	last := send(ctx, s.start(), "Go.").last()
	request.End()

	same(t, "spans", strings.ReplaceAll(c.tree("corral.decision", "corral.rule", "corral.status", "error.type"), "POST > invoke_agent trial", "run"), `run > chat the-model
run > execute_tool refund > bank
run > execute_tool refund, allow, approval
run > chat the-model
run > execute_tool Read, deny, file-scope, tool_error
run > chat the-model
run > execute_tool Agent > chat the-model
run > execute_tool Agent > execute_tool Read, allow
run > execute_tool Agent > chat the-model
run > execute_tool Agent, allow
run > chat the-model
run, finished
POST
`)
	same(t, "spans with the run's id", strings.Count(c.tree("gen_ai.conversation.id"), last.Run), 11)
	usage := last.Usage
	same(t, "input", c.sum("gen_ai.client.token.usage", attribute.String("gen_ai.token.type", "input")), usage.InputTokens+usage.CacheReadTokens)
	same(t, "output", c.sum("gen_ai.client.token.usage", attribute.String("gen_ai.token.type", "output")), usage.OutputTokens)
	for decision, want := range map[string]int64{"ask": 1, "allow": 3, "deny": 1} {
		same(t, decision, c.sum("corral.verdicts", attribute.String("corral.decision", decision)), want)
	}
	same(t, "runs", c.sum("corral.runs", attribute.String("corral.status", "finished")), 1)
	holds(t, c.log.String(), "corral.decision=deny corral.rule=file-scope", "corral.status=finished")
}

func TestTelemetryHasContentOnlyIfAskedAndNeverASecret(t *testing.T) {
	const secret = "the-sessions-own-token"
	content := []string{"WORDS", "MATERIAL", "INPUT", "RESULT", "FAULT", "REFUSAL", "SPEECH", "COMPLAINT"}
	for _, asked := range []bool{false, true} {
		s := newStage(t, scripted.Turn{Status: 400, Message: "COMPLAINT " + secret},
			scripted.Use("lookup", `{"note":"INPUT"}`), scripted.Use("lookup", `{"note":"`+secret+`"}`), scripted.Use("lookup", ""),
			scripted.Use("MADE_UP", ""), scripted.Use("refund", ""), scripted.Say("SPEECH "+secret))
		s.session.Secrets = map[string]string{"TOKEN": secret}
		s.session.Approver = answering(new([]corral.Question), corral.Answer{Text: "REFUSAL " + secret})
		type input struct {
			Note string `json:"note,omitempty"`
		}
		s.options.Tools = []corral.Tool{
			counter(corral.ToolInfo{Name: "refund", Description: "Refunds.", Destructive: true}, new(int)),
			corral.NewTool(corral.ToolInfo{Name: "lookup", Description: "Looks.", ReadOnly: true}, func(_ context.Context, in input) (string, error) {
				if in.Note == "" {
					return "", errors.New("FAULT " + secret)
				}
				return "RESULT " + secret, nil
			}),
		}
		c := s.collect()
		s.options.Telemetry.Content = asked
		session := s.start()
		send(t.Context(), session, "WORDS "+secret, "MATERIAL "+secret)
		send(t.Context(), session, "Again.")

		holds(t, c.tree("error.type"), "execute_tool _OTHER", ", 400\n", "invoke_agent trial, failed")
		lacks(t, c.everything(), secret, testKey)
		if asked {
			holds(t, c.everything(), content...)
			metrics, _ := json.Marshal(c.measured())
			lacks(t, string(metrics), content...)
		} else {
			lacks(t, c.everything(), append(content, "MADE_UP")...)
		}
	}
}
