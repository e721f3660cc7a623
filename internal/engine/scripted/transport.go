package scripted

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"time"
)

// URL is a base URL to use with Client. Its host does not exist.
const URL = "http://scripted.invalid"

// Client returns a client whose every request goes to the model, in memory.
func (m *Model) Client() *http.Client { return &http.Client{Transport: m} }

// RoundTrip answers a request with no socket.
func (m *Model) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer r.Body.Close()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	answer := m.respond(r)
	var body io.Reader = bytes.NewReader(answer.body)
	if answer.stall {
		body = io.MultiReader(body, stalled{r.Context()})
	}
	return &http.Response{StatusCode: answer.status, Header: answer.header, Body: io.NopCloser(body), ContentLength: -1, Request: r}, nil
}

type stalled struct{ ctx context.Context }

func (s stalled) Read([]byte) (int, error) {
	<-s.ctx.Done()
	return 0, s.ctx.Err()
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := m.respond(r)
	maps.Copy(w.Header(), answer.header)
	w.WriteHeader(answer.status)
	if _, err := w.Write(answer.body); err == nil && answer.stall && http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

// Listen serves the model on a loopback port, for another process, until stop is called.
func (m *Model) Listen() (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: m, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends only by stop
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}
