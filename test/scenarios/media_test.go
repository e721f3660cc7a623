package scenarios

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// mediaLimit refuses a request with too many images, in the API's words.
type mediaLimit struct {
	next    http.RoundTripper
	most    int
	refusal string
}

func (m mediaLimit) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	if bytes.Count(body, []byte(`"base64"`)) <= m.most {
		request.Body = io.NopCloser(bytes.NewReader(body))
		return m.next.RoundTrip(request)
	}
	refusal := `{"type":"error","error":{"type":"invalid_request_error","message":"` + m.refusal + `"}}`
	return &http.Response{StatusCode: http.StatusBadRequest, Body: io.NopCloser(strings.NewReader(refusal)), Request: request}, nil
}

func TestARunThatReadsMoreMediaThanARequestTakesGoesOn(t *testing.T) {
	var wide strings.Builder
	if err := png.Encode(&wide, image.NewGray(image.Rect(0, 0, 2001, 1))); err != nil {
		t.Fatal(err)
	}
	limit := mediaLimit{most: 20, refusal: "At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels"}
	s := newStage(t, slices.Repeat([]scripted.Turn{readTurn("sources/scan")}, limit.most+2)...)
	s.write("sources/scan", wide.String())
	limit.next = s.model.Client().Transport
	agent, err := corral.New(s.spec, corral.Options{
		Project: s.project, Home: s.home,
		Endpoint: corral.Endpoint{URL: scripted.URL, Key: testKey, Client: &http.Client{Transport: limit}},
	})
	if err != nil {
		t.Fatal(err)
	}
	session, err := agent.Start(t.Context(), s.session)
	if err != nil {
		t.Fatal(err)
	}
	same(t, limit.refusal, send(t.Context(), session, "go").err, nil)
	same(t, "close", session.Close(), nil)
	summarised := s.model.Requests()[limit.most+1]
	same(t, "media behind the summary", strings.Count(summarised.Body, `"base64"`), limit.most)
	same(t, "media read after it", strings.Count(lastRequest(s).Body, `"base64"`), 1)
	holds(t, lastRequest(s).Text(), "you have not seen them")
}
