package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/tool/ask"
)

var errDeclined = errors.New("declined")

// elicit puts a server's form to the user. Whatever goes wrong, the server hears "decline".
func (c *client) elicit(ctx context.Context, request *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	content, err := c.interview(ctx, request.Params)
	if err != nil {
		return &sdk.ElicitResult{Action: "decline"}, nil
	}
	return &sdk.ElicitResult{Action: "accept", Content: content}, nil
}

func (c *client) interview(ctx context.Context, params *sdk.ElicitParams) (map[string]any, error) {
	f := c.asker(ctx)
	if f == nil || params.URL != "" {
		return nil, errDeclined
	}
	form, err := parseForm(params.RequestedSchema)
	if err != nil {
		c.warn("asked a question that cannot be shown: %s", c.brief(err.Error(), maxLabel))
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.ctx, cancel)()
	select {
	case c.asking <- struct{}{}:
		defer func() { <-c.asking }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer c.hold()()

	put := func(question ask.Question) (ask.Answer, error) {
		question.Text = fmt.Sprintf("MCP server %q asks: %s", c.Name, c.brief(question.Text, maxDescription))
		answer, err := f.call.Ask(ctx, question)
		if err == nil && !answer.Agreed() {
			err = errDeclined
		}
		return answer, err
	}
	if _, err := put(ask.Question{Kind: ask.Confirm, Text: params.Message}); err != nil {
		return nil, err
	}
	content := map[string]any{}
	for _, name := range fieldOrder(form) {
		value, err := c.field(name, form).fill(put)
		if err != nil {
			return nil, err
		}
		if value != nil {
			content[name] = value
		}
	}
	return content, nil
}

// asker finds the call that a question belongs to. Older protocols do not say, so the oldest stands in.
func (c *client) asker(ctx context.Context) *pendingCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f, _ := ctx.Value(pendingKey{}).(*pendingCall); slices.Contains(c.running, f) {
		return f
	}
	if len(c.running) == 0 {
		return nil
	}
	return c.running[0]
}
