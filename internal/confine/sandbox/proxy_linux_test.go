package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/test/testneed"
)

func site(t *testing.T, serve func(http.Handler) *httptest.Server) (address string, hits *atomic.Int32) {
	hits = new(atomic.Int32)
	server := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		fmt.Fprintf(w, "%s %s", r.Method, r.URL.RequestURI())
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), hits
}

func proxyStage(t *testing.T, entries ...string) *stage {
	testneed.Program(t, "curl")
	s := newStage(t, Full)
	var err error
	s.command.Hosts, err = netrule.Parse(entries)
	must(t, err)
	return s
}

func TestTheProxyReachesOnlyAllowedHosts(t *testing.T) {
	plain, _ := site(t, httptest.NewServer)
	secure, _ := site(t, httptest.NewTLSServer)
	other, otherHits := site(t, httptest.NewServer)
	s := proxyStage(t, plain, secure)

	s.expect("curl -s -d x 'http://"+plain+"/a?b;c'; curl -sk https://"+secure+"/d", "POST /a?b;cGET /d")
	if !slices.Equal(s.report.Reached, []string{plain, secure}) || len(s.report.Refused) > 0 {
		t.Errorf("%+v", s.report)
	}
	s.run(strings.ReplaceAll("curl -s --noproxy '' http://@/; curl -sp --noproxy '' http://@/; curl -s --noproxy '*' http://@/", "@", other))
	if otherHits.Load() > 0 || len(s.report.Reached) > 0 || len(s.report.Refused) != 1 {
		t.Errorf("%d hits, %+v", otherHits.Load(), s.report)
	}
}

func TestAnyHostMeansNoLoopback(t *testing.T) {
	address, hits := site(t, httptest.NewServer)
	s := proxyStage(t, "*")
	byName := strings.Replace(address, "127.0.0.1", "localhost", 1)
	output, _ := s.run("curl -s --noproxy '' http://" + address + "/ http://" + byName + "/; curl -sp --noproxy '' http://" + address + "/")
	if hits.Load() > 0 || !strings.Contains(output, "loopback") {
		t.Errorf("%d hits: %s", hits.Load(), output)
	}
}

func TestAnAnswerMayStartBeforeTheRequestEnds(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_, _ = control.EnableFullDuplex(), control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	defer echo.Close()
	hosts, err := netrule.Parse([]string{echo.Listener.Addr().String()})
	must(t, err)
	front := httptest.NewServer(newProxy(Confinement{Hosts: hosts}))
	defer front.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	body, upload := io.Pipe()
	context.AfterFunc(ctx, func() { upload.Close() })
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, echo.URL, body)
	must(t, err)
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: front.Listener.Addr().String()})}
	response, err := transport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	fmt.Fprint(upload, "late")
	upload.Close()
	if got, err := io.ReadAll(response.Body); string(got) != "late" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAFloodOfHostsLeavesOneLastRefusal(t *testing.T) {
	var judged []netrule.Connection
	p := newProxy(Confinement{AllowHost: func(c netrule.Connection) bool {
		judged = append(judged, c)
		return c.Refusal == ""
	}})
	for i := range maxJudgedHosts + 5 {
		if allowed := p.allows(netrule.Connection{Address: fmt.Sprint("host", i, ".test:443")}); allowed != (i < maxJudgedHosts) {
			t.Fatalf("host %d: allowed = %v", i, allowed)
		}
	}
	if last := judged[len(judged)-1]; len(judged) != maxJudgedHosts+1 || last.Refusal == "" {
		t.Errorf("%d verdicts, and the last is on %+v", len(judged), last)
	}
}
