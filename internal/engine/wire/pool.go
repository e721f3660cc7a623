package wire

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// shared serves every engine in the process, so that a session costs no connection of its own.
var shared pool

// pool keeps idle connections, and their goroutines, only while somebody holds it.
type pool struct {
	holders   atomic.Int64
	once      sync.Once
	transport *http.Transport
}

func (p *pool) get() *http.Transport {
	p.once.Do(func() {
		p.transport = &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			IdleConnTimeout:     90 * time.Second,
			MaxIdleConnsPerHost: 64,
			ForceAttemptHTTP2:   true,
			WriteBufferSize:     32 << 10, // a body that does not fit takes a second write, and a buffer of its own
			// Without pings, a retry would be sent down the same dead connection.
			HTTP2: &http.HTTP2Config{SendPingTimeout: time.Minute},
		}
	})
	return p.transport
}

func (p *pool) RoundTrip(request *http.Request) (*http.Response, error) {
	return p.get().RoundTrip(request)
}

func (p *pool) hold() (release func()) {
	p.holders.Add(1)
	return sync.OnceFunc(func() {
		if p.holders.Add(-1) == 0 {
			p.get().CloseIdleConnections()
		}
	})
}
