package claudecode

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const statusOverloaded = 529

// readReply reads the model's next message from the stream, so that it holds even the calls which
// the CLI would refuse. If waits is false, the CLI is about to ask the model again by itself.
func (t *thread) readReply(request engine.Request, progress engine.Progress) (reply engine.Reply, waits bool, err error) {
	// The CLI asks every model for remarks in place of reasoning, but only Claude's comply.
	stream := stream{notes: t.config.Model(request.Model).Family == engine.Claude}
	for stream.stop == "" {
		next, err := t.cli.receive()
		switch {
		case err != nil:
		case next.Type == "stream_event":
			err = stream.add(next.Event, progress)
		case next.Type == "assistant" && next.Error == "" && !stream.begun:
			err = brokenError{errors.New("the model's reply did not come as a stream")}
		default:
			err = t.hear(next, request.Prefix, progress)
		}
		if err != nil {
			return engine.Reply{Usage: stream.usage}, false, err
		}
	}
	reply, waits = stream.reply()
	reply.Filled = min(1, float64(reply.Usage.Tokens())/float64(t.Abilities(request.Model).ContextTokens))
	return reply, waits, nil
}

// hear deals with a line that comes while a reply is awaited.
func (t *thread) hear(next *line, prefix *convo.Prefix, progress engine.Progress) error {
	switch {
	case next.Request.Message.Method == "tools/call", next.Type == "user":
		t.asked = append(t.asked, next)
	case next.Request.Callback == resultsHook:
		return brokenError{errors.New("the Claude Code CLI went on without a reply from the model")}
	case next.Subtype == "init":
		leftOut, err := compareTools(next.Tools, prefix)
		if err != nil {
			return fmt.Errorf("cannot go on with Claude Code (version %s): %w; %s", next.Version, err, installHint)
		}
		if len(leftOut) > 0 && !slices.Equal(leftOut, t.leftOut) {
			t.config.Warn("Left out, as Claude Code rejects the name or the schema: " + strings.Join(leftOut, ", ") + ".")
		}
		t.leftOut = leftOut
	case next.Subtype == "api_retry":
		cause := "the model's server could not be reached, or did not answer"
		if next.ErrorStatus != 0 {
			cause = fmt.Sprintf("the model's server answered %d (%s)", next.ErrorStatus, next.Error)
		}
		if next.ErrorStatus == http.StatusUnauthorized {
			return fmt.Errorf("%w; check ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN or CLAUDE_CODE_OAUTH_TOKEN", &engine.StatusError{Status: next.ErrorStatus})
		}
		progress.Retry(cause)
	case next.Type == "result" && (next.Reason == "prompt_too_long" || next.Reason == "blocking_limit"):
		return engine.ErrContextFull
	case next.Type == "result":
		return failure(next)
	default:
		t.cli.decline(next)
	}
	return nil
}

// failure explains a result that came in place of a reply.
func failure(result *line) error {
	said := cmp.Or(result.Result, strings.Join(result.Errors, "; "), result.Subtype)
	if strings.Contains(said, "anthropic-workspace-id") {
		said += `; set ANTHROPIC_CUSTOM_HEADERS to "anthropic-workspace-id: " and the id of the key's workspace`
	}
	status := &engine.StatusError{Status: result.FailedStatus}
	switch status.Status {
	case 0:
		return fmt.Errorf("the model gave Claude Code no reply: %s", said)
	case statusOverloaded, http.StatusServiceUnavailable: // the CLI gives up within seconds
		return brokenError{fmt.Errorf("%w (overloaded)", status)}
	}
	return fmt.Errorf("%w, and gave Claude Code no reply: %s", status, said)
}
