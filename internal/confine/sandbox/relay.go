package sandbox

import (
	"context"
	"io"
	"net"
	"sync"
)

// maxRelayed bounds the connections that one Relay carries at a time. Further ones wait.
const maxRelayed = 256

// Relay carries TCP connections into or out of the sandbox.
type Relay struct {
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// NewRelay calls serve for each connection that the listener accepts, until Close ends the context. It closes the connection after serve.
func NewRelay(listener net.Listener, serve func(context.Context, net.Conn)) *Relay {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Relay{listener: listener, cancel: cancel}
	slots := make(chan struct{}, maxRelayed)
	r.running.Go(func() {
		for {
			slots <- struct{}{}
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() {
				defer func() { <-slots }()
				defer client.Close()
				serve(ctx, client)
			})
		}
	})
	return r
}

// Addr returns the address on which the relay listens.
func (r *Relay) Addr() net.Addr { return r.listener.Addr() }

// Close stops listening, and ends every connection.
func (r *Relay) Close() {
	r.cancel()
	r.listener.Close()
	r.running.Wait()
}

// Join copies both ways until both sides have finished. The end of one side's input is passed on to the other side.
func Join(ctx context.Context, client, server net.Conn) {
	closeBoth := func() {
		client.Close()
		server.Close()
	}
	defer context.AfterFunc(ctx, closeBoth)()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var upstream sync.WaitGroup
	upstream.Go(func() { pass(server, client) })
	pass(client, server)
	upstream.Wait()
}
