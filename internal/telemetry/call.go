package telemetry

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/corral/corral/internal/store/runlog"
)

type callKey struct{ agent, id string }

// StartCall starts a call's span, under which its hooks, its tool and its subagent run.
// The span gets what it says from Observe.
func StartCall(ctx context.Context, agent, id string) (_ context.Context, end func()) {
	r, ok := ctx.Value(runKey{}).(*Run)
	if !ok {
		return ctx, func() {}
	}
	ctx, span := r.tracer.Start(ctx, "execute_tool", trace.WithAttributes(operation.String("execute_tool")))
	span.SetAttributes(r.ids()...)
	r.calls.Store(callKey{agent, id}, ctx)
	return ctx, func() {
		r.calls.CompareAndDelete(callKey{agent, id}, ctx)
		span.End()
	}
}

// Observe takes each entry of the run, masked.
func (r *Run) Observe(entry runlog.Entry) {
	switch entry.Kind {
	case runlog.Asked:
		if entry.Rule != "" { // or else it is a tool's own question
			r.judged(entry, "ask")
		}
	case runlog.Decided:
		r.judged(entry, entry.Decision)
	case runlog.Judged:
		r.judgedAction(entry)
	case runlog.Returned:
		r.returned(entry)
	case runlog.Warned:
		var labels []attribute.KeyValue
		if r.content {
			labels = append(labels, reason.String(entry.Text))
		}
		r.log(r.ctx, slog.LevelWarn, "warning", labels)
	}
}

// call returns the context of an entry's call, and its span.
func (r *Run) call(entry runlog.Entry) (context.Context, trace.Span) {
	if found, ok := r.calls.Load(callKey{entry.Agent, entry.Call}); ok {
		ctx := found.(context.Context)
		return ctx, trace.SpanFromContext(ctx)
	}
	return r.ctx, trace.SpanFromContext(context.Background()) // which records nothing
}

func (r *Run) judged(entry runlog.Entry, verdict string) {
	ctx, span := r.call(entry)
	name := entry.Tool
	if !r.HasTool(name) {
		name = other
	}
	labels := []attribute.KeyValue{agentName.String(entry.Agent), toolName.String(name), decision.String(verdict), rule.String(entry.Rule)}
	r.verdicts.Add(ctx, 1, metric.WithAttributes(labels...))
	labels = append(labels, toolCall.String(entry.Call))
	if r.content {
		labels = append(labels, toolArguments.String(string(entry.Input)), reason.String(entry.Reason))
	}
	span.SetName("execute_tool " + name)
	span.SetAttributes(labels...)
	span.AddEvent("corral.verdict", trace.WithAttributes(decision.String(verdict), rule.String(entry.Rule)))
	r.log(ctx, slog.LevelInfo, "verdict", labels)
}

// judgedAction adds the verdict on a landing, a host or the like to its call's span, and logs a denial.
func (r *Run) judgedAction(entry runlog.Entry) {
	ctx, span := r.call(entry)
	labels := []attribute.KeyValue{attribute.String("corral.action", entry.Action), decision.String(entry.Decision), rule.String(entry.Rule)}
	span.AddEvent("corral.action_verdict", trace.WithAttributes(labels...))
	if entry.Decision == "deny" {
		r.log(ctx, slog.LevelInfo, "action denied", append(labels, agentName.String(entry.Agent), toolCall.String(entry.Call)))
	}
}

func (r *Run) returned(entry runlog.Entry) {
	_, span := r.call(entry)
	if entry.IsError {
		span.SetAttributes(errorType.String("tool_error"))
		span.SetStatus(codes.Error, "")
	}
	if r.content {
		span.SetAttributes(toolResult.String(entry.Text))
	}
}
