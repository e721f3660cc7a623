package netrule

import (
	"net"
	"net/url"
	"strconv"
)

// Origin is the scheme, host and port of a URL, each in its one canonical spelling.
type Origin struct {
	Scheme, Host string
	Port         uint16
}

// OriginOf returns the origin of an http or https URL.
func OriginOf(u *url.URL) (Origin, error) {
	parsed, err := parseTarget(u.Hostname(), Port(u))
	return Origin{Scheme: u.Scheme, Host: parsed.host, Port: parsed.port}, err
}

// Address returns "host:port".
func (o Origin) Address() string { return net.JoinHostPort(o.Host, strconv.Itoa(int(o.Port))) }

// Authority returns the host and port as a URL has them, with the scheme's default port left out.
func (o Origin) Authority() string {
	address := o.Address()
	if usual, _ := defaultPort(o.Scheme); usual == strconv.Itoa(int(o.Port)) {
		return address[:len(address)-len(":"+usual)]
	}
	return address
}

func (o Origin) String() string { return o.Scheme + "://" + o.Authority() }

// IsLoopback reports whether the host is localhost or a loopback address.
func (o Origin) IsLoopback() bool { return o.Host == "localhost" || net.ParseIP(o.Host).IsLoopback() }
