// Fantasy is a plain Go agent doing what Corral does in the benchmark, with no guard and no
// record. It is a module of its own, so that Corral does not depend on its library.
package main

import (
	"context"
	"log"
	"os"

	"charm.land/fantasy"
	"charm.land/fantasy/providers/anthropic"
)

type file struct {
	Path string `json:"file_path"`
}

func read(_ context.Context, wanted file, _ fantasy.ToolCall) (fantasy.ToolResponse, error) {
	data, err := os.ReadFile(wanted.Path)
	return fantasy.NewTextResponse(string(data)), err
}

func run(ctx context.Context) error {
	provider, err := anthropic.New(
		anthropic.WithBaseURL(os.Getenv("ANTHROPIC_BASE_URL")),
		anthropic.WithAPIKey(os.Getenv("ANTHROPIC_API_KEY")))
	if err != nil {
		return err
	}
	model, err := provider.LanguageModel(ctx, "claude-opus-5-5")
	if err != nil {
		return err
	}
	agent := fantasy.NewAgent(model, fantasy.WithTools(fantasy.NewAgentTool("Read", "Return a file's text.", read)))
	_, err = agent.Stream(ctx, fantasy.AgentStreamCall{Prompt: "go"})
	return err
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
