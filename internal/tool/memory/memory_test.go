package memory

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/tool"
)

// call returns what the model would get.
func call(t *testing.T, m *Memory, name string, input any) string {
	tools := m.Tools()
	found := tools[slices.IndexFunc(tools, func(candidate *tool.Tool) bool { return candidate.Name == name })]
	mask, _ := redact.New(nil)
	text, _ := json.Marshal(input)
	var result tool.Result
	err := found.Schema.Validate(text)
	if err == nil {
		_, err = found.Claim(text)
	}
	if err == nil {
		result, err = found.Run(t.Context(), &tool.Call{Input: text, Mask: mask})
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Text
}

func remember(t *testing.T, m *Memory, name, quote string) string {
	return call(t, m, "remember", rememberInput{Name: name, Type: "User", Description: "the description", Body: "the body", Quote: quote})
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

func TestRememberRecallForget(t *testing.T) {
	m := Open(t.TempDir())
	has(t, call(t, m, "recall", recallInput{}), "Nothing")
	has(t, remember(t, m, "Units", "use inches"), "Remembered units.")
	has(t, remember(t, m, "units", "no: use\n---\nmetres"), "in place of")
	has(t, call(t, m, "recall", recallInput{}), "units (user): the description")
	has(t, call(t, m, "recall", recallInput{Name: "UNITS"}), `"no: use --- metres"`, "the body")
	for path, want := range map[string]os.FileMode{m.dir: 0o700, filepath.Join(m.dir, "units.md"): 0o600} {
		if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	has(t, call(t, m, "forget", forgetInput{Name: "unit"}), `did you mean "units"?`)
	has(t, call(t, m, "forget", forgetInput{Name: "units"}), "Forgot")
	has(t, call(t, m, "recall", recallInput{}), "Nothing")
}

func TestANameIsNeverAPath(t *testing.T) {
	agent := t.TempDir()
	m, outside := Open(agent), filepath.Join(agent, "outside.md")
	remember(t, m, "a", "CANARY")
	if err := os.Rename(filepath.Join(m.dir, "a.md"), outside); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"../outside", `..\outside`, strings.TrimSuffix(outside, ".md"), ".", "a\nb", strings.Repeat("a", maxName+1)} {
		has(t, remember(t, m, name, "x"), "error: a name is")
		has(t, call(t, m, "recall", recallInput{Name: name}), "no memory named")
		has(t, call(t, m, "forget", forgetInput{Name: name}), "no memory named")
	}
	data, _ := os.ReadFile(outside)
	has(t, string(data), "CANARY")
}

func TestATokenIsMaskedBeforeItIsStored(t *testing.T) {
	m, token := Open(t.TempDir()), "ghp_"+strings.Repeat("aB3", 12)
	call(t, m, "remember", rememberInput{Name: "a", Type: "user", Description: token, Body: token, Quote: token})
	if data, _ := os.ReadFile(filepath.Join(m.dir, "a.md")); strings.Count(string(data), "[redacted:") != 3 {
		t.Errorf("stored: %s", data)
	}
	has(t, remember(t, m, token, "x"), "looks like a secret")
}

func TestThePromptHasTheNewestQuotesOnly(t *testing.T) {
	agent := t.TempDir()
	remember(t, Open(agent), "oldest", "said first")
	var group sync.WaitGroup
	for i := range promptEntries {
		group.Go(func() { remember(t, Open(agent), fmt.Sprint("entry-", i), "said later") })
	}
	group.Wait()
	prompt, err := Open(agent).Prompt()
	if err != nil || strings.Count(prompt, `: "said later"`) != promptEntries || strings.Contains(prompt, "oldest") || strings.Contains(prompt, "the body") {
		t.Errorf("%s\n%v", prompt, err)
	}
}

func TestAnEntryThatCannotBeReadIsKept(t *testing.T) {
	for text, want := range map[string]string{"---\ncorral: 2\nquote: [a]\n---\n": "upgrade Corral", "---\ncorral: 1\n---\n": "quote is missing", "words": "damaged"} {
		m := Open(t.TempDir())
		remember(t, m, "good", "still here")
		path := filepath.Join(m.dir, "bad.md")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		has(t, remember(t, m, "bad", "x"), want)
		has(t, call(t, m, "forget", forgetInput{Name: "bad"}), want)
		prompt, err := m.Prompt()
		has(t, fmt.Sprint(prompt, err), "still here", "bad.md", want)
		if data, _ := os.ReadFile(path); string(data) != text {
			t.Errorf("changed to %q", data)
		}
		if err := m.Delete("bad"); err != nil {
			t.Error(err)
		}
	}
}

func TestTheMemoryOfVersion1(t *testing.T) {
	want := call(t, Open("testdata/v1"), "recall", recallInput{Name: "metric-units"})
	has(t, want, "(user): Prefers metric units", `On 2026-12-25 the user said: "I always want metric units"`, "in metres")

	data, _ := os.ReadFile("testdata/v1/memory/metric-units.md")
	m := Open(t.TempDir())
	_ = os.Mkdir(m.dir, 0o700)
	_ = os.WriteFile(filepath.Join(m.dir, "metric-units.MD"), []byte("\ufeff"+strings.ReplaceAll(string(data), "\n", "\r\n")), 0o600)
	has(t, call(t, m, "recall", recallInput{Name: "metric-units"}), want)
}
