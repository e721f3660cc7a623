package bench

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/corral/corral"
)

func newAgent(b *testing.B, files, calls int, spec corral.Spec) *corral.Agent {
	project := newProject(b, files)
	spec.Name, spec.ExtraReadableDirs, spec.Limits.MaxTurns = "bench", []string{"docs"}, corral.NoLimit
	endpoint := corral.Endpoint{URL: instantModel(b, project, calls, mostlyReading, func() {}).URL, Key: "a-dummy-key"}
	agent, err := corral.New(spec, corral.Options{Project: project, Home: b.TempDir(), Endpoint: endpoint})
	check(b, err)
	return agent
}

// converse leaves the session open.
func converse(b *testing.B, agent *corral.Agent, options corral.SessionOptions) (*corral.Session, error) {
	session, err := agent.Start(b.Context(), options)
	if err != nil {
		return nil, err
	}
	for _, err := range session.Send(b.Context(), "go") {
		if err != nil {
			return nil, err
		}
	}
	return session, nil
}

// BenchmarkLiveSessions has 10,000 sessions make ten calls each, 1,000 at a time, and stay open.
// The memory is the whole process's, the model's server included.
func BenchmarkLiveSessions(b *testing.B) {
	agent := newAgent(b, 10, 10, corral.Spec{})
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd")
		return len(open)
	}
	goroutinesBefore, descriptorsBefore := runtime.NumGoroutine(), descriptors()
	for b.Loop() {
		sessions := make([]*corral.Session, 10_000)
		var group errgroup.Group
		group.SetLimit(1000)
		for i := range sessions {
			group.Go(func() (err error) {
				sessions[i], err = converse(b, agent, corral.SessionOptions{})
				return err
			})
		}
		check(b, group.Wait())
		b.ReportMetric(residentMiB("self"), "MiB")
		for _, session := range sessions {
			check(b, session.Close())
		}
	}
	time.Sleep(time.Second) // for the server's ends of the connections
	b.ReportMetric(float64(runtime.NumGoroutine()-goroutinesBefore), "goroutines-left")
	b.ReportMetric(float64(descriptors()-descriptorsBefore), "descriptors-left")
}

// BenchmarkTenfold is a whole session at a usual size, and then with ten times as much of each thing.
func BenchmarkTenfold(b *testing.B) {
	for _, size := range []struct {
		name                          string
		turns, files, denied, secrets int
	}{
		{"usual", 40, 1000, 20, 5}, {"turns", 400, 1000, 20, 5}, {"files", 40, 10_000, 20, 5}, {"denied", 40, 1000, 200, 5}, {"secrets", 40, 1000, 20, 50},
	} {
		b.Run(size.name, func(b *testing.B) {
			spec, options := corral.Spec{}, corral.SessionOptions{Secrets: map[string]string{}}
			for n := range size.denied / 2 {
				spec.DeniedPaths = append(spec.DeniedPaths, fmt.Sprintf("docs/private-%d", n), fmt.Sprintf("**/*.key%d", n))
			}
			for n := range size.secrets {
				options.Secrets[fmt.Sprintf("TOKEN_%d", n)] = fmt.Sprintf("%d-a-value/that+is=secret-%[1]d", n)
			}
			agent := newAgent(b, size.files, size.turns, spec)
			b.ReportAllocs()
			for b.Loop() {
				session, err := converse(b, agent, options)
				check(b, err)
				check(b, session.Close())
			}
		})
	}
}
