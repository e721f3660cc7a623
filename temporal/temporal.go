// Package temporal runs agents on a fleet of Temporal workers, so that a run outlives any one
// of them. [Register] puts an agent on a worker, and a [Client] prompts, answers, follows and
// cancels its runs. Both need the same agent, on a store that they share, such as package postgres's.
//
// The store holds all that a run is. Temporal only decides which worker goes on with it, and
// when. Its history gets the agent's name, the tenant and the run's id, and nothing else.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"

	"go.temporal.io/sdk/client"

	"github.com/corral/corral"
)

// Run names one of an agent's runs. Both fields go into Temporal's history, so use ids for them.
// The workflow's argument is its JSON: add fields, and never rename one.
type Run struct {
	Tenant string `json:"tenant,omitempty"`
	ID     string `json:"id"`
}

// Config is an agent as workers and clients know it.
type Config struct {
	Agent *corral.Agent
	// Options returns a run's own secrets, folders and limits. It may be nil. A client calls it
	// too, since it masks prompts and answers before it stores them. Tenant, ID, TakeOver,
	// Approver and Inbox are set for you.
	Options func(context.Context, Run) (corral.SessionOptions, error)
	// OnEvent gets each event on the worker as it happens, such as each piece of the model's
	// text, which the store has only as whole messages. It may be nil. The run waits for it.
	OnEvent func(context.Context, Run, corral.Event)
	// Logger gets the cause when a worker fails, of which Temporal learns only the kind.
	// By default it is slog's.
	Logger *slog.Logger
}

// The signals carry nothing: the prompt or the answer is in the store already.
const (
	wakeSignal   = "wake"
	cancelSignal = "cancel"
)

// agent is a Config with the names that it has in Temporal, which running workflows depend on.
type agent struct {
	Config
	name string
}

func newAgent(config Config) *agent {
	return &agent{Config: config, name: "corral/" + config.Agent.Name()}
}

func (a *agent) runWorkflow() string      { return a.name }
func (a *agent) deadlineWorkflow() string { return a.name + "/deadline" }
func (a *agent) continueActivity() string { return a.name + "/continue" }
func (a *agent) cancelActivity() string   { return a.name + "/cancel" }
func (a *agent) expireActivity() string   { return a.name + "/expire" }

func (a *agent) workflowID(run Run) string {
	return a.name + "/" + url.QueryEscape(run.Tenant) + "/" + url.QueryEscape(run.ID)
}

// signal starts the run's workflow, unless it is running.
func (a *agent) signal(ctx context.Context, temporal client.Client, queue string, run Run, signal string) (client.WorkflowRun, error) {
	options := client.StartWorkflowOptions{TaskQueue: queue}
	return temporal.SignalWithStartWorkflow(ctx, a.workflowID(run), signal, nil, options, a.runWorkflow(), run)
}

// wakeUnlessEnded leaves alone a run that has nothing left to do, or that has been deleted.
func (a *agent) wakeUnlessEnded(ctx context.Context, temporal client.Client, queue string, run Run) error {
	runs, err := a.runs(ctx, run)
	if err != nil {
		return err
	}
	info, err := runs.Verify(ctx, run.ID)
	if errors.Is(err, corral.ErrNoRun) {
		return nil
	}
	if err == nil && !hasEnded(info.Status) {
		_, err = a.signal(ctx, temporal, queue, run, wakeSignal)
	}
	return err
}

func hasEnded(status corral.Status) bool {
	return slices.Contains([]corral.Status{corral.Finished, corral.Failed, corral.Limited, corral.Stopped}, status)
}

func (a *agent) options(ctx context.Context, run Run) (options corral.SessionOptions, err error) {
	if run.ID == "" {
		return options, fmt.Errorf("%w: the run needs an ID", corral.ErrInvalid)
	}
	if a.Options != nil {
		options, err = a.Options(ctx, run)
	}
	options.Tenant = run.Tenant
	return options, err
}

func (a *agent) runs(ctx context.Context, run Run) (*corral.Runs, error) {
	options, err := a.options(ctx, run)
	if err != nil {
		return nil, err
	}
	return a.Agent.Runs(options)
}
