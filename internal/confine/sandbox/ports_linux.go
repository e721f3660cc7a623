package sandbox

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/netrule"
)

// localPorts opens the loopback ports that the allowlist names to any TCP client, whether or not it knows of proxies.
// For each one it listens on the same address inside the sandbox, and connects to the real one outside.
type localPorts struct {
	mutex  sync.Mutex
	relays map[netip.AddrPort]*Relay
	// proxies are those of the running programs, the oldest first.
	proxies []*proxy
}

// loopbackPorts returns each "host:port" that is served on the same address inside the sandbox.
func (c Confinement) loopbackPorts() []string {
	return append(c.Hosts.Loopback(), c.HTTP.Hosts().Loopback()...)
}

// enter lets a program's proxy serve the ports, until leave is called.
func (p *localPorts) enter(running *proxy) (leave func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.proxies = append(p.proxies, running)
	return func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.proxies = slices.DeleteFunc(p.proxies, func(other *proxy) bool { return other == running })
	}
}

// newest returns the proxy of the running program that started last, or nil. A direct connection counts as that
// program's: the connection does not say which program made it, and the programs of one network have the same rights.
func (p *localPorts) newest() *proxy {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.proxies) == 0 {
		return nil
	}
	return p.proxies[len(p.proxies)-1]
}

// serve returns what carries the connections that programs make to one of the loopbackPorts.
func (p *localPorts) serve(address string) func(context.Context, net.Conn) {
	return func(ctx context.Context, client net.Conn) {
		proxy := p.newest()
		switch origin, err := netrule.OriginOf(&url.URL{Host: address}); {
		case proxy == nil:
		case err == nil && proxy.gateway.Rules().Covers(origin):
			proxy.gateway.ServeConn(ctx, client, origin, p.serveRequest)
		default:
			proxy.serveDirect(ctx, client, address)
		}
	}
}

// serveRequest chooses the program anew for each request, so that a job's connection outlives the commands that run beside the job.
func (p *localPorts) serveRequest(w http.ResponseWriter, r *http.Request, origin netrule.Origin) {
	if proxy := p.newest(); proxy != nil {
		proxy.requests.Serve(w, r, origin)
	} else {
		http.Error(w, "Corral's sandbox: the program has ended.", http.StatusForbidden)
	}
}

// serveDirect joins a connection to a loopback port of shell.allowedHosts.
func (p *proxy) serveDirect(ctx context.Context, client net.Conn, address string) {
	if !p.allows(netrule.Connection{Address: address, Listed: true}) {
		return
	}
	server, err := p.hosts.DialContext(ctx, "tcp", address)
	if err != nil {
		p.note(&p.failed, address+" is in shell.allowedHosts, but nothing answers there on the user's machine.")
		return
	}
	defer server.Close()
	p.note(&p.reached, address)
	Join(ctx, client, server)
}

// open starts the relays that a confinement needs and the network lacks.
func (p *localPorts) open(c Confinement) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, entry := range c.loopbackPorts() {
		for _, inside := range loopbackAddresses(entry) {
			if p.relays[inside] != nil {
				continue
			}
			socket, err := c.Network.listen(inside)
			if inside.Addr().Is6() && (errors.Is(err, unix.EADDRNOTAVAIL) || isUnsupported(err)) {
				continue // this kernel has no IPv6
			} else if err != nil {
				return err
			}
			listener, err := net.FileListener(socket)
			socket.Close()
			if err != nil {
				return err
			}
			if p.relays == nil {
				p.relays = map[netip.AddrPort]*Relay{}
			}
			p.relays[inside] = NewRelay(listener, p.serve(entry))
		}
	}
	return nil
}

// isUnsupported recognises the holder's answer, which is only text, for an address family that the kernel lacks.
func isUnsupported(err error) bool { return err != nil && err.Error() == unix.EAFNOSUPPORT.Error() }

// loopbackAddresses returns where clients look for a loopback "host:port".
func loopbackAddresses(entry string) []netip.AddrPort {
	if address, err := netip.ParseAddrPort(entry); err == nil {
		return []netip.AddrPort{address}
	}
	_, digits, _ := net.SplitHostPort(entry)
	port, _ := strconv.ParseUint(digits, 10, 16)
	return []netip.AddrPort{netip.AddrPortFrom(loopback4(), uint16(port)), netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port))}
}

func (p *localPorts) close() {
	p.mutex.Lock()
	relays := p.relays
	p.relays = nil
	p.mutex.Unlock()
	for _, relay := range relays {
		relay.Close()
	}
}
