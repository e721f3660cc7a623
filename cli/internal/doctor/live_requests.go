package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/printable"
)

// AnswerSchema is the JSON Schema of the typed answer that Live asks for.
const AnswerSchema = `{"type":"object","properties":{"sum":{"type":"integer"}},"required":["sum"]}`

const livePrompt = "This is a test of the connection. Keep each answer short."

func quote(reply engine.Reply) string {
	return strconv.Quote(printable.Short(reply.Message.Text(), 80))
}

func (l *Live) text(ctx context.Context, thread engine.Thread) (Finding, error) {
	reply, err := l.ask(ctx, thread, &convo.Prefix{System: livePrompt}, convo.Say(convo.User, "Say hello."))
	if err != nil {
		return Finding{}, err
	}
	if reply.Message.Text() == "" {
		return Finding{Level: Problem, Text: "The reply has no text.", Fix: "Check that the model is a chat model, and that the server has its chat template."}, nil
	}
	return passed("The model said %s.", quote(reply)), nil
}

func (l *Live) toolCall(ctx context.Context, thread engine.Thread) (Finding, error) {
	failed := Finding{Level: Problem, Fix: "Use a model that calls tools. Start llama.cpp with --jinja, and vLLM with --enable-auto-tool-choice and --tool-call-parser."}
	prefix := &convo.Prefix{System: livePrompt, Tools: []convo.Tool{{
		Name: "get_door_code", Description: "Returns the code of a door.",
		Schema: json.RawMessage(`{"type":"object","properties":{"door":{"type":"string"}},"required":["door"]}`),
	}}}
	question := convo.Say(convo.User, "Call get_door_code for the door named north, and then tell me the code.")
	reply, err := l.ask(ctx, thread, prefix, question)
	if err != nil {
		return failed, err
	}
	code := strconv.Itoa(100_000 + rand.N(900_000)) // so that only a model that got the result can repeat it
	results := &convo.Message{Role: convo.User}
	for _, call := range reply.Message.Calls() {
		var input struct{ Door string }
		if call.Name != prefix.Tools[0].Name || json.Unmarshal(call.Input, &input) != nil || input.Door == "" {
			failed.Text = "The model's call does not fit the tool: " + printable.Short(call.Name+" "+string(call.Input), 80) + "."
			return failed, nil
		}
		results.Blocks = append(results.Blocks, convo.TextResult(call.ID, "The code is "+code+".", false))
	}
	if len(results.Blocks) == 0 {
		failed.Text = "The model called no tool, and said " + quote(reply) + "."
		return failed, nil
	}
	failed.Fix = "Check that the server's chat template takes tool results, or try another engine that the server speaks."
	if reply, err = l.ask(ctx, thread, prefix, question, reply.Message, results); err != nil {
		return failed, err
	}
	if !strings.Contains(reply.Message.Text(), code) {
		failed.Text = "The model called the tool but did not repeat its result, and said " + quote(reply) + "."
		return failed, nil
	}
	return passed("The model called a tool, and read its result."), nil
}

func (l *Live) image(ctx context.Context, thread engine.Thread) (Finding, error) {
	colours := []struct {
		name  string
		value color.RGBA
	}{{"green", color.RGBA{G: 170, A: 255}}, {"yellow", color.RGBA{R: 255, G: 255, A: 255}}, {"purple", color.RGBA{R: 128, B: 192, A: 255}}}
	colour := colours[rand.N(len(colours))]
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewPaletted(image.Rect(0, 0, 128, 128), color.Palette{colour.value})); err != nil {
		return Finding{}, err
	}
	question := convo.Say(convo.User, "What colour is this image? Answer with one common English word.")
	question.Blocks = append(question.Blocks, convo.Block{Kind: convo.Media, MediaType: "image/png", Data: data.Bytes()})
	// An agent works without images, so their absence is only a note.
	blind := Finding{Level: Note, Fix: "For images and scanned PDFs, use a model with vision. llama.cpp also needs its --mmproj file."}
	if !thread.Abilities(l.setup.Engine.Model).Images {
		blind.Text = "The server says that the model takes no images."
		return blind, nil
	}
	reply, err := l.ask(ctx, thread, &convo.Prefix{System: livePrompt}, question)
	switch {
	case err != nil:
		return blind, err
	case len(l.warnings) > 0:
		blind.Text = l.warnings[0]
	case !strings.Contains(strings.ToLower(reply.Message.Text()), colour.name):
		blind.Text = fmt.Sprintf("The model was sent a %s image, and said %s.", colour.name, quote(reply))
	default:
		return passed("The model named the colour of an image."), nil
	}
	return blind, nil
}

func (l *Live) cache(ctx context.Context, thread engine.Thread) (Finding, error) {
	// Some models cache no prompt under 4,096 tokens.
	const line, tokensPerLine, mostLines = "This line only makes the prompt long enough for the provider to cache it.\n", 15, 320
	model := l.setup.Engine.Model
	lines := min(mostLines, int(thread.Abilities(model).ContextTokens/2/tokensPerLine))
	prefix := &convo.Prefix{System: livePrompt + "\n" + strings.Repeat(line, lines)}
	question := convo.Say(convo.User, "Say hello.")
	reply, err := l.ask(ctx, thread, prefix, question)
	if err == nil {
		reply, err = l.ask(ctx, thread, prefix, question, reply.Message, convo.Say(convo.User, "Say goodbye."))
	}
	switch {
	case err != nil:
		return Finding{}, err
	case reply.Usage.CacheReadTokens > 0:
		return passed("%d of %d tokens came from the prompt cache.", reply.Usage.CacheReadTokens, reply.Usage.PromptTokens()), nil
	case l.setup.Engine.Known(model).Family == engine.Claude: // the others cache by themselves, and miss now and then
		return Finding{Level: Problem, Text: "Nothing came from the prompt cache, so every turn pays the full price for the whole conversation.",
			Fix: "Use the api engine, with an address that speaks the Messages API and passes cache_control on."}, nil
	}
	return Finding{Level: Note, Text: "The server reported no tokens from a prompt cache.",
		Fix: "If you pay by the token, try again, and then ask the provider about caching."}, nil
}

func (l *Live) typedAnswer(ctx context.Context, thread engine.Thread) (Finding, error) {
	prefix := &convo.Prefix{System: l.setup.Output.Instructions()}
	reply, err := l.ask(ctx, thread, prefix, convo.Say(convo.User, "What is the sum of 19 and 23?"))
	if err != nil {
		return Finding{}, err
	}
	if _, misfit := l.setup.Output.Check(reply.Message.Text()); misfit != nil {
		return Finding{Level: Problem, Text: fmt.Sprintf("The answer %s does not fit the schema: %v.", quote(reply), misfit),
			Fix: "A run sends such an answer back three times. If typed answers still fail, use a larger model."}, nil
	}
	return passed("The answer fits its JSON Schema."), nil
}
