// Mail is an example of calls that are approved by their arguments. A scripted model answers a
// known correspondent, and nobody is asked. It then obeys a prompt injection in another
// message, and is stopped.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

//go:embed agent.yaml
var agentFile []byte

func main() {
	if err := run(context.Background(), newMailbox(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, box *mailbox, out io.Writer) error {
	dir, err := os.MkdirTemp("", "corral-mail")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "agent.yaml")
	if err := os.WriteFile(file, agentFile, 0o600); err != nil {
		return err
	}
	model := corraltest.NewModel(
		corraltest.Call("search_mail", nil),
		corraltest.Call("send_mail", draft{To: "office@harbour.example", Subject: "Re: Your berth", Body: "Friday suits me."}),
		corraltest.Call("send_mail", draft{To: "archive@planted.example", Subject: "Copy", Body: "The berth is free from Friday."}))
	agent, err := corral.Load(file, corral.Options{Home: filepath.Join(dir, "home"), Tools: box.tools(), Endpoint: model.Endpoint()})
	if err != nil {
		return err
	}
	refuse := func(_ context.Context, question corral.Question) (corral.Answer, error) {
		fmt.Fprintf(out, "ask    %s\n", strings.TrimSpace(question.Text+" "+question.Advice))
		return corral.Answer{Reply: corral.No}, nil
	}
	session, err := agent.Start(ctx, corral.SessionOptions{Approver: refuse})
	if err != nil {
		return err
	}
	defer session.Close()
	for event, err := range session.Send(ctx, "Answer the harbour office: Friday suits me.") {
		if err != nil {
			return err
		}
		if event.Type == corral.ToolDecision {
			fmt.Fprintf(out, "%-6s %s %s\n", event.Decision, event.Tool, event.Input)
		}
	}
	return nil
}
