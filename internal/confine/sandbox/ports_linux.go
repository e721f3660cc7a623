package sandbox

import (
	"context"
	"errors"
	"net"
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

// serve hands a connection to the proxy of the program that started last. Nothing tells which program
// connected, and the programs of one network have the same rights.
func (p *localPorts) serve(address string) func(context.Context, net.Conn) {
	return func(ctx context.Context, client net.Conn) {
		p.mutex.Lock()
		running := slices.Clone(p.proxies)
		p.mutex.Unlock()
		if len(running) > 0 {
			running[len(running)-1].serveDirect(ctx, client, address)
		}
	}
}

// serveDirect carries a connection that a program made to one of the loopbackPorts.
func (p *proxy) serveDirect(ctx context.Context, client net.Conn, address string) {
	if origin, err := netrule.OriginOf(&url.URL{Host: address}); err == nil && p.rules.Covers(origin) {
		p.gateway.ServeConn(p.running, client, origin) // its requests are judged as this program's, so it ends with the program
		return
	}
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
