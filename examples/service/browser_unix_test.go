//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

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
	t.resize(1280, 800)
	t.waitFor(`document.body.dataset.live`)
	return t
}

type result struct {
	TargetID, SessionID string
	Data                []byte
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

func (t *tab) resize(width, height int) {
	t.command("Emulation.setDeviceMetricsOverride", map[string]any{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600})
}

// point is a place in the window.
type point struct{ x, y any }

// find waits until an element is enabled, in the window and not covered, and returns its center.
func (t *tab) find(selector string) point {
	t.Helper()
	var center []any
	t.until(selector+" could be clicked", func() bool {
		center, _ = t.eval(fmt.Sprintf(`{
			const target = document.querySelector(%q), box = target.getBoundingClientRect();
			const center = [box.x + box.width / 2, box.y + box.height / 2];
			target.contains(document.elementFromPoint(...center)) && target.ariaDisabled !== "true" && center;
		}`, selector)).([]any)
		return center != nil
	})
	return point{center[0], center[1]}
}

// clickAt uses the mouse. Count is 2 for the second click of a double click.
func (t *tab) clickAt(at point, count int) {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		t.command("Input.dispatchMouseEvent", map[string]any{"type": kind, "x": at.x, "y": at.y, "button": "left", "clickCount": count})
	}
}

func (t *tab) click(selector string) {
	t.Helper()
	t.clickAt(t.find(selector), 1)
}

func (t *tab) send(words string) {
	t.Helper()
	t.click("#words")
	t.command("Input.insertText", map[string]any{"text": words})
	t.click("#ask button")
}

func (t *tab) reload() {
	t.Helper()
	t.eval(`delete document.body.dataset.live; window.old = true`)
	t.command("Page.reload", map[string]any{})
	t.waitFor(`!window.old && document.body.dataset.live`)
}

// screenshot saves an image among the test's artifacts, which go test -artifacts keeps.
func (t *tab) screenshot(name string) {
	image := t.command("Page.captureScreenshot", map[string]any{}).Data
	if err := os.WriteFile(filepath.Join(t.ArtifactDir(), name+".png"), image, 0o600); err != nil {
		t.Error(err)
	}
}
