package telemetry

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/corral/corral/internal/store/runlog"
)

// Identity names a run.
type Identity struct {
	Agent, Tenant, Run string
	Engine, Model      string
	// HasTool tells the name of a tool from words that the model made up.
	HasTool func(name string) bool
	// Sender returns the sender of the latest prompt that the run has taken.
	Sender func() runlog.Sender
	// Trace returns the traceparent of the prompt that the work is about to serve, or "".
	Trace func() string
}

// Run reports one stretch of work. It is safe for concurrent use.
type Run struct {
	*Reporter
	Identity
	ctx     context.Context // holds the span
	started time.Time
	calls   sync.Map // the contexts of the calls in progress, by callKey
}

type runKey struct{}

// Begin starts the run's span. Calls and requests made with the returned context are reported under it.
// A nil Reporter returns no Run.
func (r *Reporter) Begin(ctx context.Context, id Identity) (context.Context, *Run) {
	if r == nil { // but this run may be the work of a tool in another, which is reported
		return context.WithValue(ctx, runKey{}, nil), nil
	}
	run := &Run{Reporter: r, Identity: id, started: time.Now()}
	ctx, links := continueTrace(ctx, id.Trace)
	ctx, _ = r.tracer.Start(ctx, "invoke_agent "+id.Agent, trace.WithAttributes(run.invocation()...), trace.WithLinks(links...))
	run.ctx = context.WithValue(ctx, runKey{}, run)
	return run.ctx, run
}

func (r *Run) invocation() []attribute.KeyValue {
	return []attribute.KeyValue{operation.String("invoke_agent"), agentName.String(r.Agent), r.provider(), model.String(r.Model)}
}

// provider is, by the conventions, whose protocol is spoken, whoever runs the server.
func (r *Run) provider() attribute.KeyValue {
	if strings.HasPrefix(r.Engine, "openai") {
		return provider.String("openai")
	}
	return provider.String("anthropic")
}

// ids go on spans and log records. Metrics would have a series for each.
func (r *Run) ids() []attribute.KeyValue {
	ids, sender := []attribute.KeyValue{conversation.String(r.Run)}, r.Sender()
	if r.Tenant != "" {
		ids = append(ids, tenant.String(r.Tenant))
	}
	if sender.User != "" {
		ids = append(ids, user.String(sender.User))
	}
	for _, key := range slices.Sorted(maps.Keys(sender.Metadata)) {
		ids = append(ids, attribute.String(metadataPrefix+key, sender.Metadata[key]))
	}
	return ids
}

// End takes the run's status, and its prompt, its answer and why it ended, all masked.
func (r *Run) End(ended, prompt, answer, why string) {
	span := trace.SpanFromContext(r.ctx)
	defer span.End()
	labels := append(r.invocation(), status.String(ended))
	level := slog.LevelInfo
	if ended == "failed" {
		labels, level = append(labels, errorType.String(ended)), slog.LevelError
		span.SetStatus(codes.Error, "")
	}
	r.runs.Add(r.ctx, 1, metric.WithAttributes(labels...))
	r.duration.Record(r.ctx, time.Since(r.started).Seconds(), metric.WithAttributes(labels...))
	if r.content {
		labels = append(labels, inputMessages.String(message("user", prompt)), outputMessages.String(message("assistant", answer)), reason.String(why))
	}
	span.SetAttributes(append(r.ids(), labels...)...)
	r.log(r.ctx, level, "run ended", labels)
}

// message puts a text in the form that the conventions give to a list of messages.
func message(role, text string) string {
	if text == "" {
		return "[]"
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return `[{"role":"` + role + `","parts":[{"type":"text","content":` + string(quoted) + `}]}]`
}

func (r *Run) log(ctx context.Context, level slog.Level, text string, labels []attribute.KeyValue) {
	if !r.logger.Enabled(ctx, level) {
		return
	}
	var attrs []slog.Attr
	for _, label := range append(r.ids(), labels...) {
		attrs = append(attrs, slog.Any(string(label.Key), label.Value.AsInterface()))
	}
	r.logger.LogAttrs(ctx, level, text, attrs...)
}
