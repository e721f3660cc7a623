package corral_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"iter"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/oauth2"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

// supportAgent returns an agent that can refund, on a scripted model, and what removes its home.
func supportAgent(model *corraltest.Model, tools ...corral.Tool) (agent *corral.Agent, remove func()) {
	refund := corral.NewTool(corral.ToolInfo{Name: "refund", Destructive: true}, func(context.Context, struct{}) (string, error) {
		fmt.Println("refunded")
		return "done", nil
	})
	dir := must(os.MkdirTemp("", "example"))
	options := corral.Options{Project: dir, Home: dir + "/state", Tools: append(tools, refund), Endpoint: model.Endpoint()}
	return must(corral.New(corral.Spec{Name: "support"}, options)), func() { _ = os.RemoveAll(dir) }
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func printStatus(events iter.Seq2[corral.Event, error]) {
	for event, err := range events {
		if err == nil && event.Type == corral.RunFinished {
			fmt.Println(event.Status)
		}
	}
}

// A run waits for an approval with no session open. With a Store, each step can be on another replica.
func ExampleRuns_Answer() {
	ctx := context.Background()
	agent, remove := supportAgent(corraltest.NewModel(corraltest.Call("refund", nil)))
	defer remove()
	options := corral.SessionOptions{Tenant: "acme", ID: "ticket-17", Approver: corral.AnswerLater}

	session := must(agent.Start(ctx, options))
	printStatus(session.Send(ctx, "Refund my order."))
	session.Close()

	runs := must(agent.Runs(options))
	question := must(runs.Questions(ctx, ""))[0]
	for range 2 {
		err := runs.Answer(ctx, question.Run, question.ID, corral.Answer{Reply: corral.Yes, By: "the desk"})
		fmt.Println("too late:", errors.Is(err, corral.ErrNotWaiting))
	}

	session = must(agent.Start(ctx, options))
	defer session.Close()
	printStatus(session.Continue(ctx))
	// Output:
	// waiting
	// too late: false
	// too late: true
	// refunded
	// finished
}

// A prompt that is delivered twice is answered once.
func ExampleRuns() {
	ctx := context.Background()
	agent, remove := supportAgent(corraltest.NewModel(corraltest.Say("It ships today.")))
	defer remove()
	options := corral.SessionOptions{ID: "ticket-17"}
	runs := must(agent.Runs(options))
	for range 2 {
		if err := runs.Post(ctx, "ticket-17", corral.Prompt{ID: "message-1", Words: "Where is my order?"}); err != nil {
			log.Panic(err)
		}
		session := must(agent.Start(ctx, options))
		printStatus(session.Continue(ctx))
		session.Close()
	}

	for run, err := range runs.List(ctx) {
		for _, event := range must(runs.History(ctx, must(run, err).ID)) {
			if event.Text != "" {
				fmt.Println(run.ID, event.Type, event.Text)
			}
		}
	}
	fmt.Println(runs.Delete(ctx, "ticket-17"), errors.Is(runs.Delete(ctx, "ticket-17"), corral.ErrNoRun))
	// Output:
	// finished
	// finished
	// ticket-17 prompted Where is my order?
	// ticket-17 text It ships today.
	// <nil> true
}

// A tool with bounds on its input, which can pass its call's key on to a payment API.
func ExampleCallOf() {
	type credit struct {
		Reason string `json:"reason" enum:"late,broken"`
		Cents  int    `json:"cents" minimum:"1" maximum:"5000"`
	}
	tool := corral.NewTool(corral.ToolInfo{Name: "credit", Idempotent: true}, func(ctx context.Context, in credit) (string, error) {
		call, _ := corral.CallOf(ctx)
		fmt.Println(in.Cents, "cents in", call.Run, "under a key of", len(call.Key), "digits")
		return "done", nil
	})
	agent, remove := supportAgent(corraltest.NewModel(
		corraltest.Call("credit", credit{"late", 9000}),
		corraltest.Call("credit", credit{"late", 500})), tool)
	defer remove()
	session := must(agent.Start(context.Background(), corral.SessionOptions{ID: "ticket-17"}))
	defer session.Close()
	printStatus(session.Send(context.Background(), "My order was late."))
	// Output:
	// 500 cents in ticket-17 under a key of 32 digits
	// finished
}

// An image in a prompt, and one in a tool's result.
func ExampleMedia() {
	var picture bytes.Buffer
	_ = png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8)))
	media := []corral.Media{{Name: "parcel.png", Data: picture.Bytes()}}
	tool := corral.NewTool(corral.ToolInfo{Name: "delivery_photo", ReadOnly: true}, func(context.Context, struct{}) (corral.Result, error) {
		return corral.Result{Text: "At the door:", Media: media}, nil
	})
	model := corraltest.NewModel(corraltest.Call("delivery_photo", nil))
	agent, remove := supportAgent(model, tool)
	defer remove()
	session := must(agent.Start(context.Background(), corral.SessionOptions{}))
	defer session.Close()
	printStatus(session.SendPrompt(context.Background(), corral.Prompt{Words: "It came like this.", Media: media}))
	fmt.Println(model.Results()[0].Text)
	// Output:
	// finished
	// At the door:
	// <image>
}

func ExampleSession_Steer() {
	agent, remove := supportAgent(corraltest.NewModel(corraltest.Call("refund", nil)))
	defer remove()
	session := must(agent.Start(context.Background(), corral.SessionOptions{}))
	defer session.Close()
	for event, err := range session.Send(context.Background(), "Refund my order.") {
		switch must(event, err).Type {
		case corral.ToolDecision:
			fmt.Println(session.Steer(corral.Prompt{Words: "Or send a new one."}))
		case corral.Prompted:
			fmt.Println("the model now has:", event.Text)
		}
	}
	// Output:
	// <nil>
	// the model now has: Or send a new one.
}

// On SIGTERM, the calls that are running finish, and Continue can do the rest in another process.
func ExampleSession_Pause() {
	agent, remove := supportAgent(corraltest.NewModel())
	defer remove()
	session := must(agent.Start(context.Background(), corral.SessionOptions{}))
	defer session.Close()

	terminating, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	context.AfterFunc(terminating, session.Pause)
	printStatus(session.Send(context.Background(), "Where is my order?")) // not on the signal's context, which would interrupt
	// Output: finished
}

func ExampleModelError() {
	agent, remove := supportAgent(corraltest.NewModel(corraltest.Fail(http.StatusUnauthorized)))
	defer remove()
	session := must(agent.Start(context.Background(), corral.SessionOptions{}))
	defer session.Close()
	for _, err := range session.Send(context.Background(), "Where is my order?") {
		if failure, ok := errors.AsType[*corral.ModelError](err); ok {
			fmt.Println(failure.Status)
		}
	}
	// Output: 401
}

// A remote server is reached with the tenant's own token.
func ExampleSessionOptions_httpClients() {
	ctx := context.Background()
	spec := corral.Spec{Name: "support", MCPServers: map[string]corral.MCPServer{"crm": {URL: "https://crm.example/mcp"}}}
	client := oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "the tenant's"}))
	options := corral.SessionOptions{Tenant: "acme", HTTPClients: map[string]*http.Client{"crm": client}}
	session := must(must(corral.New(spec, corral.Options{})).Start(ctx, options))
	defer session.Close()
}
