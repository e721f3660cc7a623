package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const (
	maxRequestBytes = 32_000_000
	maxErrorBytes   = 64 << 10

	overloadAttempts   = 17 // for a server that is overloaded or limits the rate: about ten minutes
	brokenAttempts     = 6  // for one that fails in another way, or breaks off
	silentAttempts     = 3  // for one that cannot be reached, or stalls
	unknownEndAttempts = 2  // for a whole reply that ended for a reason that is not known; each is billed
	staleConnections   = 3  // closed connections that are skipped, with no wait and no warning

	firstWait    = 500 * time.Millisecond
	maxWait      = time.Minute
	maxTotalWait = 15 * time.Minute // for one request, whatever the server asks for
	drainTime    = 100 * time.Millisecond
)

// exchange sends the request until there is a whole answer, adding every try to the attempt's usage.
func (t *thread) exchange(ctx context.Context, a *attempt) (*Answer, error) {
	var waited time.Duration
	for tries := 1; ; tries++ {
		answer := &Answer{progress: a.progress}
		err := t.send(ctx, a, answer)
		a.usage.Add(t.charged(a, answer, err != nil))
		switch {
		case err == nil:
			answer.finish(a.model)
			return answer, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, engine.ErrContextFull):
			return nil, err
		}
		problem := t.engine.explain(err, a.Model)
		if tries >= problem.attempts || a.isRefusedAgain(err) {
			a.shown = answer.spoken
			return nil, problem.final(tries)
		}
		wait := delay(tries, problem.header)
		if waited += wait; waited > maxTotalWait {
			problem.fix = fmt.Sprintf("it asks for a wait of %v, so resume the run after that", wait.Round(time.Second))
			return nil, problem.final(tries)
		}
		a.progress.Retry(problem.cause)
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// charged returns the usage of one try with its cost. The user's prices come first, then the cost
// that the server reports, and then the list prices.
func (t *thread) charged(a *attempt, answer *Answer, broken bool) convo.Usage {
	usage := answer.Usage
	if usage.CostUSD <= 0 || a.model.Settings.Prices != nil {
		usage.CostUSD = a.model.Prices.Cost(t.billable(a, answer, broken))
	}
	usage.CostUSD += answer.Fees
	return usage
}

// billable returns the tokens to pay for. A reply is billed even if the server left out a count,
// or broke off before the final count. Such a count is estimated, so that a budget still holds.
func (t *thread) billable(a *attempt, answer *Answer, broken bool) convo.Usage {
	usage, stored := answer.Usage, 0
	for _, block := range answer.Blocks {
		stored += len(block.Text) + len(block.Input)
	}
	written := int64(max(answer.Streamed, stored))
	if written == 0 {
		return usage
	}
	if usage.PromptTokens() == 0 {
		usage.InputTokens = t.textBytes(a) / engine.BytesPerToken
	}
	if usage.OutputTokens == 0 || broken {
		usage.OutputTokens = max(usage.OutputTokens, written/engine.BytesPerToken)
	}
	return usage
}

// delay is how long to wait after a failed attempt. It doubles each time, and is at least what
// the server asks for. A server that asks for no wait gets none.
func delay(attempt int, header http.Header) time.Duration {
	wait := min(firstWait<<(attempt-1), maxWait)
	wait -= rand.N(wait / 4)
	seconds, asked := retryAfter(header)
	if !asked {
		return wait
	}
	if seconds <= 0 {
		return 0
	}
	return max(wait, time.Duration(min(seconds, math.MaxInt32)*float64(time.Second)))
}

func retryAfter(header http.Header) (seconds float64, asked bool) {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return ms / 1000, true
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return seconds, true
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	return time.Until(date).Seconds(), err == nil
}

// send makes one attempt.
func (t *thread) send(ctx context.Context, a *attempt, answer *Answer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(maxSilence, func() { cancel(errStalled) })
	defer watchdog.Stop()

	response, err := t.engine.post(ctx, a.wire, a.body)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	stream := &watchedBody{Reader: response.Body, watchdog: watchdog}
	kind := response.Header.Get("Content-Type")
	if response.StatusCode != http.StatusOK || strings.Contains(kind, "html") || strings.HasPrefix(kind, "application/json") {
		text, _ := io.ReadAll(io.LimitReader(stream, maxErrorBytes)) // the status says enough without it
		fault := ParseFault(response.StatusCode, text)
		fault.header = response.Header
		return fault
	}
	if err := t.format.Read(newEvents(stream, stream.progressed), answer); err != nil {
		if fault, ok := errors.AsType[*Fault](err); ok {
			fault.header = response.Header // Azure sends Retry-After with a stream that it then fails
		}
		return cmp.Or(context.Cause(ctx), err)
	}
	// The connection is used again only if its end has been read.
	watchdog.Reset(drainTime)
	_, _ = io.Copy(io.Discard, response.Body)
	return nil
}

// post sends the request. It retries at once if the server had closed the kept-alive connection, which is routine.
func (e *Engine) post(ctx context.Context, target Request, body []byte) (*http.Response, error) {
	var reused atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(connection httptrace.GotConnInfo) { reused.Store(connection.Reused) },
	})
	for stale := 0; ; stale++ {
		request, err := e.newRequest(ctx, http.MethodPost, target.Path, body)
		if err != nil {
			return nil, err
		}
		for name, values := range target.Header {
			request.Header.Set(name, strings.Join(append(request.Header[name], values...), ","))
		}
		reused.Store(false)
		response, err := e.client.Do(request)
		if err == nil || !reused.Load() || ctx.Err() != nil || stale == staleConnections {
			return response, err
		}
	}
}

func (e *Engine) newRequest(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.base.JoinPath(path).String(), bytes.NewReader(body))
	if err == nil {
		request.Header = e.header.Clone()
	}
	return request, err
}
