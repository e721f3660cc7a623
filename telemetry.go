package corral

import (
	"log/slog"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"
)

// Telemetry says where runs are reported: each Send, request to the model, call and verdict, by
// OpenTelemetry's conventions for generative AI. What is nil gets nothing, so pass
// otel.GetTracerProvider() for the global provider. No known secret is ever reported.
type Telemetry struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	Logger         *slog.Logger
	// Content adds prompts, answers, inputs, results and reasons to spans and log records.
	// Without it they hold only names, ids, verdicts and counts.
	Content bool
}
