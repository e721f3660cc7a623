package api

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/text/printable"
)

const (
	notAStream = "not a stream" // the kind of an answer that is neither an error nor events
	maxQuote   = 400            // characters of a server's message
	checkURL   = "check ANTHROPIC_BASE_URL"
)

// apiError is an error from the server. One inside a stream has the status of its kind.
type apiError struct {
	status              int
	kind, code, message string
	header              http.Header
}

func (e *apiError) Error() string { return e.message }

func statusOf(kind string) int {
	return cmp.Or(map[string]int{
		"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
		"not_found_error": 404, "request_too_large": 413, "rate_limit_error": 429, "overloaded_error": 529,
	}[kind], http.StatusInternalServerError)
}

// The API has no codes for the following, so they are known by their wording.

func (e *apiError) says(phrases ...string) bool {
	text := strings.ToLower(e.message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (e *apiError) isInvalid() bool { return e.status == http.StatusBadRequest }

func (e *apiError) isStaleThinking() bool {
	return e.says("bound to a different conversation") || e.says("thinking") && e.says("cannot be modified", "signature")
}

func (e *apiError) isAboutBetas() bool { return e.says("beta", "thinking") }

func (e *apiError) isAboutMedia() bool { return e.says("image", "pdf", "document") }

func (e *apiError) isFull() bool {
	return e.status == http.StatusRequestEntityTooLarge || e.isInvalid() && e.says(
		"prompt is too long", "context window", "context length", "context size", "context limit",
		"too many images", "too much media", "many-image", "pdf pages")
}

func (e *apiError) isSpendLimit() bool {
	return strings.Contains(e.code, "spend_limit") || e.status == http.StatusPaymentRequired ||
		e.isInvalid() && e.says("usage limit", "spend limit", "credit balance")
}

// problem is a failed attempt, as the person is told of it.
type problem struct {
	cause, fix string
	attempts   int         // how many it is worth in all
	header     http.Header // of the response, if there was one
	wraps      error
}

func (p *problem) Error() string {
	if p.fix == "" {
		return p.cause
	}
	return p.cause + "; " + p.fix
}

func (p *problem) Unwrap() error { return p.wraps }

func (p *problem) final(attempts int) error {
	if attempts > 1 {
		p.cause += fmt.Sprintf(" (tried %d times)", attempts)
	}
	return p
}

func (e *Engine) explain(err error, model string) *problem {
	if answered, ok := errors.AsType[*apiError](err); ok {
		answered.message = e.quote(answered.message)
		return e.explainAnswer(answered, model)
	}
	if errors.Is(err, errTooLarge) || errors.Is(err, bufio.ErrTooLong) {
		return &problem{cause: e.server + " sent too large a reply", fix: checkURL}
	}
	if errors.Is(err, errStalled) {
		return &problem{cause: fmt.Sprintf("%s stalled: %v", e.server, err), fix: "try again later", attempts: silentAttempts}
	}
	unsent, ok := errors.AsType[*url.Error](err)
	if !ok {
		return &problem{cause: fmt.Sprintf("the reply from %s broke off: %s", e.server, e.quote(err.Error())), fix: "try again later", attempts: busyAttempts}
	}
	p := &problem{
		cause:    fmt.Sprintf("cannot reach %s: %s", e.server, e.quote(unsent.Err.Error())), // unsent itself has the whole URL
		fix:      "check the network, any proxy, and ANTHROPIC_BASE_URL",
		attempts: silentAttempts,
	}
	lookup, _ := errors.AsType[*net.DNSError](err)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || lookup != nil && lookup.IsNotFound {
		p.attempts = 1
	}
	return p
}

func (e *Engine) explainAnswer(answered *apiError, model string) *problem {
	status := answered.status
	p := &problem{cause: fmt.Sprintf("%s answered %d", e.server, status), header: answered.header}
	if answered.message != "" {
		p.cause += ": " + strings.TrimSuffix(answered.message, ".")
	}
	switch {
	case answered.isFull():
		p.cause, p.wraps = engine.ErrContextFull.Error()+": "+p.cause, engine.ErrContextFull
	case answered.isSpendLimit():
		p.fix = "raise the account's spend limit or add credit, then resume the run"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		p.fix = "check " + e.signIn
	case status == http.StatusNotFound:
		p.fix = fmt.Sprintf("check that it has the model %q (set by model: or --model), and that ANTHROPIC_BASE_URL stops short of /v1", model)
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		p.fix = "a redirect is not followed, since the key would go with it: set ANTHROPIC_BASE_URL to the final address"
	case answered.kind == notAStream:
		p.cause, p.fix = p.cause+", but not with a Messages API stream", checkURL
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError:
		p.fix = "try again later"
		if answered.header.Get("X-Should-Retry") != "false" {
			p.attempts = busyAttempts
		}
	default:
		p.wraps = answered
	}
	return p
}

// quote makes outside text fit to show.
func (e *Engine) quote(text string) string {
	const minLength = 4 // masking anything shorter would only garble the message
	for _, credential := range e.credentials {
		if len(credential) >= minLength {
			text = strings.ReplaceAll(text, credential, "[redacted]")
		}
	}
	return printable.Short(strings.TrimSpace(text), maxQuote)
}
