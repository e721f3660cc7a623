// Package telemetry reports runs as OpenTelemetry spans and metrics, named by the conventions
// for generative AI, and as log records. It reads only entries that dispatch has masked. Unless
// content is asked for, it passes on no text that a user, a model or a tool wrote: no prompt,
// input, result, reason or error message.
package telemetry

import (
	"cmp"
	"errors"
	"log/slog"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
)

const scope = "github.com/corral/corral"

// The conventions' attributes. Their own package of constants changes its path with each version.
const (
	operation    attribute.Key = "gen_ai.operation.name"
	provider     attribute.Key = "gen_ai.provider.name"
	agentName    attribute.Key = "gen_ai.agent.name"
	conversation attribute.Key = "gen_ai.conversation.id"
	model        attribute.Key = "gen_ai.request.model"
	tokenType    attribute.Key = "gen_ai.token.type"
	inputTokens  attribute.Key = "gen_ai.usage.input_tokens"
	outputTokens attribute.Key = "gen_ai.usage.output_tokens"
	cacheRead    attribute.Key = "gen_ai.usage.cache_read.input_tokens"
	cacheWrite   attribute.Key = "gen_ai.usage.cache_creation.input_tokens"
	toolName     attribute.Key = "gen_ai.tool.name"
	toolCall     attribute.Key = "gen_ai.tool.call.id"
	errorType    attribute.Key = "error.type"
	user         attribute.Key = "user.id"

	// These hold content.
	inputMessages  attribute.Key = "gen_ai.input.messages"
	outputMessages attribute.Key = "gen_ai.output.messages"
	toolArguments  attribute.Key = "gen_ai.tool.call.arguments"
	toolResult     attribute.Key = "gen_ai.tool.call.result"

	// other stands for a value that is not known to be a plain name.
	other = "_OTHER"
)

// Corral's own attributes.
const (
	tenant   attribute.Key = "corral.tenant"
	status   attribute.Key = "corral.status"
	decision attribute.Key = "corral.decision"
	rule     attribute.Key = "corral.rule"
	cost     attribute.Key = "corral.cost_usd"
	reason   attribute.Key = "corral.reason" // content

	metadataPrefix = "corral.metadata."
)

// Config is corral.Telemetry.
type Config struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	Logger         *slog.Logger
	Content        bool
}

// Reporter serves all of an agent's runs.
type Reporter struct {
	tracer  trace.Tracer
	logger  *slog.Logger
	content bool

	duration metric.Float64Histogram
	tokens   metric.Int64Histogram
	verdicts metric.Int64Counter
	runs     metric.Int64Counter
}

// New returns nil, which reports nothing, if the config names no receiver. It does not look at
// OpenTelemetry's global providers, whose package would slow every program's start.
func New(config Config) (*Reporter, error) {
	if config.TracerProvider == nil && config.MeterProvider == nil && config.Logger == nil {
		return nil, nil
	}
	r := &Reporter{
		tracer:  cmp.Or[trace.TracerProvider](config.TracerProvider, tracenoop.NewTracerProvider()).Tracer(scope),
		logger:  cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		content: config.Content,
	}
	meter := cmp.Or[metric.MeterProvider](config.MeterProvider, metricnoop.NewMeterProvider()).Meter(scope)
	var faults [4]error
	r.duration, faults[0] = meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"),
		metric.WithDescription("GenAI operation duration."), buckets(0.01, 2))
	r.tokens, faults[1] = meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"),
		metric.WithDescription("Number of input and output tokens used."), buckets(1, 4))
	r.verdicts, faults[2] = meter.Int64Counter("corral.verdicts", metric.WithUnit("{verdict}"),
		metric.WithDescription("Verdicts on calls, by decision and rule."))
	r.runs, faults[3] = meter.Int64Counter("corral.runs", metric.WithUnit("{run}"),
		metric.WithDescription("Stretches of work that have ended, by status."))
	return r, errors.Join(faults[:]...)
}

// buckets gives the 14 bounds that the conventions advise.
func buckets(first, factor float64) metric.HistogramOption {
	bounds := make([]float64, 14)
	for i := range bounds {
		bounds[i], first = first, first*factor
	}
	return metric.WithExplicitBucketBoundaries(bounds...)
}
