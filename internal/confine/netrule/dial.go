package netrule

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

const dialTimeout = 15 * time.Second

// Refusal is the error for a connection that the allowlist does not permit.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// DialContext connects to an allowed host. To prevent DNS rebinding, it checks each address that the name resolves
// to just before connecting to that address.
func (h *Hosts) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	wanted, err := parseTarget(host, port)
	if err != nil || h.match(wanted) == None {
		return nil, &Refusal{fmt.Sprintf("%q is not an allowed host", address)}
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		peer, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return h.checkAddress(wanted, peer.Addr())
	}}
	return dialer.DialContext(ctx, network, wanted.String())
}

// checkAddress says whether the wanted host may be reached at an address.
func (h *Hosts) checkAddress(wanted target, address netip.Addr) error {
	address = address.Unmap()
	peer := target{address.String(), wanted.port}
	listedAsLocalhost := wanted.host == "localhost" && address.IsLoopback() && h.match(wanted) == Named
	if isPublic(address) || h.match(peer) == Named || listedAsLocalhost {
		return nil
	}
	return &Refusal{fmt.Sprintf("%s is a private, loopback or link-local address, "+
		"which is refused unless the agent file lists that very address", peer)}
}

func isPublic(address netip.Addr) bool {
	// A network with IPv6 alone reaches IPv4 hosts through this prefix.
	if ssrf.IPv6NAT64Prefix.Contains(address) {
		bytes := address.As16()
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return address.IsValid() && ssrf.New().SafeAddr(address) == nil
}
