// Package temporal runs agents on a fleet of Temporal workers, so that a run survives the loss of any worker. Call
// [Register] on each worker. Use a [Client] to prompt, answer, follow and cancel runs. Workers and clients need the
// same agent and a shared store, such as the one in package postgres.
//
// All of a run's data is in the store. Temporal only decides which worker continues the run, and when. Temporal's
// workflow history gets the agent's name, the tenant and the run's ID, and nothing else.
package temporal

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/corral/corral/runner"
)

// These types are aliases of package runner's, so that a service can move from one process to Temporal with no
// other change.
type (
	// Run names one of an agent's runs. Both of its fields go into Temporal's history.
	Run = runner.Run
	// Config describes an agent to the workers and the clients.
	Config = runner.Config
	// Client drives an agent's runs from any process.
	Client = runner.Client
)

// NewClient returns a client for the workers on a task queue. Use one task queue for all of an agent's runs.
func NewClient(temporal client.Client, taskQueue string, config Config) *Client {
	return runner.NewClient(config, scheduler{newAgent(config), temporal, taskQueue})
}

// wakeSignal carries nothing: the prompt, the answer or the cancellation is in the store already.
const wakeSignal = "wake"

// agent is a Config with the names that it has in Temporal, which running workflows depend on.
type agent struct {
	Config
	name string
}

func newAgent(config Config) agent { return agent{config, "corral/" + config.Agent.Name()} }

func (a agent) runWorkflow() string      { return a.name }
func (a agent) deadlineWorkflow() string { return a.name + "/deadline" }
func (a agent) sweepWorkflow() string    { return a.name + "/sweep" }
func (a agent) continueActivity() string { return a.name + "/continue" }
func (a agent) expireActivity() string   { return a.name + "/expire" }
func (a agent) sweepActivity() string    { return a.name + "/find-stranded" }

func (a agent) workflowID(run Run) string {
	return a.name + "/" + url.QueryEscape(run.Tenant) + "/" + url.QueryEscape(run.ID)
}

// scheduler is a runner.Scheduler whose jobs are workflows.
type scheduler struct {
	agent
	temporal client.Client
	queue    string
}

func (s scheduler) Wake(ctx context.Context, run Run) error {
	options := client.StartWorkflowOptions{TaskQueue: s.queue}
	_, err := s.temporal.SignalWithStartWorkflow(ctx, s.workflowID(run), wakeSignal, nil, options, s.runWorkflow(), run)
	return err
}

func (s scheduler) Working(ctx context.Context, run Run) (bool, error) {
	state, err := s.temporal.DescribeWorkflow(ctx, s.workflowID(run), "")
	return err == nil && state.WorkflowCloseTime == nil, unlessNotFound(err)
}

// Wait turns a workflow's error into Corral's.
func (s scheduler) Wait(ctx context.Context, run Run) error {
	err := unlessNotFound(s.temporal.GetWorkflow(ctx, s.workflowID(run), "").Get(ctx, nil))
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && lastingFaults[failure.Type()] != nil {
		return fmt.Errorf("%w: %s", lastingFaults[failure.Type()], failure.Message())
	}
	return err
}

// unlessNotFound drops the error for a workflow that never ran, or that Temporal has forgotten.
func unlessNotFound(err error) error {
	if isNotFound(err) {
		return nil
	}
	return err
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}
