package runner_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/runner"
)

func ExampleStart() {
	ctx := context.Background()
	home, err := os.MkdirTemp("", "corral")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(home)
	model := corraltest.NewModel(corraltest.Say("It is on its way."))
	agent, err := corral.New(corral.Spec{Name: "support"}, corral.Options{Home: home, Endpoint: model.Endpoint()})
	if err != nil {
		log.Panic(err)
	}

	client, stop := runner.Start(runner.Config{Agent: agent})
	defer stop()
	run := runner.Run{Tenant: "north", ID: "ticket-4711"}
	if err := client.Prompt(ctx, run, corral.Prompt{ID: "message-1", Words: "Where is my barometer?"}); err != nil {
		log.Panic(err)
	}
	for event, err := range client.Follow(ctx, run, 0) {
		if err != nil {
			log.Panic(err)
		}
		if event.Type == corral.RunFinished {
			fmt.Println(event.Answer)
		}
	}
	// Output: It is on its way.
}
