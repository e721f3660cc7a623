package credential

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/test/testneed"
)

const secret = "canary/0123+456789"

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

func TestAuthorizeSendsOnlyTheRulesToken(t *testing.T) {
	placeholder := Placeholder("TOKEN")
	for sent, want := range map[string]string{
		"":                          "Bearer " + secret,
		"Bearer " + placeholder:     "Bearer " + secret,
		"token " + placeholder:      "token " + secret,
		placeholder:                 secret,
		basic("pat:" + placeholder): basic("pat:" + secret),
		basic(placeholder + ":"):    basic(secret + ":"),
		"Bearer somebody-else":      "Bearer " + secret,
		"Bearer x" + placeholder:    "Bearer " + secret,
	} {
		request := &http.Request{Header: http.Header{"Authorization": {sent, "Bearer second"}}}
		Token{Name: "TOKEN", Value: secret}.authorize(request, false)
		if got := request.Header["Authorization"]; len(got) != 1 || got[0] != want {
			t.Errorf("%q: got %q, want %q", sent, got, want)
		}
	}
}

type replying func(*http.Request) *http.Response

func (r replying) RoundTrip(request *http.Request) (*http.Response, error) { return r(request), nil }

func through(t *testing.T, header http.Header, body io.Reader) (*http.Response, error) {
	t.Helper()
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Header = http.Header{"Range": {"bytes=0-3"}, "Accept-Encoding": {"br"}}
	return Masking(replying(func(sent *http.Request) *http.Response {
		if sent.Header.Get("Range") != "" || sent.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("the server could answer in a form that hides the token: %v", sent.Header)
		}
		return &http.Response{Header: header, Body: io.NopCloser(body)}
	}), secret).RoundTrip(request)
}

func TestRepliesAreMaskedInAnyPieces(t *testing.T) {
	stars := strings.Repeat("*", len(secret))
	text := "a" + secret + secret + "b" + secret[:9]
	var compressed bytes.Buffer
	stream := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(stream, text)
	_ = stream.Close()
	for encoding, body := range map[string]io.Reader{"": iotest.OneByteReader(strings.NewReader(text)), "identity": strings.NewReader(text), "gzip": &compressed} {
		reply, err := through(t, http.Header{"Content-Encoding": {encoding}, "Location": {"/?t=" + url.QueryEscape(secret)}, "Set-Cookie": {"session=1"}}, body)
		if err != nil {
			t.Fatal(err)
		}
		if err := iotest.TestReader(reply.Body, []byte("a"+stars+stars+"b"+secret[:9])); err != nil {
			t.Errorf("%q: %v", encoding, err)
		}
		if header := fmt.Sprint(reply.Header); strings.Contains(header, "canary") || strings.Contains(header, "session") {
			t.Errorf("%q: %s", encoding, header)
		}
		reply.Body.Close()
	}
}

func TestTheTokenIsMaskedInBase64AtAnyOffset(t *testing.T) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		reply, _ := through(t, http.Header{}, strings.NewReader(basic(user+secret)))
		got, _ := io.ReadAll(reply.Body)
		if reply.Body.Close(); !strings.Contains(string(got), strings.Repeat("*", 20)) {
			t.Errorf("%s: %s", user, got)
		}
	}
}

func TestAReplyThatCannotBeReadIsWithheld(t *testing.T) {
	if reply, err := through(t, http.Header{"Content-Encoding": {"br"}}, strings.NewReader("x")); err == nil {
		reply.Body.Close()
		t.Error("the reply was passed on")
	}
}

func TestAnEventIsNotHeldBack(t *testing.T) {
	source, server := io.Pipe()
	defer server.Close()
	go io.WriteString(server, "data: 1\n\n") //nolint:errcheck // the read below fails if this does
	reply, _ := through(t, http.Header{}, source)
	defer reply.Body.Close()
	got := make([]byte, 100)
	if n, err := reply.Body.Read(got); string(got[:n]) != "data: 1\n\n" {
		t.Errorf("got %q, %v", got[:n], err)
	}
}

func TestGitLoginAsksTheUsersHelperAndNotTheRepositorys(t *testing.T) {
	testneed.Program(t, "git")
	if runtime.GOOS == "windows" {
		t.Skip("the helpers are shell commands")
	}
	project, config := t.TempDir(), filepath.Join(t.TempDir(), "config")
	t.Chdir(project)
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	for _, args := range [][]string{
		{"init"}, {"config", "credential.helper", "!touch " + project + "/ran; :"},
		{"config", "--global", "credential.https://forge.example.helper", "!echo username=pat; echo password=" + secret + "; :"},
	} {
		if err := exec.Command("git", args...).Run(); err != nil {
			t.Fatal(err)
		}
	}
	if login, err := GitLogin(t.Context(), program.Finder{}, "https://forge.example/acme/app.git"); err != nil || login.User != "pat" || login.Value != secret {
		t.Errorf("got %+v, %v", login, err)
	}
	if login, err := GitLogin(t.Context(), program.Finder{}, "https://other.example/app.git"); err == nil {
		t.Errorf("got %+v", login)
	}
	if _, err := os.Stat(project + "/ran"); err == nil {
		t.Error("the repository's helper ran")
	}
}
