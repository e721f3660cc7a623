package temporal_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"

	"github.com/corral/corral"
	"github.com/corral/corral/temporal"
)

var (
	agent      *corral.Agent // made with Options.Store and Options.SigningKey
	connection client.Client // from client.Dial
	tokenOf    func(ctx context.Context, tenant string) (string, error)
)

func ExampleRegister() {
	w := worker.New(connection, "support", worker.Options{WorkerStopTimeout: 20 * time.Second})
	temporal.Register(w, temporal.Config{
		Agent: agent,
		Options: func(ctx context.Context, run temporal.Run) (corral.SessionOptions, error) {
			token, err := tokenOf(ctx, run.Tenant)
			return corral.SessionOptions{Secrets: map[string]string{"CRM_TOKEN": token}}, err
		},
	})
	// On SIGTERM, each run pauses at a safe point and moves to another worker.
	if err := w.Run(worker.InterruptCh()); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient() {
	ctx := context.Background()
	desk := temporal.NewClient(connection, "support", temporal.Config{Agent: agent})
	run := temporal.Run{Tenant: "north", ID: "ticket-4711"}
	if err := desk.Prompt(ctx, run, corral.Prompt{ID: "message-1", Words: "Refund my barometer."}); err != nil {
		log.Fatal(err)
	}
	var question string
	for event, err := range desk.Follow(ctx, run, 0) {
		switch {
		case err != nil:
			log.Fatal(err)
		case event.Type == corral.ApprovalRequested:
			question = event.ID
			fmt.Printf("May %s run with %s?\n", event.Tool, event.Input)
		}
	}
	// Hours later, on any machine:
	if err := desk.Answer(ctx, run, question, corral.Answer{Reply: corral.Yes, By: "the support desk"}); err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_Cancel() {
	desk := temporal.NewClient(connection, "support", temporal.Config{Agent: agent})
	if err := desk.Cancel(context.Background(), temporal.Run{Tenant: "north", ID: "ticket-4711"}); err != nil {
		log.Fatal(err)
	}
}
