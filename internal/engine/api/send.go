package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const (
	maxRequestBytes = 32_000_000
	maxReplyBytes   = 64 << 20 // as streamed, with its framing
	maxErrorBytes   = 64 << 10

	busyAttempts   = 6 // for a server that is busy, or breaks off
	silentAttempts = 3 // for one that cannot be reached, or stalls
	firstWait      = 500 * time.Millisecond
	maxWait        = time.Minute
	maxSilence     = 5 * time.Minute // a local model may be slow to read a long prompt
	drainTime      = 100 * time.Millisecond
)

var (
	errStalled  = fmt.Errorf("nothing came for %v", maxSilence)
	errTooLarge = fmt.Errorf("the reply is larger than %d MiB", maxReplyBytes>>20)
)

// exchange sends the request until there is a whole answer, adding every attempt to usage.
func (e *Engine) exchange(ctx context.Context, body *body, progress engine.Progress, usage *convo.Usage) (*answer, error) {
	if body.size > maxRequestBytes {
		return nil, fmt.Errorf("%w: a request may have %d MB", engine.ErrContextFull, maxRequestBytes/1_000_000)
	}
	for attempt := 1; ; attempt++ {
		answer := &answer{progress: progress, notes: body.notes}
		err := e.send(ctx, body, answer)
		usage.Add(answer.usage.total())
		switch {
		case err == nil && answer.stop == "model_context_window_exceeded":
			return nil, engine.ErrContextFull
		case err == nil:
			return answer, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		problem := e.explain(err, body.model)
		if attempt >= problem.attempts {
			return nil, problem.final(attempt)
		}
		wait := delay(attempt, problem.header)
		progress.Retry(problem.cause)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// delay is how long to wait after a failed attempt: what the server asks, within reason.
func delay(attempt int, header http.Header) time.Duration {
	capped := func(seconds float64) time.Duration {
		return time.Duration(min(seconds, maxWait.Seconds()) * float64(time.Second))
	}
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return capped(ms / 1000)
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return capped(seconds)
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return capped(max(0, time.Until(date).Seconds()))
	}
	wait := firstWait << (attempt - 1)
	return wait - rand.N(wait/4)
}

// send makes one attempt.
func (e *Engine) send(ctx context.Context, body *body, answer *answer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errStalled) })
	defer watchdog.Stop()

	response, err := e.post(ctx, body, watchdog)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	kind := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || strings.Contains(kind, "html") || strings.HasPrefix(kind, "application/json") {
		return &apiError{status: response.StatusCode, kind: notAStream}
	}
	if err := answer.read(ssestream.NewDecoder(response)); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	// The connection is used again only if its end has been read.
	defer time.AfterFunc(drainTime, func() { cancel(nil) }).Stop()
	_, _ = response.Body.Read(make([]byte, 1))
	return nil
}

func (e *Engine) post(ctx context.Context, body *body, watchdog *time.Timer) (*http.Response, error) {
	open := func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(body.pieces))
		return io.NopCloser(&pieces), nil
	}
	watch := func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		request.ContentLength, request.GetBody = body.size, open // the SDK knows these only for one flat buffer
		if body.notes {
			request.Header.Set("Anthropic-Beta", notesBeta)
		}
		response, err := next(request)
		if err == nil {
			response.Body = watched(response, watchdog)
		}
		return response, err
	}
	// Unlike NewClient, this reads no environment, and links none of the SDK's other services.
	client := anthropic.Client{Options: e.options}
	content, _ := open()
	var response *http.Response
	err := client.Post(ctx, "v1/messages", nil, &response, option.WithRequestBody("application/json", content), option.WithMiddleware(watch))
	if failed, ok := errors.AsType[*anthropic.Error](err); ok {
		return nil, &apiError{
			status: failed.StatusCode, kind: string(failed.Type()), code: string(failed.ErrorCode()),
			message: cmp.Or(failed.Message, failed.RawJSON()), header: failed.Response.Header,
		}
	}
	return response, err
}

// watchedBody bounds a response in size, and in the time that one read may take.
type watchedBody struct {
	io.ReadCloser
	watchdog *time.Timer
	left     int
	tooMuch  error
}

func watched(response *http.Response, watchdog *time.Timer) *watchedBody {
	if response.StatusCode >= http.StatusBadRequest {
		return &watchedBody{response.Body, watchdog, maxErrorBytes, io.EOF}
	}
	return &watchedBody{response.Body, watchdog, maxReplyBytes, errTooLarge}
}

func (w *watchedBody) Read(p []byte) (int, error) {
	if w.left <= 0 {
		return 0, w.tooMuch
	}
	// The clock stops between reads: a slow listener is not a silent server.
	w.watchdog.Reset(maxSilence)
	defer w.watchdog.Stop()
	n, err := w.ReadCloser.Read(p)
	w.left -= n
	return n, err
}
