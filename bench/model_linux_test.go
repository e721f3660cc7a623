package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// fetcher returns a call whose result holds the text of file n.
type fetcher func(project string, n int) (tool, input string)

func reading(project string, n int) (tool, input string) {
	return "Read", fmt.Sprintf(`{"file_path":%q}`, docPath(project, n))
}

// mostlyReading searches all the files at every tenth call.
func mostlyReading(project string, n int) (tool, input string) {
	if n%10 > 0 {
		return reading(project, n)
	}
	return "Grep", fmt.Sprintf(`{"pattern":%q,"output_mode":"content"}`, regexp.QuoteMeta(content(n)))
}

// instantModel fetches the files docs/0.txt, docs/1.txt and so on in turn, and then ends. It
// parses nothing, so that its own time hardly counts. It calls seen for each request.
func instantModel(b *testing.B, project string, calls int, fetch fetcher, seen func()) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		if in.URL.Path != "/v1/messages" {
			http.NotFound(out, in)
			return
		}
		turn := bytes.Count(body, []byte(`"tool_use_id"`))
		if turn > 0 && !bytes.Contains(body, []byte(content(turn-1))) {
			b.Errorf("file %d never reached the model", turn-1)
		}
		seen()
		start, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
		if turn < calls {
			tool, input := fetch(project, turn)
			start, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, turn, tool), "tool_use"
			delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, input)
		}
		out.Header().Set("Content-Type", "text/event-stream")
		for _, event := range [][2]string{
			{"message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"instant","content":[],"usage":{"input_tokens":9,"output_tokens":1}}`, turn)},
			{"content_block_start", `,"index":0,"content_block":` + start},
			{"content_block_delta", `,"index":0,"delta":` + delta},
			{"content_block_stop", `,"index":0`},
			{"message_delta", `,"delta":{"stop_reason":"` + stop + `"},"usage":{"output_tokens":9}`},
			{"message_stop", ""},
		} {
			fmt.Fprintf(out, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
		}
	}))
	b.Cleanup(server.Close)
	return server
}

func content(n int) string { return fmt.Sprintf("the-text-of-%d.", n) }

func docPath(project string, n int) string {
	return filepath.Join(project, "docs", strconv.Itoa(n)+".txt")
}

func newProject(b *testing.B, files int) string {
	project := b.TempDir()
	check(b, os.Mkdir(filepath.Join(project, "docs"), 0o755))
	for n := range files {
		check(b, os.WriteFile(docPath(project, n), []byte(content(n)+"\n"), 0o644))
	}
	return project
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// residentMiB adds up a process and its descendants.
func residentMiB(pid string) (total float64) {
	var size, pages float64
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages) // one that has ended takes none
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += residentMiB(child)
		}
	}
	return total + pages*float64(os.Getpagesize())/(1<<20)
}
