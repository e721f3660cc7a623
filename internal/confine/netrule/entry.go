package netrule

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const maxNameLength = 253

// target is a host in its one canonical spelling, and a port.
type target struct {
	host string
	port uint16
}

// entry is one line of a list. Port 0 stands for 80 and 443.
type entry struct {
	target
	subdomains bool
}

func (t target) fits(e entry) bool {
	return e.names(t.host) && (e.port == t.port || e.port == 0 && (t.port == 80 || t.port == 443))
}

func (t target) String() string {
	if t.port == 0 {
		return t.host
	}
	return net.JoinHostPort(t.host, strconv.Itoa(int(t.port)))
}

func (e entry) names(host string) bool {
	if e.subdomains {
		return strings.HasSuffix(host, "."+e.host)
	}
	return host == e.host
}

func (e entry) String() string {
	if e.subdomains {
		return "*." + e.target.String()
	}
	return e.target.String()
}

// Domain splits a domain as a search takes it, such as Go.dev/doc, into its canonical host and its path.
func Domain(text string) (host, path string, err error) {
	authority, path, _ := strings.Cut(withoutScheme(strings.TrimSpace(text)), "/")
	parsed, err := parseEntry(authority)
	return parsed.host, path, err
}

func parseEntry(text string) (entry, error) {
	authority, path, _ := strings.Cut(withoutScheme(text), "/")
	parsed, err := parseAuthority(authority)
	switch {
	case strings.Contains(withoutScheme(text), "://"):
		return entry{}, fmt.Errorf("%q is not a host: write the name alone, such as go.dev", text)
	case err != nil:
		return entry{}, fmt.Errorf("%q is not a host: %w", text, err)
	case path != "":
		// Dropping the path would allow more than was written.
		return entry{}, fmt.Errorf("%q has a path, but only whole hosts can be allowed: write %q", text, parsed)
	}
	return parsed, nil
}

func withoutScheme(text string) string {
	scheme, rest, found := strings.Cut(text, "://")
	if _, web := defaultPort(scheme); found && web {
		return rest
	}
	return text
}

func parseAuthority(text string) (parsed entry, err error) {
	text, parsed.subdomains = strings.CutPrefix(text, "*.")
	if host, port, splitErr := net.SplitHostPort(text); splitErr == nil {
		parsed.target, err = parseTarget(host, port)
	} else {
		parsed.host, err = canonicalHost(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	}
	if _, notAddress := netip.ParseAddr(parsed.host); parsed.subdomains && notAddress == nil {
		return entry{}, errors.New("an address has no subdomains")
	}
	return parsed, err
}

func parseTarget(host, port string) (target, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return target{}, errors.New("its port must be a number from 1 to 65535")
	}
	host, err = canonicalHost(host)
	return target{host, uint16(number)}, err
}

// canonicalHost gives every spelling of a host the same text, and refuses those that resolvers disagree on.
func canonicalHost(host string) (string, error) {
	if strings.ContainsFunc(host, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return "", errors.New("it is not a valid international name")
		}
	}
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	address, err := netip.ParseAddr(host)
	switch {
	case err != nil:
		return host, checkName(host)
	case address.Zone() != "":
		return "", errors.New("an address cannot have a zone")
	}
	return address.Unmap().String(), nil
}

func checkName(name string) error {
	if strings.Contains(name, "*") {
		return errors.New(`"*" may stand alone or at the front, as in *.wikipedia.org`)
	}
	if len(name) > maxNameLength {
		return errors.New("it is too long")
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || strings.Trim(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return errors.New("write a name such as go.dev or *.wikipedia.org, or an address such as 127.0.0.1:8080")
		}
	}
	// Some resolvers read 2130706433, 0x7f.1 and 0177.0.0.1 as addresses.
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		return errors.New("write an IPv4 address as four decimal numbers, such as 127.0.0.1")
	}
	return nil
}
