package requests

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/corral/corral"
)

// BenchmarkProxy times curl in the sandbox against an HTTPS server on loopback. It reports the time through
// the plain tunnel of shell.allowedHosts, and the times under shell.http as multiples of that.
func BenchmarkProxy(b *testing.B) {
	megabyte := make([]byte, 1_000_000)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/big" {
			_, _ = w.Write(megabyte[:1000])
			return
		}
		w.Header().Set("Content-Length", "500000000")
		for range 500 {
			_, _ = w.Write(megabyte)
		}
	}))
	defer server.Close()
	for name, args := range map[string]string{
		"download of 500 MB":                server.URL + "/big",
		"1000 requests on one connection":   "'" + server.URL + "/[1-1000]'",
		"100 requests on a connection each": "-H 'Connection: close' '" + server.URL + "/[1-100]'",
	} {
		b.Run(name, func(b *testing.B) {
			tunnel := newTrial(b, corral.HTTPRule{URL: api}) // the rule gives curl the same bundle of certificates to read
			tunnel.spec.Shell.AllowedHosts = []string{server.Listener.Addr().String()}
			trials := []*trial{tunnel, newTrial(b, corral.HTTPRule{URL: server.URL}), newTrial(b, corral.HTTPRule{URL: server.URL, Token: "FORGE_TOKEN"})}
			var seconds [3]float64
			for b.Loop() {
				for i, tr := range trials {
					result := tr.run("TIMEFORMAT=%R; time curl -sSf " + args + " > /dev/null")[0]
					taken, err := strconv.ParseFloat(strings.TrimSpace(result), 64)
					tr.must(err)
					seconds[i] += taken
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds[0]/float64(b.N), "tunnel-s")
			b.ReportMetric(seconds[1]/seconds[0], "x-with-rules")
			b.ReportMetric(seconds[2]/seconds[0], "x-with-token")
		})
	}
}
