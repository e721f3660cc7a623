//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corral/corral/corraltest"
)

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
	page.send("<b>Refund</b> it.")
	page.waitForText("#draft", markup) // before the model has ended its message
	stillText()

	release()
	page.waitForText("#questions", markup+`\u{202e} and its end`)
	page.waitForText("#history", markup+" Let me look")
	stillText()
	if f.refunded() {
		t.Fatal("the refund did not wait")
	}
	page.screenshot("long-input")
	page.eval(`document.querySelector(".approve").scrollIntoView()`)
	page.click(".approve")
	page.waitForText("#history", "It is refunded.")
	page.waitFor(`!document.querySelector("#questions").textContent && !document.querySelector("#draft").textContent`)
	if !f.refunded() {
		t.Error("the refund was approved, and did not happen")
	}

	page.click("#new")
	page.waitFor(`!document.querySelector("#history").textContent`)
	page.waitForText("#runs", "<b>Refund</b> it.")
	page.click("#runs button")
	page.waitForText("#history", "north approved refund")
	stillText()
}

// askMany starts conversations, one after another, that each wait for an approval.
func (f fixture) askMany(count int) {
	for i := range count {
		f.call("north", "POST", fmt.Sprintf("/runs/run-%d/prompts", i), fmt.Sprintf(`{"words":"Refund number %d."}`, i), http.StatusOK)
		f.until("the run asked", func() bool { return f.waiting() == i+1 })
	}
}

func (f fixture) waiting() int {
	return strings.Count(f.call("north", "GET", "/questions", "", http.StatusOK), `"tool":"refund"`)
}

func TestADoubleClickApprovesOneCard(t *testing.T) {
	f := start(t, settings{home: t.TempDir()}, newShop())
	f.askMany(3)
	page := f.browse("north")
	page.waitForText("#questions section", "Refund number 0.") // the card names its conversation
	approve := page.find(".approve")
	page.screenshot("desktop")
	// A tap has no click count. This one comes at the moment when the next card takes the place.
	page.eval(`window.answers = 0;
		const realFetch = fetch;
		window.fetch = (path, options) => ((answers += options.method === "POST"), realFetch(path, options));
		const observer = new MutationObserver(() => {
			observer.disconnect();
			document.querySelector(".approve").click();
		});
		observer.observe(document.querySelector("#questions"), { childList: true });`)
	page.clickAt(approve, 1)
	page.waitForText("#questions section", "Refund number 1.")
	if page.find(".approve") != approve {
		t.Fatal("the next card is not under the pointer, so this test shows nothing")
	}
	page.clickAt(approve, 2) // however slow the double click is
	if answers, left := page.eval("answers"), f.waiting(); answers != 1.0 || left != 2 {
		t.Fatalf("the page sent %v answers, and %d of 3 questions are left", answers, left)
	}
	page.clickAt(approve, 1)
	f.until("a new click was taken", func() bool { return f.waiting() == 1 })
}

func TestAMessageSentDuringAnApprovalStaysAcrossAReload(t *testing.T) {
	f := start(t, settings{home: t.TempDir()}, newShop())
	page := f.browse("north")
	page.send("Refund my barometer.")
	page.waitForText("#history", "refund waits for your approval")
	page.send("And thank you.")
	page.waitForText("#history .queued", "And thank you.")

	page.reload()
	page.waitForText("#history", "Let me look at your orders.")
	page.waitForText("#history .queued", "And thank you.")
	page.screenshot("queued")
	page.click(".approve")
	page.waitForText("#history", "That is all")
	page.waitFor(`!document.querySelector(".queued")`)
	history, _ := page.eval(`document.querySelector("#history").textContent`).(string)
	if strings.Count(history, "And thank you.") != 1 || strings.Contains(history, "waits") {
		t.Errorf("the conversation shows: %s", history)
	}
}

func TestAnExpiredApprovalSaysSo(t *testing.T) {
	f := start(t, settings{home: t.TempDir(), approvalTimeout: 2 * time.Second}, newShop())
	page := f.browse("north")
	page.send("Refund my barometer.")
	page.waitForText("#history", "The request to approve refund expired")
	page.waitForText("#runs", "finished")
	page.waitFor(`!document.querySelector(".approve") && !document.querySelector("#history").textContent.includes("waits")`)
	page.screenshot("expired")
	if f.refunded() {
		t.Error("silence approved the refund")
	}
}

func TestADeadServerIsNoticedAndLosesNoMessage(t *testing.T) {
	s := settings{home: t.TempDir()}
	f := start(t, s, newShop())
	page := f.browse("north")
	page.send("Refund my barometer.")
	page.find(".approve")
	f.stop()
	page.waitForText("#notice", "cannot be reached")
	page.send("Hello?")
	page.waitForText("#problem", "not confirmed")
	page.waitFor(`document.querySelector("#words").value === "Hello?" && document.querySelector(".approve").ariaDisabled === "true"`)
	page.screenshot("dead-server")

	start(t, s, f.shop, strings.TrimPrefix(f.url, "http://"))
	page.waitFor(`!document.querySelector("#notice").textContent`)
	page.click("#ask button")
	page.waitForText("#history .queued", "Hello?")
	page.click(".approve")
	f.until("the refund was made", f.refunded)
}

func TestOnAPhoneApproveNeedsNoScrolling(t *testing.T) {
	f := start(t, settings{home: t.TempDir()}, newShop())
	f.askMany(10)
	page := f.browse("north")
	page.resize(390, 664)
	page.find(".approve")
	page.click("#menu")
	page.find("#runs button")
	page.screenshot("phone-menu")
	page.click("#runs button") // the latest, whose card then comes first
	page.waitForText("#history", "Refund number 9.")
	page.waitForText("#questions section", "Refund number 9.")
	page.find(".approve")
	page.find("#ask button")
	page.screenshot("phone")
	if page.eval(`document.querySelector(".approve").getBoundingClientRect().bottom <= document.querySelector("aside").getBoundingClientRect().bottom`) != true {
		t.Error("Approve is cut off")
	}
	if page.eval(`document.documentElement.scrollWidth <= 390 && document.documentElement.scrollHeight <= 664`) != true {
		t.Error("the page is larger than the screen")
	}
}
