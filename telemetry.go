package corral

import (
	"log/slog"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Telemetry holds the OpenTelemetry providers to which Corral reports each Send, model request, tool call and
// verdict, following the semantic conventions for generative AI. A nil provider turns that signal off, so pass
// otel.GetTracerProvider() if you want the global provider. Known secrets are always masked.
type Telemetry struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	Logger         *slog.Logger
	// Content adds prompts, answers, tool inputs, results and reasons to spans and log records. Without Content,
	// they hold only names, IDs, verdicts and counts.
	Content bool
}
