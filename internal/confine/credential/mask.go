package credential

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
)

// Masking returns a transport that overwrites secrets in the headers and body of each reply. It is for
// servers that echo a request, as in an error message. It cannot stop a server that sets out to give a token away.
//
// Package redact is not used on the reply, because it also masks any text that is shaped like a
// token, which would corrupt a download. Here a reply with none of the secrets passes byte for byte.
func Masking(next http.RoundTripper, secrets ...string) http.RoundTripper {
	m := masking{next: next}
	for _, secret := range secrets {
		if redact.Maskable(secret) {
			m.spellings = append(m.spellings, spellingsOf(secret)...)
		}
	}
	return m
}

// spellingsOf returns a secret as it stands in plain text, a URL, JSON and base64.
func spellingsOf(secret string) (spellings [][]byte) {
	quoted, _ := json.Marshal(secret)
	inJSON := string(quoted[1 : len(quoted)-1])
	texts := []string{secret, url.QueryEscape(secret), inJSON, strings.ReplaceAll(inJSON, "/", `\/`)}
	for skip := range 3 { // base64 spells a text in one of three ways, depending on what comes before it
		whole := (len(secret) - skip) / 3 * 3
		if encoded := base64.StdEncoding.EncodeToString([]byte(secret[skip : skip+whole])); redact.Maskable(encoded) {
			texts = append(texts, encoded)
		}
	}
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		spellings = append(spellings, []byte(text))
	}
	return spellings
}

type masking struct {
	next      http.RoundTripper
	spellings [][]byte
}

func (m masking) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// A secret could not be found in a compressed reply, or in one that is fetched a few bytes at a time.
	request.Header.Set("Accept-Encoding", "identity")
	for _, name := range []string{"Range", "Request-Range", "If-Range", "Te", "Upgrade"} {
		request.Header.Del(name)
	}
	if trace := httptrace.ContextClientTrace(request.Context()); trace != nil {
		trace.Got1xxResponse = nil // httputil.ReverseProxy would pass on the headers of an interim reply unmasked
	}
	reply, err := m.next.RoundTrip(request)
	if err != nil {
		return nil, errors.New(m.text(err.Error())) // the error may quote a malformed reply
	}
	body, err := decompress(reply)
	if err != nil {
		reply.Body.Close()
		return nil, errors.New(m.text(err.Error()))
	}
	// The transport fills in the original's trailers later, so they never reach this copy.
	masked := *reply
	masked.Header, masked.Trailer = m.header(reply.Header), nil
	masked.Body = &maskedBody{masking: m, source: body, Closer: reply.Body}
	return &masked, nil
}

// decompress deals with a server that compresses although it was told not to.
func decompress(reply *http.Response) (io.Reader, error) {
	encoding := strings.ToLower(strings.Join(reply.Header.Values("Content-Encoding"), ", "))
	if encoding == "" || encoding == "identity" || reply.Body == http.NoBody {
		return reply.Body, nil
	}
	if encoding != "gzip" {
		return nil, fmt.Errorf("the reply has the encoding %q, so it cannot be checked for the token", encoding)
	}
	reply.Header.Del("Content-Encoding")
	reply.Header.Del("Content-Length")
	reply.ContentLength = -1
	return gzip.NewReader(reply.Body)
}

func (m masking) header(original http.Header) http.Header {
	masked := http.Header{}
	for name, values := range original {
		for _, value := range values {
			masked.Add(name, m.text(value))
		}
	}
	masked.Del("Set-Cookie") // a session cookie is as good as the token
	masked.Del("Accept-Ranges")
	return masked
}

func (m masking) text(text string) string {
	data := []byte(text)
	m.overwrite(data)
	return string(data)
}

// overwrite keeps the length of data, so that the reply's Content-Length stays true.
func (m masking) overwrite(data []byte) {
	for _, spelling := range m.spellings {
		for rest := data; ; {
			at := bytes.Index(rest, spelling)
			if at < 0 {
				break
			}
			rest = rest[at+copy(rest[at:], bytes.Repeat([]byte("*"), len(spelling))):]
		}
	}
}

// undecided returns the length of the longest end of data that could be the start of a secret.
func (m masking) undecided(data []byte) (longest int) {
	for _, spelling := range m.spellings {
		for length := min(len(spelling)-1, len(data)); length > longest; length-- {
			if bytes.HasPrefix(spelling, data[len(data)-length:]) {
				longest = length
			}
		}
	}
	return longest
}

// maskedBody holds back only what could be the start of a secret, so that a stream of events is not delayed.
type maskedBody struct {
	masking
	io.Closer
	source io.Reader

	buffer      []byte
	ready, held []byte // neighbouring parts of buffer
	err         error
}

func (b *maskedBody) Read(into []byte) (int, error) {
	for len(b.ready) == 0 && b.err == nil && len(into) > 0 {
		b.buffer = slices.Grow(append(b.buffer[:0], b.held...), len(into))
		var n int
		n, b.err = b.source.Read(b.buffer[len(b.buffer):cap(b.buffer)])
		data := b.buffer[:len(b.buffer)+n]
		b.overwrite(data)
		end := len(data)
		if !errors.Is(b.err, io.EOF) {
			end -= b.undecided(data)
		}
		b.ready, b.held = data[:end], data[end:]
	}
	if len(b.ready) == 0 {
		return 0, b.err
	}
	n := copy(into, b.ready)
	b.ready = b.ready[n:]
	return n, nil
}
