//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/test/testneed"
)

// tab drives headless Chromium through the DevTools protocol, on a pair of pipes.
type tab struct {
	fixture
	to      io.Writer
	from    *bufio.Reader
	session string
	calls   int
}

func (f fixture) browse(user string) *tab {
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--remote-debugging-pipe", "--user-data-dir=" + f.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	chromium := exec.Command(testneed.Program(f, "chromium"), args...)
	chromium.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.TempDir()}
	chromium.Stderr = new(bytes.Buffer) // so that Wait also waits for its children
	commands, to, _ := os.Pipe()
	from, replies, _ := os.Pipe()
	chromium.ExtraFiles = []*os.File{commands, replies}
	if err := chromium.Start(); err != nil {
		f.Fatal(err)
	}
	commands.Close()
	replies.Close()
	f.Cleanup(func() {
		to.Close() // which ends it
		from.Close()
		_ = chromium.Wait()
	})
	t := &tab{fixture: f, to: to, from: bufio.NewReader(from)}
	target := t.command("Target.createTarget", map[string]any{"url": f.url + "/#" + f.token(user)})
	t.session = t.command("Target.attachToTarget", map[string]any{"targetId": target.TargetID, "flatten": true}).SessionID
	t.waitFor(`document.body.dataset.live`)
	return t
}

type result struct {
	TargetID, SessionID string
	Result              struct{ Value any }
}

func (t *tab) command(method string, params map[string]any) result {
	t.calls++
	request := map[string]any{"id": t.calls, "method": method, "params": params}
	if t.session != "" {
		request["sessionId"] = t.session
	}
	encoded, _ := json.Marshal(request)
	fmt.Fprintf(t.to, "%s\x00", encoded)
	for {
		message, err := t.from.ReadBytes(0)
		if err != nil {
			t.Fatalf("Chromium ended during %s: %v", method, err)
		}
		var reply struct {
			ID     int
			Result result
		}
		if json.Unmarshal(message[:len(message)-1], &reply) == nil && reply.ID == t.calls {
			return reply.Result
		}
	}
}

// eval returns nil if the script throws.
func (t *tab) eval(script string) any {
	return t.command("Runtime.evaluate", map[string]any{"expression": script, "returnByValue": true}).Result.Value
}

func (t *tab) waitFor(condition string) {
	t.Helper()
	t.until(condition, func() bool { return t.eval("!!("+condition+")") == true })
}

func (t *tab) waitForText(selector, text string) {
	t.Helper()
	quoted, _ := json.Marshal(text)
	t.waitFor(fmt.Sprintf("document.querySelector(%q).textContent.includes(%s)", selector, quoted))
}

// heldBack is a model whose replies do not end until it is released.
type heldBack struct {
	model    http.RoundTripper
	released chan struct{}
}

func (h heldBack) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := h.model.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	whole, _ := io.ReadAll(response.Body)
	end := bytes.Index(whole, []byte("event: message_delta"))
	response.Body = io.NopCloser(io.MultiReader(bytes.NewReader(whole[:end]), h, bytes.NewReader(whole[end:])))
	return response, nil
}

func (h heldBack) Read([]byte) (int, error) {
	<-h.released
	return 0, io.EOF
}

func TestThePageStreamsAsksAndKeepsTextAsText(t *testing.T) {
	const markup = `</p></pre><img src=/planted onerror=document.title=42><script>document.title=42</script><b>bold</b>`
	reason := strings.Repeat("A long story. ", 500) + markup + "\u202e and its end"
	endpoint := corraltest.NewModel(
		corraltest.Together(corraltest.Say(markup+" Let me look at that for you."), corraltest.Call(markup, nil)),
		corraltest.Call("refund", refundInput{Order: 17, Reason: reason}),
		corraltest.Say("It is refunded."),
	).Endpoint()
	model := heldBack{endpoint.Client.Transport, make(chan struct{})}
	endpoint.Client = &http.Client{Transport: model}
	f := start(t, settings{home: t.TempDir(), endpoint: endpoint}, newShop())
	release := sync.OnceFunc(func() { close(model.released) })
	t.Cleanup(release)

	page := f.browse("north")
	stillText := func() {
		t.Helper()
		if page.eval(`document.title == "Support" && !document.body.querySelector("img, script, b")`) != true {
			t.Fatalf("text became markup:\n%v", page.eval("document.body.innerHTML"))
		}
	}
	page.eval(`document.querySelector("#words").focus()`)
	page.command("Input.insertText", map[string]any{"text": "<b>Refund</b> it."})
	page.eval(`document.querySelector("#ask button").click()`)
	page.waitForText("#draft", markup) // before the model has ended its message
	stillText()

	release()
	page.waitForText("#questions", markup+`\u{202e} and its end`)
	page.waitForText("#history", markup+" Let me look")
	stillText()
	if f.refunded() {
		t.Fatal("the refund did not wait")
	}
	page.eval(`document.querySelector("#questions button").click()`)
	page.waitForText("#history", "It is refunded.")
	page.waitFor(`!document.querySelector("#questions").textContent && !document.querySelector("#draft").textContent`)
	if !f.refunded() {
		t.Error("the refund was approved, and did not happen")
	}

	page.eval(`document.querySelector("#new").click()`)
	page.waitFor(`!document.querySelector("#history").textContent`)
	page.waitForText("#runs", "<b>Refund</b> it.")
	page.eval(`document.querySelector("#runs button").click()`)
	page.waitForText("#history", "north answered: yes")
	stillText()
}
