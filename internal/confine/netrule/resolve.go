package netrule

import (
	"context"
	"fmt"
	"net"
	"net/netip"
)

// Resolve returns the addresses of a host, if DialContext would connect to each of them.
// It is for a connection that another program makes, such as git or a browser.
func (h *Hosts) Resolve(ctx context.Context, host, port string) ([]netip.Addr, error) {
	wanted, err := parseTarget(host, port)
	if err != nil || h.match(wanted) == None {
		return nil, &Refusal{Reason: fmt.Sprintf("%q is not an allowed host", net.JoinHostPort(host, port))}
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", wanted.host)
	if err != nil {
		return nil, err
	}
	for i, address := range addresses {
		if err := h.checkAddress(wanted, address); err != nil {
			return nil, err
		}
		addresses[i] = address.Unmap()
	}
	return addresses, nil
}
