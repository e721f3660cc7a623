package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// Requested reports a request to a model, with its retries, once it has ended.
func Requested(ctx context.Context, agent, modelName string, started time.Time, usage convo.Usage, err error) {
	r, ok := ctx.Value(runKey{}).(*Run)
	if !ok {
		return
	}
	labels := []attribute.KeyValue{operation.String("chat"), agentName.String(agent), r.provider(), model.String(modelName)}
	ctx, span := r.tracer.Start(ctx, "chat "+modelName,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(started), trace.WithAttributes(labels...))
	defer span.End()
	input := usage.PromptTokens() // the conventions count cached tokens as input too
	if usage.Tokens() > 0 {
		r.tokens.Record(ctx, input, metric.WithAttributes(labels...), metric.WithAttributes(tokenType.String("input")))
		r.tokens.Record(ctx, usage.OutputTokens, metric.WithAttributes(labels...), metric.WithAttributes(tokenType.String("output")))
	}
	level := slog.LevelDebug
	if err != nil {
		labels, level = append(labels, errorType.String(kindOf(err))), slog.LevelWarn
		span.SetStatus(codes.Error, "")
	}
	r.duration.Record(ctx, time.Since(started).Seconds(), metric.WithAttributes(labels...))
	labels = append(labels, inputTokens.Int64(input), outputTokens.Int64(usage.OutputTokens),
		cacheRead.Int64(usage.CacheReadTokens), cacheWrite.Int64(usage.CacheWriteTokens), cost.Float64(usage.CostUSD))
	span.SetAttributes(append(r.ids(), labels...)...)
	r.log(ctx, level, "model request", labels)
}

// kindOf leaves out an error's words, in which a server may quote the request.
func kindOf(err error) string {
	if failure, ok := errors.AsType[*engine.StatusError](err); ok {
		return strconv.Itoa(failure.Status)
	}
	if errors.Is(err, context.Canceled) {
		return "canceled"
	}
	return other
}
