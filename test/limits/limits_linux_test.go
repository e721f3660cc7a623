package limits

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/test/testneed"
)

func TestTheSetUp(t *testing.T) {
	const skill = "---\ndescription: Tides\n---\n"
	try(t, []limit{
		{"agent file", "1 MiB", func(r *trial) string { return r.writeVast("agent.yaml", "name: a\n").start() }},
		{"prompt file", "1 MiB", func(r *trial) string { return r.with("promptFile: p.md").writeVast("p.md", "").start() }},
		{"env file", "1 MiB", func(r *trial) string { return r.writeVast("env", "").start("--env-file", "env") }},
		{"table of verdicts", "1 MiB", func(r *trial) string { return r.writeVast("agent.test.yaml", "").command("test") }},
		{"values", "200000 values", func(r *trial) string {
			return r.with("subagents: {a: &a {tools: [" + list(1000, "t%d") + "]}, " + list(1000, "s%d: *a") + "}").start()
		}},
		{"name", "64 letters", func(r *trial) string { return r.write("agent.yaml", "name: "+text("a", 65)).start() }},
		{"CLAUDE.md", "256 KiB", func(r *trial) string { return r.writeVast("CLAUDE.md", "").start() }},
		{"skill", "256 KiB", func(r *trial) string { return r.writeVast(".claude/skills/a/SKILL.md", skill).start() }},
		{"command", "256 KiB", func(r *trial) string { return r.writeVast(".claude/commands/a.md", "").start() }},
		{".mcp.json", "256 KiB", func(r *trial) string { return r.writeVast(".mcp.json", "{").start() }},
		{"commands", "more than 1000 skills", func(r *trial) string { return r.writeMany(1001, ".claude/commands/c%d.md", "Go.").start() }},
		{"subagents", "more than 200 subagents", func(r *trial) string { return r.writeMany(201, ".claude/agents/a%d.md", skill+"Go.").start() }},
		{"depth of imports", "only 5 deep", func(r *trial) string {
			for i := range 7 {
				r.write(fmt.Sprintf("%d.md", i), fmt.Sprintf("@%d.md", i+1))
			}
			return r.write("CLAUDE.md", "@0.md").start()
		}},
		{"size of imports", "1 MiB", func(r *trial) string {
			for i := range 6 {
				r.write(fmt.Sprintf("%d.md", i), strings.Repeat(fmt.Sprint(i), 250_000))
			}
			return r.write("CLAUDE.md", "@0.md @1.md @2.md @3.md @4.md @5.md").start()
		}},
		{"script", "4 MiB", func(r *trial) string { return r.writeVast("s.yaml", "").command("run", "go", "--script", "s.yaml") }},
		{"output schema", "256 KiB", func(r *trial) string {
			return r.write("s.json", `{"title":`+text("a", 257<<10)+`}`).start("--output-schema", "s.json")
		}},
		{"piped prompt", "2 MiB", func(r *trial) string {
			r.stdin = "in"
			return r.writeVast("in", "").start()
		}},
		{"secret", "64 KiB", func(r *trial) string {
			r.env = []string{"TOKEN=" + strings.Repeat("a", 65<<10)}
			return r.with("secrets: [TOKEN]").start()
		}},
		{"servers", "100 servers", func(r *trial) string {
			return r.write(".mcp.json", "{"+list(101, `"s%d":{"command":"true"}`)+"}").start()
		}},
		{"stored file", "8 MiB", func(r *trial) string { return r.writeVast(r.inHome("agents/trial/.trust.json"), "{").command("trust") }},
		{"line of a run", "a line longer than any", func(r *trial) string {
			r.start()
			transcripts, _ := filepath.Glob(filepath.Join(r.home, "agents/trial/runs/*/transcript.jsonl"))
			r.must(os.Truncate(transcripts[0], vast))
			return r.command("runs", "verify")
		}},
		{"hook's event", "32 MiB", func(r *trial) string {
			r.stdin = "in"
			return r.writeVast("in", "{").command("hook")
		}},
		{"extension", "1 GiB", func(r *trial) string {
			return r.write("p/commands/a.md", "Go.").writeVast("p/data", "").command("extension", "add", "--yes", "./p")
		}},
		{"depth of an extension", "64 folders deep", func(r *trial) string {
			return r.write("p/commands/a.md", "Go.").write("p/"+strings.Repeat("d/", 65)+"f", "").command("extension", "add", "--yes", "./p")
		}},
		{"marketplace", "4 MiB", func(r *trial) string {
			return r.write("m/.claude-plugin/marketplace.json", text("a", 5<<20)).command("extension", "marketplace", "add", "./m")
		}},
	})
}

func TestFiles(t *testing.T) {
	read := func(r *trial, name string) string { return r.call("Read", `{"file_path":"docs/`+name+`"}`) }
	lines := strings.Repeat("high water\n", 20_000)
	try(t, []limit{
		{"path", "4096 bytes", func(r *trial) string { return read(r, strings.Repeat("a/", 3000)) }},
		{"name", "255 bytes", func(r *trial) string { return read(r, strings.Repeat("a", 256)) }},
		{"links", "loops", func(r *trial) string {
			r.write("docs/a", "").must(os.Symlink("loop", filepath.Join(r.project, "docs/loop")))
			return read(r, "loop")
		}},
		{"page", "offset 2001", func(r *trial) string { return read(r.writeVast("docs/a", lines), "a") }},
		{"line", "16 MiB", func(r *trial) string { return read(r.writeVast("docs/a", strings.Repeat("a", 20_000)), "a") }},
		{"size of an image", "7.5 MB", func(r *trial) string { return read(r.writeVast("docs/a.png", picture(1)), "a.png") }},
		{"side of an image", "8000 a side", func(r *trial) string { return read(r.write("docs/a.png", picture(8001)), "a.png") }},
		{"document", "200 MiB", func(r *trial) string { return read(r.writeVast("docs/a.pdf", "%PDF-1.4\n"), "a.pdf") }},
		{"expansion", "200 times its size", func(r *trial) string {
			return read(r.write("docs/a.docx", docx(strings.Repeat("<w:p/>", 4<<20))), "a.docx")
		}},
		{"nesting", "200 levels", func(r *trial) string {
			return read(r.write("docs/a.docx", docx(strings.Repeat("<w:p>", 300))), "a.docx")
		}},
		{"edit", "32 MiB", func(r *trial) string {
			return r.writeVast("docs/a", lines).call("Edit", `{"file_path":"docs/a","old_string":"high","new_string":"low"}`)
		}},
		{"diff", "[Not shown:", func(r *trial) string {
			return r.call("Write", `{"file_path":"docs/a","content":`+text("high water\n", 100_000)+`}`)
		}},
		{"files listed", "And 1 more", func(r *trial) string { return r.writeMany(1001, "docs/f-%d", "").call("Glob", `{"pattern":"*"}`) }},
		{"length of a glob", "4096 bytes", func(r *trial) string { return r.call("Glob", `{"pattern":`+text("a", 4097)+`}`) }},
		{"alternatives", "1024 alternatives", func(r *trial) string { return r.call("Glob", `{"pattern":`+text("{a,b}", 60)+`}`) }},
		{"lines found", "offset 250", func(r *trial) string {
			return r.write("docs/a", lines).call("Grep", `{"pattern":"water","output_mode":"content"}`)
		}},
		{"Grep's offset", "greater than 10000", func(r *trial) string { return r.call("Grep", `{"pattern":"a","offset":10001}`) }},
		{"multiline search", "16 MiB", func(r *trial) string {
			return r.write("docs/a", strings.Repeat(lines, 80)).call("Grep", `{"pattern":"water.low","multiline":true}`)
		}},
	})
}

func picture(width int) string {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1)))
	return data.String()
}

func docx(body string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range map[string]string{
		"_rels/.rels":       `<Relationships><Relationship Id="a" Type="x/officeDocument" Target="word/document.xml"/></Relationships>`,
		"word/document.xml": `<w:document xmlns:w="w"><w:body>` + body + `</w:body></w:document>`,
	} {
		file, _ := archive.Create(name)
		fmt.Fprint(file, content)
	}
	archive.Close()
	return data.String()
}

func TestOtherTools(t *testing.T) {
	const wiki, sources = "knowledge: {dir: notes}", "sources: {dir: sources}"
	page := func(r *trial, slug, title, body string) string {
		return r.with(wiki).call("knowledge_create", `{"type":"concept","slug":`+slug+`,"title":`+title+`,"content":`+body+`}`)
	}
	remember := func(r *trial, description, body string) string {
		return r.with("memory: true").write("script.yaml", "["+use("remember",
			`{"name":"a","quote":"I like tides","description":`+description+`,"body":`+body+`}`)+"]").command("run", "I like tides", "--json", "--script", "script.yaml")
	}
	bash := func(r *trial, input string) string {
		if err := sandbox.Probe(sandbox.Full); err != nil {
			testneed.Missing(r, err.Error())
		}
		r.with("subagents: {b: {description: Builds., tools: [Bash]}}")
		return r.play(`{"tool":"Agent","input":{"subagent_type":"b","description":"a","prompt":"a"},"turns":[` + use("Bash", input) + `]}`)
	}
	try(t, []limit{
		{"repeats", "8 times", func(r *trial) string { return r.play(strings.Repeat(use("Read", `{"file_path":"x"}`)+",", 9)) }},
		{"to-do items", "greater than 200", func(r *trial) string {
			return r.call("TodoWrite", `{"todos":[`+list(201, `{"content":"step %d","status":"pending"}`)+`]}`)
		}},
		{"command", "128000 bytes", func(r *trial) string { return bash(r, `{"command":`+text("a", 128_001)+`}`) }},
		{"command's time", "timed out", func(r *trial) string { return bash(r, `{"command":"sleep 600","timeout":100}`) }},
		{"command's output", "64 MiB", func(r *trial) string { return bash(r, `{"command":"yes high water"}`) }},
		{"manifest", "32 MiB", func(r *trial) string {
			return r.with(sources).writeVast("sources/.manifest.json", "{").call("list_sources", `{}`)
		}},
		{"wiki page", "1 MiB", func(r *trial) string { return page(r, `"a"`, `"A"`, text("tide ", 250_000)) }},
		{"slug", "at most 100 bytes", func(r *trial) string { return page(r, text("a", 101), `"A"`, `"a"`) }},
		{"title", "more than 200", func(r *trial) string { return page(r, `"a"`, text("a", 201), `"a"`) }},
		{"query", "more than 1000", func(r *trial) string { return r.with(wiki).call("knowledge_search", `{"query":`+text("a ", 501)+`}`) }},
		{"memory's description", "more than 300", func(r *trial) string { return remember(r, text("a", 301), `"a"`) }},
		{"memory's body", "more than 10000", func(r *trial) string { return remember(r, `"a"`, text("a", 10_001)) }},
	})
}

func TestServers(t *testing.T) {
	get := func(r *trial, tool, more string, site http.HandlerFunc) string {
		address := r.serve(site)
		return r.with("sources: {dir: sources}\nweb: {allowedDomains: ['"+address+"']}").call(tool, `{"url":"http://`+address+`/a"`+more+`}`)
	}
	fetch := func(r *trial, site http.HandlerFunc) string { return get(r, "WebFetch", "", site) }
	page := func(html string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html>", html) }
	}
	offer := func(r *trial, count int, schema string) string {
		server := mcp.NewServer(&mcp.Implementation{Name: "crm"}, nil)
		for i := range count {
			server.AddTool(&mcp.Tool{Name: fmt.Sprint("t", i), InputSchema: json.RawMessage(schema)},
				func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					return &mcp.CallToolResult{}, nil
				})
		}
		address := r.serve(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil).ServeHTTP)
		return r.with("mcpServers: {crm: {url: 'http://" + address + "'}}").start()
	}
	program := func(r *trial, script string) string {
		return r.with("mcpServers: {crm: {command: sh, args: [-c, '" + script + "'], startTimeout: 20s}}").start()
	}
	try(t, []limit{
		{"response", "10 MiB", func(r *trial) string { return fetch(r, endless("text/plain", "", "a")) }},
		{"compressed response", "10 MiB", func(r *trial) string {
			return fetch(r, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				packed := gzip.NewWriter(w)
				_, _ = packed.Write(make([]byte, 11<<20))
				packed.Close()
			})
		}},
		{"redirects", "limit of 10 times", func(r *trial) string { return fetch(r, http.RedirectHandler("/a", http.StatusFound).ServeHTTP) }},
		{"elements", "250000 elements", func(r *trial) string { return fetch(r, page(strings.Repeat("<p>a", 250_001))) }},
		{"depth of a page", "512 nodes", func(r *trial) string { return fetch(r, page(strings.Repeat("<div>", 100_000))) }},
		{"part of a page", "repeat the call with offset", func(r *trial) string { return fetch(r, page(strings.Repeat("<p>high water", 10_000))) }},
		{"download", "50 MiB", func(r *trial) string {
			return get(r, "download_to_sources", `,"destination":"a.txt"`, endless("text/plain", "", "a"))
		}},
		{"tools", "1000 tools", func(r *trial) string { return offer(r, 1001, `{"type":"object"}`) }},
		{"tool's schema", "256 KiB", func(r *trial) string { return offer(r, 1, `{"type":"object","title":`+text("a", 257<<10)+`}`) }},
		{"server's message", "32 MiB", func(r *trial) string { return program(r, `printf "{"; yes a | tr -d "\n"`) }},
		{"server's lines", "floods its output", func(r *trial) string { return program(r, "yes") }},
		{"server's start", "within 100ms", func(r *trial) string {
			return r.with("mcpServers: {crm: {command: sleep, args: ['600'], startTimeout: 100ms}}").start()
		}},
		{"model's reply", "too large", func(r *trial) string {
			model := r.serve(endless("text/event-stream", "", "event: novel\ndata: {\"type\":\"novel\",\"a\":"+text("a", 60_000)+"}\n\n"))
			r.env = []string{"ANTHROPIC_BASE_URL=http://" + model, "ANTHROPIC_API_KEY=a-dummy-key"}
			return r.command("run", "go")
		}},
	})
}
