package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const statusOverloaded = 529

// Fault is an error from the server.
type Fault struct {
	Status        int
	Code, Message string

	kind    string // the type of the error, which a more exact code can hide
	header  http.Header
	context int64 // the size of the model's context, if the server gave it
}

func (f *Fault) Error() string { return f.Message }

// errorJSON is an error as any of the servers spells it.
type errorJSON struct {
	Type, Message string
	Code          json.RawMessage // a word, or a status
	Context       int64           `json:"n_ctx"`
	Details       struct {
		Code string `json:"error_code"`
	}
	Metadata struct{ Raw string } // what a gateway's own provider said
	Error    json.RawMessage      // the same again, or a message
}

// ParseFault reads an error's JSON, or else takes it as text. With the status 0, for an error inside
// a stream, it goes by the error's own type or code.
func ParseFault(status int, text []byte) *Fault {
	var said errorJSON
	// Google sends a list of one. A member of an unexpected type leaves the others good.
	_ = json.Unmarshal(bytes.Trim(text, "[] \r\n"), &said)
	if json.Unmarshal(said.Error, &said.Message) != nil {
		_ = json.Unmarshal(bytes.Clone(said.Error), &said)
	}
	code := strings.Trim(strings.TrimPrefix(string(said.Code), "null"), `"`)
	fault := &Fault{
		Status:  status,
		Code:    cmp.Or(said.Details.Code, code, said.Type),
		Message: cmp.Or(strings.TrimSpace(said.Message+" "+said.Metadata.Raw), string(text)),
		kind:    said.Type,
		context: said.Context,
	}
	if status == 0 {
		fault.Status = cmp.Or(statusOf(code), statusOf(said.Type), http.StatusInternalServerError)
	}
	return fault
}

func statusOf(word string) int {
	if status, err := strconv.Atoi(word); err == nil && status >= 400 && status < 600 {
		return status
	}
	switch word {
	case "authentication_error":
		return http.StatusUnauthorized
	case "billing_error":
		return http.StatusPaymentRequired
	case "permission_error":
		return http.StatusForbidden
	case "not_found_error":
		return http.StatusNotFound
	case "request_too_large":
		return http.StatusRequestEntityTooLarge
	case "rate_limit_error", "rate_limit_exceeded", "too_many_requests", "slow_down":
		return http.StatusTooManyRequests
	case "overloaded_error", "server_is_overloaded":
		return statusOverloaded
	}
	if strings.HasPrefix(word, "invalid_") || strings.Contains(word, "image") || word == "context_length_exceeded" {
		return http.StatusBadRequest
	}
	return 0
}

// A fault is known by its code where the API has one, and else by its wording.

// Says reports whether the message has any of the phrases, which are in lower case.
func (f *Fault) Says(phrases ...string) bool {
	text := strings.ToLower(f.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (f *Fault) is(codes ...string) bool {
	return slices.Contains(codes, f.Code) || slices.Contains(codes, f.kind)
}

// codeHas reports whether the error's code or type holds any of the words.
func (f *Fault) codeHas(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(f.Code+" "+f.kind, word) })
}

// isRefusal reports whether the provider's filter declined what the conversation says.
func (f *Fault) isRefusal() bool {
	return f.is("invalid_prompt") || f.codeHas("content_filter", "_policy", "policy_violation")
}

// isBadCall reports whether the server itself checked the model's tool call, and dropped it.
func (f *Fault) isBadCall() bool {
	return f.is("tool_use_failed", "output_parse_failed") || f.Says("parsing tool call", "parse tool call")
}

// mayBeAboutRequest reports whether something in the request could be the cause. For content that a model
// cannot take, llama.cpp answers 500 and OpenRouter 404.
func (f *Fault) mayBeAboutRequest() bool {
	statuses := []int{http.StatusNotFound, http.StatusUnsupportedMediaType, http.StatusInternalServerError}
	return (f.isInvalid() || slices.Contains(statuses, f.Status)) && !f.isSpendLimit()
}

func (f *Fault) isInvalid() bool {
	return f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity
}

func (f *Fault) isStaleThinking() bool {
	return f.is("invalid_encrypted_content") || f.Says("bound to a different conversation") ||
		(f.Says("thinking", "reasoning") && f.Says("cannot be modified", "signature", "required following item"))
}

// isAboutOutputLimit looks for any name of the limit, or for the figure that was sent.
func (f *Fault) isAboutOutputLimit(sent int64) bool {
	const names = `max(imum)?[_ ]?((completion|output|new)[_ ]?)?tokens|(output|completion) (token|length|limit)`
	return regexp.MustCompile(fmt.Sprintf(`(?i)%s|\b%d\b`, names, sent)).MatchString(f.Message)
}

// exceedsRate reports whether this one request is over the tokens allowed in a minute, so that no wait would help.
func (f *Fault) exceedsRate() bool {
	return (f.Status == http.StatusRequestEntityTooLarge && (f.codeHas("rate_limit") || f.Says("token"))) ||
		(f.Status == http.StatusTooManyRequests && f.Says("too large"))
}

func (f *Fault) isAboutMedia() bool {
	return f.is("media_processing_failed", "image_dimensions_too_large") || strings.Contains(f.Code, "image") || f.Says("image", "pdf", "document")
}

// takesNoImages holds at any status, since llama.cpp answers 500 and OpenRouter 404.
func (f *Fault) takesNoImages() bool {
	return f.Says("image input is not supported", "support image input", "does not support images", "not a multimodal model",
		"image_url is only supported", "missing data required for image input", "support multimodal")
}

func (f *Fault) isFull() bool {
	switch {
	case f.Status == http.StatusRequestEntityTooLarge, f.exceedsRate():
		return true
	case f.is("context_length_exceeded", "document_text_limit_exceeded", "request_json_values_limit_exceeded"), f.context > 0:
		return true
	}
	return f.isInvalid() && f.Says("prompt is too long", "context window", "context length", "context size", "context limit",
		"maximum number of tokens", "maximum prompt length", "too many images", "too much media", "many-image", "pdf pages",
		"input is too long", "input length", "model length", "model token limit", "prompt exceeds", "reduce the length")
}

// contextTokens returns the size of the context that a refusal names, or 0.
func (f *Fault) contextTokens() int64 {
	size := regexp.MustCompile(`(?i)context (?:length|size|window)(?: is| of)?(?: only)? \(?(\d+)|tokens > (\d+) maximum`)
	match := size.FindStringSubmatch(f.Message)
	if match == nil {
		return f.context
	}
	tokens, _ := strconv.ParseInt(match[1]+match[2], 10, 32)
	return cmp.Or(f.context, tokens)
}

func (f *Fault) isSpendLimit() bool {
	return f.codeHas("spend_limit", "usage_limit", "insufficient_quota", "insufficient_balance", "credit", "billing") || f.Status == http.StatusPaymentRequired ||
		(f.isInvalid() && f.Says("usage limit", "spend limit")) ||
		f.Says("credit balance", "insufficient balance", "insufficient credit", "spending limit", "out of credit", "no credit")
}

func (f *Fault) isOverload() bool {
	return f.Status == http.StatusTooManyRequests || f.Status == http.StatusServiceUnavailable || f.Status == statusOverloaded
}
