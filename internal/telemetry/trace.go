package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const traceparent = "traceparent"

// Traceparent returns the context's span in the W3C's form, or "" if there is none.
func Traceparent(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceparent]
}

// continueTrace makes the span in which a prompt was sent the parent of the work on it. If the
// context has a span of its own, that stays the parent, and the prompt's span becomes a link.
func continueTrace(ctx context.Context, promptTrace func() string) (context.Context, []trace.Link) {
	carrier := propagation.MapCarrier{traceparent: promptTrace()}
	sent := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	switch own := trace.SpanContextFromContext(ctx); {
	case !sent.IsValid(), own.SpanID() == sent.SpanID():
		return ctx, nil
	case own.IsValid():
		return ctx, []trace.Link{{SpanContext: sent}}
	}
	return trace.ContextWithRemoteSpanContext(ctx, sent), nil
}
