package netrule

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func mustParse(t *testing.T, entries ...string) *Hosts {
	t.Helper()
	hosts, err := Parse(entries)
	if err != nil {
		t.Fatal(err)
	}
	return hosts
}

func TestMatch(t *testing.T) {
	entries := []string{"Go.dev", "*.wikipedia.org", "bücher.example", "127.0.0.1:8080", "[::1]:9000", "https://docs.example/", "api.example:8443"}
	listed, anywhere := mustParse(t, entries...), mustParse(t, append(entries, "*")...)
	for want, urls := range map[Match][]string{
		Named: {
			"https://go.dev/doc", "HTTP://GO.DEV./", "https://go.dev:443", "http://go.dev:443", "https://me:pw@go.dev",
			"https://en.m.wikipedia.org", "https://BÜCHER.example", "https://xn--bcher-kva.example", "https://go。dev",
			"http://127.0.0.1:8080", "http://[::ffff:127.0.0.1]:8080", "http://[0:0::1]:9000", "https://docs.example", "https://api.example:8443",
		},
		Anywhere: {
			"https://www.go.dev", "https://go.dev.evil.example", "https://go.dev@evil.example", "https://evil.example/go.dev",
			"https://evil.example#@go.dev", "https://evilwikipedia.org", "https://wikipedia.org", "https://go.dev:8443",
			"https://gо.dev", "http://127.0.0.1", "http://127.0.0.1:8081", "http://localhost:8080", "https://api.example",
		},
		None: {
			"ftp://go.dev", "file:///etc/passwd", "go.dev", "//go.dev", "https:go.dev", "https://", "https://go.dev:0", "https://go.dev:65979",
			"https://go.dev..", "https://.wikipedia.org", "http://2130706433:8080", "http://0x7f.1:8080", "http://0177.0.0.1:8080",
			"http://127.1:8080", "http://0X7F000001:8080", "http://[::1%25lo]:9000",
		},
	} {
		for _, text := range urls {
			u, err := url.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			if got := anywhere.Match(u); got != want {
				t.Errorf(`with "*", Match(%s) = %v, want %v`, text, got, want)
			}
			if got := listed.Match(u); got == Anywhere || (got == Named) != (want == Named) {
				t.Errorf(`without "*", Match(%s) = %v`, text, got)
			}
		}
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"": "such as go.dev", "a.example, b.example": "such as go.dev", "me@go.dev": "such as go.dev", ".go.dev": "*.wikipedia.org",
		"https://go.dev/doc": `write "go.dev"`, "10.0.0.0/8": "whole hosts", "ftp://go.dev": "name alone",
		"*go.dev": "at the front", "go.*": "at the front", "*:443": "stand alone", "*.10.0.0.1": "no subdomains",
		"go.dev:": "port", "go.dev:99999": "port", "0x7f.1": "four decimal", "[fe80::1%eth0]:80": "zone",
	} {
		if _, err := Parse([]string{text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", text, err, want)
		}
	}
}

func TestListing(t *testing.T) {
	hosts := mustParse(t, "*", " GO.dev. ", "go.dev", "*.go.dev:8443", "::1")
	if got := hosts.Entries(); !slices.Equal(got, []string{"go.dev", "*.go.dev:8443", "::1", "*"}) {
		t.Errorf("Entries = %q", got)
	}
	if got := hosts.Domains(); !slices.Equal(got, []string{"go.dev", "::1"}) {
		t.Errorf("Domains = %q", got)
	}
	var none *Hosts
	if hosts.Empty() || !hosts.Any() || !none.Empty() || none.Covers("go.dev") || none.Match(&url.URL{Scheme: "https", Host: "go.dev"}) != None {
		t.Error(`a nil list must allow nothing, and "*" must count`)
	}
}

func TestCovers(t *testing.T) {
	hosts := mustParse(t, "go.dev", "*.wikipedia.org")
	for domain, want := range map[string]bool{
		"GO.dev": true, "https://go.dev/doc": true, "wikipedia.org": true, "*.wikipedia.org": true, "en.wikipedia.org": true,
		"pkg.go.dev": false, "dev": false, "evilwikipedia.org": false, "evil.example/go.dev": false, "*": false, "": false,
	} {
		if got := hosts.Covers(domain); got != want {
			t.Errorf("Covers(%q) = %v", domain, got)
		}
	}
}

func TestCheckAddress(t *testing.T) {
	hosts := mustParse(t, "*", "wiki.example", "localhost", "10.1.2.3")
	for want, addresses := range map[bool][]string{
		true: {"93.184.216.34", "::ffff:93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822", "10.1.2.3"},
		false: {
			"127.0.0.1", "0.0.0.0", "10.1.2.4", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.64.0.1", "224.0.0.1", "255.255.255.255",
			"::", "::1", "::ffff:127.0.0.1", "fe80::1%eth0", "fd00::1", "64:ff9b::a00:1", "2002:7f00:1::",
		},
	} {
		for _, address := range addresses {
			if err := hosts.checkAddress(target{"wiki.example", 443}, netip.MustParseAddr(address)); (err == nil) != want {
				t.Errorf("wiki.example at %s: %v", address, err)
			}
		}
	}
	if hosts.checkAddress(target{"localhost", 80}, netip.MustParseAddr("192.168.1.1")) == nil {
		t.Error("localhost was allowed to lead off this machine")
	}
}

func TestDialReachesLoopbackOnlyIfListed(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	literal := listener.Addr().String()
	byName := strings.Replace(literal, "127.0.0.1", "localhost", 1)
	for _, c := range []struct {
		entry, address string
		want           bool
	}{
		{literal, literal, true}, {byName, byName, true},
		{"*", literal, false}, {"*", byName, false}, {"127.0.0.1", literal, false}, {byName, literal, false},
	} {
		conn, err := mustParse(t, c.entry).DialContext(t.Context(), "tcp4", c.address)
		if err == nil {
			conn.Close()
		}
		if _, refused := errors.AsType[*Refusal](err); (err == nil) != c.want || refused == c.want {
			t.Errorf("with %s listed, dialling %s: %v", c.entry, c.address, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"go.dev", "*.bücher.example:8443", "[::ffff:1.2.3.4]:80", "https://go.dev/", "0x7f.1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		hosts, err := Parse([]string{text})
		if err != nil {
			return
		}
		if again := mustParse(t, hosts.Entries()...); !slices.Equal(again.Entries(), hosts.Entries()) {
			t.Errorf("%q became %q, then %q", text, hosts.Entries(), again.Entries())
		}
		if hosts.Match(&url.URL{Scheme: "https", Host: "unlisted.invalid"}) == Named && !strings.Contains(hosts.Entries()[0], "invalid") {
			t.Errorf("%q names a host that it does not mention", text)
		}
	})
}
