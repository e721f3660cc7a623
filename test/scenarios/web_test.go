package scenarios

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestOnlyAnAllowedHostIsFetchedEvenThroughARedirect(t *testing.T) {
	var visits atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer other.Close()
	allowed := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.URL.Path == "/away" {
			http.Redirect(out, in, other.URL, http.StatusFound)
			return
		}
		fmt.Fprint(out, "High water at noon.")
	}))
	defer allowed.Close()

	fetch := func(url string) scripted.Turn { return scripted.Use("WebFetch", `{"url":"`+url+`"}`) }
	s := newStage(t, fetch(allowed.URL), fetch(other.URL), fetch(allowed.URL+"/away"))
	s.spec.Web = corral.Web{AllowedDomains: []string{allowed.Listener.Addr().String()}}
	same(t, "verdicts", s.run("go").verdicts(), "allow web allow")
	holds(t, s.model.Text(), "High water at noon.", "the web rule denies the redirect")
	same(t, "visits to the other host", visits.Load(), 0)
}
