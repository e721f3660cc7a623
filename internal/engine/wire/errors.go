package wire

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/text/printable"
)

const (
	maxQuote = 400 // characters of a server's message
	tryLater = "try again later"
)

// UnknownEnd is the error for a reply that ended for a reason which is not known to mean success.
type UnknownEnd string

func (e UnknownEnd) Error() string {
	return fmt.Sprintf("the reason %q, which may mean that it is incomplete", string(e))
}

// problem is a failed attempt, as the user is told of it.
type problem struct {
	cause, fix string
	attempts   int         // how many it is worth in all
	header     http.Header // of the response, if there was one
	wraps      []error
}

func (p *problem) Error() string {
	if p.fix == "" {
		return p.cause
	}
	return p.cause + "; " + p.fix
}

func (p *problem) Unwrap() []error { return p.wraps }

func (p *problem) final(attempts int) error {
	if attempts > 1 {
		p.cause += fmt.Sprintf(" (tried %d times)", attempts)
	}
	return p
}

func (e *Engine) explain(err error, model string) *problem {
	address := e.config.Endpoint.Provider.URL
	if fault, ok := errors.AsType[*Fault](err); ok {
		fault.Message = e.Quote(fault.Message)
		return e.explainFault(fault, model)
	}
	if errors.Is(err, errTooLarge) || errors.Is(err, bufio.ErrTooLong) {
		return &problem{cause: e.server + " sent too large a reply", fix: "check " + address}
	}
	if errors.Is(err, errStalled) {
		return &problem{cause: fmt.Sprintf("%s stalled: %v", e.server, errStalled), fix: tryLater, attempts: silentAttempts}
	}
	if end, ok := errors.AsType[UnknownEnd](err); ok {
		return &problem{cause: fmt.Sprintf("%s ended its reply with %s", e.server, e.Quote(end.Error())), attempts: unknownEndAttempts}
	}
	unsent, ok := errors.AsType[*url.Error](err)
	if !ok {
		return &problem{cause: fmt.Sprintf("the reply from %s broke off: %s", e.server, e.Quote(err.Error())), fix: tryLater, attempts: brokenAttempts}
	}
	p := &problem{
		cause:    fmt.Sprintf("cannot reach %s: %s", e.server, e.Quote(unsent.Err.Error())), // unsent itself has the whole URL
		fix:      "check the network, any proxy, and " + address,
		attempts: silentAttempts,
	}
	lookup, _ := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || (lookup != nil && lookup.IsNotFound) {
		p.attempts = 1
	}
	return p
}

func (e *Engine) explainFault(fault *Fault, model string) *problem {
	status, provider := fault.Status, e.config.Endpoint.Provider
	p := &problem{cause: fmt.Sprintf("%s answered %d", e.server, status), header: fault.header, wraps: []error{fault, &engine.StatusError{Status: status}}}
	if fault.Message != "" && status != http.StatusOK {
		p.cause += ": " + strings.TrimSuffix(fault.Message, ".")
	}
	if e.protocol.Fix != nil {
		p.fix = e.protocol.Fix(fault)
	}
	switch {
	case p.fix != "":
	case status == http.StatusOK:
		p.cause, p.fix = fmt.Sprintf("%s, but not with a %s stream", p.cause, e.protocol.Name), "check "+provider.URL
	case fault.isFull():
		p.cause = engine.ErrContextFull.Error() + ": " + p.cause
		p.wraps = append(p.wraps, engine.ErrContextFull)
	case fault.takesNoImages(), fault.isRefusal(), fault.isBadCall():
	case fault.isSpendLimit():
		p.fix = "raise the account's spend limit or add credit, then resume the run"
	case fault.Says("anthropic-workspace-id"):
		p.fix = fmt.Sprintf(`set %s to "anthropic-workspace-id: " and the id of the key's workspace`, provider.Headers)
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		p.fix = e.signInHint()
	case status == http.StatusNotFound:
		p.fix = fmt.Sprintf("check that it has the model %q (set by model: or --model), and that %s %s", model, provider.URL, e.protocol.URLHint)
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		p.fix = "a redirect is not followed, since the key would go with it: set " + provider.URL + " to the final address"
	case fault.header.Get("X-Should-Retry") == "false":
	case fault.isOverload():
		p.fix, p.attempts = tryLater, overloadAttempts
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status >= http.StatusInternalServerError:
		p.fix, p.attempts = tryLater, brokenAttempts
	}
	return p
}

func (e *Engine) signInHint() string {
	endpoint := e.config.Endpoint
	if len(endpoint.Credentials) == 0 {
		return fmt.Sprintf("no key was sent: set %s in the same place as %s", endpoint.Provider.Key, endpoint.Provider.URL)
	}
	return "check " + strings.Join(slices.Sorted(maps.Keys(endpoint.Credentials)), " and ")
}

// Quote makes a server's text fit to show.
func (e *Engine) Quote(text string) string {
	const minLength = 4 // masking anything shorter would only garble the message
	for _, secret := range e.config.Endpoint.Secrets() {
		if len(secret.Value) >= minLength {
			text = strings.ReplaceAll(text, secret.Value, "[redacted]")
		}
	}
	return printable.Short(strings.TrimSpace(text), maxQuote)
}
