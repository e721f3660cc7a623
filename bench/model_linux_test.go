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

// bodies are used again, so that the server's reading of each request does not count as Corral's allocation.
var bodies = make(chan *bytes.Buffer, 64)

// instantModel fetches the files docs/0.txt, docs/1.txt and so on in turn, and then ends. It
// parses nothing, so that its own time hardly counts. It calls seen for each request.
func instantModel(b *testing.B, project string, calls int, fetch fetcher, seen func()) *httptest.Server {
	routes := http.NewServeMux()
	for path, protocol := range protocols {
		routes.HandleFunc("POST "+path, func(out http.ResponseWriter, in *http.Request) {
			var body *bytes.Buffer
			select {
			case body = <-bodies:
			default:
				body = new(bytes.Buffer)
			}
			_, _ = body.ReadFrom(in.Body) // what is missing fails the check below
			turn := bytes.Count(body.Bytes(), []byte(protocol.result))
			if turn > 0 && !bytes.Contains(body.Bytes(), []byte(content(turn-1))) {
				b.Errorf("file %d never reached the model", turn-1)
			}
			body.Reset()
			select {
			case bodies <- body:
			default:
			}
			seen()
			var tool, input string
			if turn < calls {
				tool, input = fetch(project, turn)
			}
			out.Header().Set("Content-Type", "text/event-stream")
			protocol.reply(out, turn, tool, input)
		})
	}
	server := httptest.NewServer(routes)
	b.Cleanup(server.Close)
	return server
}

// protocols has, by path, what marks a result in a request, and how to stream a call, or with no tool the answer.
var protocols = map[string]struct {
	result string
	reply  func(out io.Writer, turn int, tool, input string)
}{
	"/v1/messages":         {`"tool_use_id"`, replyAsMessages},
	"/v1/responses":        {`"function_call_output"`, replyAsResponses},
	"/v1/chat/completions": {`"tool_call_id"`, replyAsChat},
}

func event(out io.Writer, name, members string) {
	fmt.Fprintf(out, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", name, members)
}

func replyAsMessages(out io.Writer, turn int, tool, input string) {
	start, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
	if tool != "" {
		start, stop = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, turn, tool), "tool_use"
		delta = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, input)
	}
	event(out, "message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"instant","content":[],"usage":{"input_tokens":9,"output_tokens":1}}`, turn))
	event(out, "content_block_start", `,"index":0,"content_block":`+start)
	event(out, "content_block_delta", `,"index":0,"delta":`+delta)
	event(out, "content_block_stop", `,"index":0`)
	event(out, "message_delta", `,"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":9}`)
	event(out, "message_stop", "")
}

func replyAsResponses(out io.Writer, turn int, tool, input string) {
	item, kind, delta := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Done."}]}`, "output_text", "Done."
	if tool != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":%q,"arguments":%q}`, turn, tool, input)
		kind, delta = "function_call_arguments", input
	}
	event(out, "response.created", `,"response":{"output":[]}`)
	event(out, "response.output_item.added", `,"output_index":0,"item":`+item)
	event(out, "response."+kind+".delta", fmt.Sprintf(`,"output_index":0,"delta":%q`, delta))
	event(out, "response.output_item.done", `,"output_index":0,"item":`+item)
	event(out, "response.completed", `,"response":{"output":[`+item+`],"usage":{"input_tokens":9,"output_tokens":9}}`)
}

func replyAsChat(out io.Writer, turn int, tool, input string) {
	delta, stop := `{"content":"Done."}`, "stop"
	if tool != "" {
		delta = fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%q}}]}`, turn, tool, input)
		stop = "tool_calls"
	}
	for _, data := range []string{
		`{"choices":[{"index":0,"delta":` + delta + `}]}`,
		`{"choices":[{"index":0,"delta":{},"finish_reason":"` + stop + `"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":9}}`,
		"[DONE]",
	} {
		fmt.Fprintf(out, "data: %s\n\n", data)
	}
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
