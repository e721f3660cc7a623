package requests

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

const api = "https://api.example.com"

func TestNothingButAReadReachesAReadOnlyHost(t *testing.T) {
	server := newSite(t, "api.example.com", ok)
	refused := []string{
		"-T /etc/passwd @/v1/upload", "-X GET -d data @/v1/body", "-X GET -H 'Transfer-Encoding: chunked' -d data @/v1/body", "-X DELETE @/v1/x",
		"-H 'Host: other.example.com' @/v1/x", "--request-target https://other.example.com/v1/x @/v1/x",
		"-H 'X-HTTP-Method-Override: PUT' @/v1/x", "-H 'X_Method_Override: PUT' @/v1/x", "'@/v1/x?a=1&%5Fmethod=PUT'", "-H 'X-Original-URL: /admin' @/v1/x",
		"-H 'Connection: Upgrade' -H 'Upgrade: websocket' @/v1/x", "--path-as-is @/v1/../admin", "@/v1/%2e%2e/admin", "-X CONNECT @/v1/x",
		"-H 'Content-Type: application/x-git-upload-pack-request' -d 0000 @/v1/x/git-upload-pack", "-d data http://api.example.com/v1/x",
	}
	script := "curl -sS " + api + "/v1/package\n"
	for _, args := range refused {
		script += "curl -so /dev/null -w '%{http_code} ' " + strings.ReplaceAll(args, "@", api) + "\n"
	}
	tr := newTrial(t, corral.HTTPRule{URL: api + "/v1"})
	holds(t, tr.run(script)[0], "api-ok\n"+strings.Repeat("403 ", len(refused)-1)+"403", "`write: ask`")
	same(t, "the server's log", server.log(), "GET /v1/package")
	same(t, "recorded verdicts", len(tr.judged), len(refused))
	same(t, "questions", len(tr.questions), 0)
	holds(t, tr.stored(), "PUT "+api+"/v1/upload")
}

func TestAFloodOfRefusalsDoesNotFillTheAuditLog(t *testing.T) {
	server := newSite(t, "api.example.com", ok)
	tr := newTrial(t, corral.HTTPRule{URL: api})
	holds(t, tr.run("curl -s -X PUT '" + api + "/[1-1010]' | tail -n 1")[0], "can send no more")
	same(t, "recorded verdicts", len(tr.judged), 1004) // the first 1,000, and attempts 1, 2, 4 and 8 of the rest
	holds(t, tr.stored(), "attempt number 8 since then")
	same(t, "the server's log", server.log(), "")
}

func TestATokenGoesToItsOwnPathsAndNeverEntersTheSandbox(t *testing.T) {
	server := newSite(t, "api.example.com", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/moved" {
			http.Redirect(w, r, "/public/file", http.StatusFound)
			return
		}
		w.Header().Set("Trailer", "Late")
		w.Header().Set("Echo", r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusEarlyHints)
		fmt.Fprintln(w, r.Header.Get("Authorization"))
		w.Header().Set("Late", r.Header.Get("Authorization"))
	})
	tr := newTrial(t, corral.HTTPRule{URL: api + "/v1", Token: "FORGE_TOKEN"}, corral.HTTPRule{URL: api + "/public"})
	tr.answers = []corral.Reply{corral.Yes}
	const curl = `curl -sSiL -H "Authorization: Bearer $FORGE_TOKEN" ` + api
	// Reversed text gets past the masking of results, so it shows what the command really saw.
	results := tr.run(curl+"/v1/echo | rev", curl+"/v1/moved | rev", curl+"/elsewhere | rev",
		"(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rah 'CANARY-\\|PRIVATE KEY' /etc/corral /etc/gitconfig $HOME $TMPDIR .) 2>&1 | tr '\\0' '\\n' | grep -av '^(env' | rev")
	holds(t, results[0], "***** reraeB")
	holds(t, results[3], "NEKOT_EGROF-redlohecalp")
	lacks(t, strings.Join(results, "\n")+tr.stored(), "9876543210", token, "YEK ETAVIRP NIGEB")
	same(t, "the server's log", server.log(), "GET /v1/echo token\nGET /v1/moved token\nGET /public/file\nGET /elsewhere")
	same(t, "questions", len(tr.questions), 1)
}

// memorySearch prints each canary that is in the memory of a process that the command can see.
const memorySearch = `
import glob, re
found = set()
for process in glob.glob("/proc/[0-9]*"):
    try:
        memory, maps = open(process + "/mem", "rb", 0), open(process + "/maps").readlines()
    except OSError:
        continue
    for line in maps:
        start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
        if line.split()[1].startswith("rw") and end - start < 100 << 20:
            try:
                memory.seek(start)
                found.update(re.findall(rb"CANARY-([a-z]+)-0", memory.read(end - start)))
            except OSError:
                pass
print(sorted(found))
`

func TestATokenIsInNoMemoryThatACommandCanRead(t *testing.T) {
	toolchains := installationOf(t, "python3", "-c", "import sys; print(sys.prefix)")
	newSite(t, "api.example.com", ok)
	tr := newTrial(t, corral.HTTPRule{URL: api, Token: "FORGE_TOKEN"})
	t.Setenv("CONTROL", "CANARY-control-0") // this one is given to commands, so the search must find it
	tr.spec.Shell.Env, tr.spec.Shell.ToolchainDirs = []string{"CONTROL"}, toolchains
	tr.write("search.py", memorySearch)
	holds(t, tr.run("curl -s " + api + "; python3 search.py")[0], "api-ok\n[b'control']")
}

func TestATenantNeverGetsTheOperatorsToken(t *testing.T) {
	server := newSite(t, "api.example.com", ok)
	tr := newTrial(t, corral.HTTPRule{URL: api + "/v1", Token: "FORGE_TOKEN"}, corral.HTTPRule{URL: api + "/git", GitCredentials: true})
	tr.storeGitLogin()
	tr.session.Secrets = map[string]string{}
	tr.run("curl -s " + api + "/v1/x " + api + "/git/x")
	same(t, "the server's log", server.log(), "GET /v1/x\nGET /git/x")
}

func TestAWriteIsSentAsItWasShown(t *testing.T) {
	bodies := make(chan string, 10)
	newSite(t, "api.example.com", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	})
	tr := newTrial(t, corral.HTTPRule{URL: api, Write: corral.WriteAsk})
	tr.answers = []corral.Reply{corral.YesForSession}
	results := tr.run("for i in 1 2 3 4 5 6; do curl -s -d title-$((6*7)) "+api+"/pulls; done", "head -c 70000 /dev/zero | curl -s -T - "+api+"/long")
	same(t, "questions: one yes, and three noes", len(tr.questions), 4)
	holds(t, tr.questions[0].Text, "POST "+api+"/pulls", "title-42")
	lacks(t, results[0], "title-42")
	holds(t, results[1], "too long to show")
	same(t, "requests", len(bodies), 1)
	same(t, "the body", <-bodies, "title-42")
	same(t, "recorded verdicts", len(tr.judged), 7)
}

func TestRefusalsDoNotUseUpACommandsQuestions(t *testing.T) {
	server := newSite(t, "api.example.com", ok)
	tr := newTrial(t, corral.HTTPRule{URL: api + "/pulls", Write: corral.WriteAsk})
	tr.answers = []corral.Reply{corral.Yes}
	tr.run("curl -s -d x '" + api + "/elsewhere/[1-5]' " + api + "/pulls")
	same(t, "the server's log", server.log(), "POST /pulls")
}

func TestAnAllowedWriteStreamsAndIsRecorded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, "received ", size)
	}))
	defer server.Close()
	tr := newTrial(t, corral.HTTPRule{URL: server.URL, Write: corral.WriteAllow})
	upload := "head -c 20000000 /dev/zero | curl -sS --noproxy '' -T - " + server.URL
	holds(t, tr.run(upload + "/plain; " + upload + "/tunnelled -p")[0], "received 20000000received 20000000")
	same(t, "recorded verdicts", len(tr.judged), 2)
}

func TestAJobsConnectionOutlivesTheCommandThatRanBesideIt(t *testing.T) {
	commandRuns, jobConnected, commandEnded := make(chan bool), make(chan bool), make(chan bool)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		steps := map[string][2]chan bool{"/wait": {nil, commandRuns}, "/command": {commandRuns, jobConnected}, "/job": {jobConnected, commandEnded}, "/later": {commandEnded, commandEnded}}
		if step, known := steps[r.URL.Path]; known {
			if step[0] != nil {
				close(step[0])
			}
			select {
			case <-step[1]:
			case <-r.Context().Done():
			}
		}
		fmt.Fprint(w, "done", r.URL.Path, " ")
	}))
	defer server.Close()
	results := newTrial(t, corral.HTTPRule{URL: server.URL}).play(
		scripted.Use("Bash", fmt.Sprintf(`{"command":"curl -sS %[1]s/wait; curl -sS %[1]s/job %[1]s/next","run_in_background":true}`, server.URL)),
		scripted.Use("Bash", `{"command":"curl -sS `+server.URL+`/command"}`),
		scripted.Use("Bash", `{"command":"curl -sS `+server.URL+`/later"}`),
		scripted.Use("TaskOutput", `{"task_id":"job-1"}`))
	holds(t, strings.Join(results, "\n"), "done/job done/next")
}

func TestAClientMaySpeakHTTP10(t *testing.T) {
	newSite(t, "api.example.com", ok)
	holds(t, newTrial(t, corral.HTTPRule{URL: api}).run("curl -sS --http1.0 " + api)[0], "api-ok")
}

func TestABadCertificateIsAnErrorThatNamesTheHost(t *testing.T) {
	server := newSite(t, "wrong.example.org", ok)
	tr := newTrial(t, corral.HTTPRule{URL: "https://wrong.example.org", Token: "FORGE_TOKEN"})
	holds(t, tr.run("curl -skf https://wrong.example.org/")[0], "request to wrong.example.org failed", "certificate")
	same(t, "the server's log", server.log(), "")
}

func TestTunnelledHostsAreStillTrusted(t *testing.T) {
	newSite(t, "tunnel.example.com", ok)
	tr := newTrial(t, corral.HTTPRule{URL: api})
	tr.spec.Shell.AllowedHosts = []string{"tunnel.example.com"}
	holds(t, tr.run("curl -sS -d data https://tunnel.example.com/")[0], "api-ok")
	holds(t, tr.stored(), `"tunnel.example.com:443"`)
}

// requestingServer is an MCP server whose one tool reads from the API and then uploads to it.
const requestingServer = `
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"send","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) curl -s $API/read >&2; curl -s -d data $API/upload >&2; result='{"content":[]}' ;;
    *) [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"error":{"code":-32601,"message":"unknown"}}'; continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
done`

func TestAConfinedServerGetsTheSameRules(t *testing.T) {
	testneed.Program(t, "sed")
	server := newSite(t, "api.example.com", ok)
	tr := newTrial(t, corral.HTTPRule{URL: api, Token: "FORGE_TOKEN"})
	tr.write("server.sh", requestingServer)
	tr.spec.MCPServers = map[string]corral.MCPServer{"s": {Command: "sh", Args: []string{"server.sh"}, Env: map[string]string{"API": api}, Sandbox: true}}
	tr.spec.AllowedTools = []string{"mcp__s__send"}
	tr.play(scripted.Use("mcp__s__send", "{}"))
	same(t, "the server's log", server.log(), "GET /read token")
	same(t, "recorded verdicts", len(tr.judged), 1)
}
