package postgres_test

import (
	"context"
	"slices"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/test/testpostgres"
)

// BenchmarkCall gives the time of a turn with one call that changes something, model included, on each store.
func BenchmarkCall(b *testing.B) {
	const calls = 20
	pay := corral.NewTool(corral.ToolInfo{Name: "pay"}, func(context.Context, struct{}) (string, error) { return "paid", nil })
	measure := func(b *testing.B, store corral.Store) {
		for b.Loop() {
			model := corraltest.NewModel(slices.Repeat([]corraltest.Turn{corraltest.Call("pay", nil)}, calls)...)
			agent, err := corral.New(corral.Spec{Name: "bench", AllowedTools: []string{"pay"}}, corral.Options{
				Home: b.TempDir(), Store: store, SigningKey: make([]byte, 32), Tools: []corral.Tool{pay}, Endpoint: model.Endpoint(),
			})
			must(b, err)
			session, err := agent.Start(b.Context(), corral.SessionOptions{})
			must(b, err)
			for event, err := range session.Send(b.Context(), "go") {
				if err != nil || event.Denied > 0 {
					b.Fatal(event, err)
				}
			}
			must(b, session.Close())
		}
		b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*calls), "ms/call")
	}
	b.Run("files", func(b *testing.B) { measure(b, nil) })
	b.Run("postgres", func(b *testing.B) { measure(b, connect(b, testpostgres.URL(b))) })
}
