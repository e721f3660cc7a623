package mcpserve

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"
)

// The SDK limits one message to 16 MiB, but starts a goroutine for every request. These limit all unanswered requests together.
const (
	maxUnansweredBytes = 64 << 20
	minRequestBytes    = maxUnansweredBytes / 128 // what a small request counts as
	maxStall           = 30 * time.Second
)

var errFlood = errors.New("the client has too many unanswered requests; it must read the answers before it sends more")

// limitedTransport stops reading from a client that floods the server, until some of its requests are answered.
type limitedTransport struct {
	ctx context.Context // closes the connection, and so cancels its requests
	mcp.Transport
}

func (t limitedTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	connection, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(t.ctx, func() { _ = connection.Close() })
	return &limitedConnection{Connection: connection, room: semaphore.NewWeighted(maxUnansweredBytes)}, nil
}

type limitedConnection struct {
	mcp.Connection
	room       *semaphore.Weighted
	unanswered sync.Map // the size of each request, by its ID
}

func (c *limitedConnection) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	request, _ := message.(*jsonrpc.Request)
	if err != nil || request == nil || !request.IsCall() {
		return message, err
	}
	size := int64(max(len(request.Params), minRequestBytes))
	if _, reused := c.unanswered.LoadOrStore(request.ID, size); reused { // the SDK drops it
		return message, nil
	}
	// While it waits, the server cannot notice that the client has died, so the wait must end.
	ctx, cancel := context.WithTimeout(ctx, maxStall)
	defer cancel()
	if c.room.Acquire(ctx, size) != nil {
		return nil, errFlood
	}
	return message, nil
}

func (c *limitedConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		if size, counted := c.unanswered.LoadAndDelete(response.ID); counted {
			defer c.room.Release(size.(int64))
		}
	}
	return c.Connection.Write(ctx, message)
}

// DropResponse passes on the SDK's own notice that a cancelled request gets no response.
func (c *limitedConnection) DropResponse(id jsonrpc.ID) {
	if dropper, ok := c.Connection.(interface{ DropResponse(jsonrpc.ID) }); ok {
		dropper.DropResponse(id)
	}
}
