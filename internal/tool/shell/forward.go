package shell

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/sandbox"
)

// forwards are the ports of the sandbox's network that the user has opened on their own loopback interface.
type forwards struct {
	mutex  sync.Mutex
	relays map[int]*sandbox.Relay // by the port inside
	closed bool
}

// Forward lets programs outside the sandbox reach a port inside it, until the session ends. It returns the address
// to connect to, which has the same port if that is free. No tool may call it: only the user opens a way in.
func (s *Shell) Forward(port int) (address string, err error) {
	switch {
	case port < 1 || port > math.MaxUint16:
		return "", fmt.Errorf("%d is not a port; give a number from 1 to 65535", port)
	case s.config.Level != sandbox.Full:
		return "", fmt.Errorf("with `sandbox: %s`, jobs have no network of their own, so there is nothing to forward", s.config.Level)
	case s.isListedPort(port):
		return "", fmt.Errorf("port %d is in shell.allowedHosts or shell.http, so inside the sandbox it already leads to this machine's own", port)
	}
	f := &s.forwards
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.closed {
		return "", errors.New("the session is closed")
	}
	if f.relays[port] == nil {
		listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
		if err != nil {
			if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
				return "", err
			}
		}
		if f.relays == nil {
			f.relays = map[int]*sandbox.Relay{}
		}
		f.relays[port] = sandbox.NewRelay(listener, func(ctx context.Context, client net.Conn) {
			s.syncJobs()
			if server, err := s.network.Dial(uint16(port)); err == nil {
				defer server.Close()
				sandbox.Join(ctx, client, server)
			}
		})
	}
	return f.relays[port].Addr().String(), nil
}

func (s *Shell) isListedPort(port int) bool {
	listed := slices.Concat(s.config.Hosts.Loopback(), s.config.HTTP.Hosts().Loopback())
	return slices.ContainsFunc(listed, func(address string) bool { return strings.HasSuffix(address, ":"+strconv.Itoa(port)) })
}

func (f *forwards) close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.closed = true
	for _, relay := range f.relays {
		relay.Close()
	}
}
