// Package netrule holds the allowlist of hosts that an agent may reach, and a dialer that connects only to those
// hosts.
package netrule

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Match says on what grounds a URL is allowed.
type Match int

// The grounds, weakest first.
const (
	None     Match = iota // it is not allowed
	Anywhere              // only "*" allows it
	Named                 // an entry names its host
)

// Hosts is an allowlist of hosts. A nil Hosts allows nothing. It is safe for concurrent use.
type Hosts struct {
	entries []entry
	any     bool
}

// Parse reads entries such as go.dev, *.wikipedia.org, 127.0.0.1:8080 and "*".
// An entry without a port means ports 80 and 443; "*" means every port.
func Parse(entries []string) (*Hosts, error) {
	hosts := &Hosts{}
	for _, text := range entries {
		if text = strings.TrimSpace(text); text == "*" {
			hosts.any = true
			continue
		}
		parsed, err := parseEntry(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(hosts.entries, parsed) {
			hosts.entries = append(hosts.entries, parsed)
		}
	}
	return hosts, nil
}

// Only returns an allowlist with just the host and port of a URL, and also returns that entry. The allowlist is nil
// if the URL names no single host, or names a link-local address, where cloud metadata services hand out
// credentials.
func Only(u *url.URL) (hosts *Hosts, address string) {
	wanted, err := parseTarget(u.Hostname(), Port(u))
	if ip, _ := netip.ParseAddr(wanted.host); err != nil || ip.IsLinkLocalUnicast() {
		return nil, ""
	}
	if hosts, err = Parse([]string{wanted.String()}); err != nil || hosts.Match(u) != Named {
		return nil, ""
	}
	return hosts, wanted.String()
}

// Match checks a URL against the allowlist by its text alone. DialContext checks the addresses that the host
// resolves to.
func (h *Hosts) Match(u *url.URL) Match {
	if u == nil {
		return None
	}
	port, ok := defaultPort(u.Scheme)
	if !ok {
		return None
	}
	if u.Port() != "" {
		port = u.Port()
	}
	target, err := parseTarget(u.Hostname(), port)
	if err != nil {
		return None
	}
	return h.match(target)
}

func (h *Hosts) match(t target) Match {
	switch {
	case h == nil:
		return None
	case slices.ContainsFunc(h.entries, t.fits):
		return Named
	case h.any:
		return Anywhere
	}
	return None
}

// Covers reports whether a web search may be restricted to a domain, which may be followed by a path. A search
// includes subdomains, so *.wikipedia.org covers wikipedia.org.
func (h *Hosts) Covers(domain string) bool {
	name, _, err := Domain(domain)
	if err != nil || h == nil {
		return false
	}
	return h.any || slices.ContainsFunc(h.entries, func(e entry) bool { return e.host == name || e.names(name) })
}

// Domains returns the hosts of the entries, without wildcards or ports, as a search takes them.
func (h *Hosts) Domains() []string {
	var domains []string
	for _, e := range h.list() {
		if !slices.Contains(domains, e.host) {
			domains = append(domains, e.host)
		}
	}
	return domains
}

// Loopback returns each "host:port" on this machine's loopback interface that the list names.
func (h *Hosts) Loopback() (addresses []string) {
	for _, e := range h.list() {
		if address, _ := netip.ParseAddr(e.host); e.subdomains || e.host != "localhost" && !address.IsLoopback() {
			continue
		}
		if e.port != 0 {
			addresses = append(addresses, e.String())
		} else {
			addresses = append(addresses, target{e.host, 80}.String(), target{e.host, 443}.String())
		}
	}
	return addresses
}

// Entries returns the list in its plainest spelling.
func (h *Hosts) Entries() []string {
	var texts []string
	for _, e := range h.list() {
		texts = append(texts, e.String())
	}
	if h.Any() {
		texts = append(texts, "*")
	}
	return texts
}

// Any reports whether the list has "*".
func (h *Hosts) Any() bool { return h != nil && h.any }

// Empty reports whether the list allows nothing.
func (h *Hosts) Empty() bool { return !h.Any() && len(h.list()) == 0 }

func (h *Hosts) list() []entry {
	if h == nil {
		return nil
	}
	return h.entries
}

func defaultPort(scheme string) (port string, ok bool) {
	switch strings.ToLower(scheme) {
	case "http":
		return "80", true
	case "https":
		return "443", true
	}
	return "", false
}
