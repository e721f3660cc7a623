package scenarios

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// The page reports each version of its message to the test, so the test sees what the browser really ran.
func TestViteInAJobReloadsItsPageInChromium(t *testing.T) {
	chromium, modules := testneed.Program(t, "chromium"), os.Getenv("CORRAL_TEST_NODE_MODULES")
	vite := filepath.Join(modules, "vite", "bin", "vite.js")
	if _, err := os.Stat(vite); err != nil {
		testneed.Missing(t, "vite is not in CORRAL_TEST_NODE_MODULES")
	}
	var reported sync.Map
	reports := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		message, _ := io.ReadAll(r.Body)
		reported.Store(string(message), true)
	}))
	defer reports.Close()
	shows := func(message string) {
		t.Helper()
		eventually(t, "the page to show "+message, func() bool { _, seen := reported.Load(message); return seen })
	}

	s := newMainShellStage(t,
		job("node "+vite+" --port 5173 --strictPort"), bash(until("(: </dev/tcp/localhost/5173) 2>/dev/null")), scripted.Say("It runs."),
		scripted.Use("Edit", `{"file_path":"message.js","old_string":"first","new_string":"the agent's"}`), scripted.Say("Edited."),
		bash(`mkdir lib; echo 'export default "a new folder"' > lib/text.js; echo 'export {default} from "./lib/text.js"' > message.js`))
	s.spec.Shell.ToolchainDirs = []string{modules}
	s.write("index.html", `<script type="module" src="/main.js"></script>`)
	s.write("message.js", `export default "first"`)
	// It reports once the reload socket is open, so that no edit comes too early.
	s.write("main.js", fmt.Sprintf(`import message from "./message.js"
		import.meta.hot.on("pong", () => fetch(%q, {method: "POST", mode: "no-cors", body: message}))
		import.meta.hot.send("ping")`, reports.URL))
	s.write("vite.config.mjs", `export default {plugins: [{name: "pong", configureServer(server) {
		server.ws.on("ping", (_, client) => client.send("pong"))}}]}`)
	session := s.start()
	send(t.Context(), session, "start the dev server")
	address, err := session.Forward(5173)
	if err != nil {
		t.Fatal(err)
	}

	ctx, stop := context.WithCancel(t.Context())
	browser := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--no-proxy-server", "--remote-debugging-port=0",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir(), "http://"+address)
	browser.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	browser.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	browser.Cancel = func() error { return syscall.Kill(-browser.Process.Pid, syscall.SIGKILL) }
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { stop(); _ = browser.Wait() }()

	shows("first")
	send(t.Context(), session, "edit it")
	shows("the agent's")
	s.write("saving", `export default "the user's"`) // as an editor saves
	if err := os.Rename(filepath.Join(s.project, "saving"), filepath.Join(s.project, "message.js")); err != nil {
		t.Fatal(err)
	}
	shows("the user's")
	send(t.Context(), session, "move it")
	shows("a new folder")
}

func TestPostgreSQLInAJobServesLaterCommands(t *testing.T) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		testneed.Missing(t, "PostgreSQL is not installed")
	}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
		again.Dir, again.Env = "/", []string{"PATH=/usr/bin:/bin", "CORRAL_TEST_ALL=" + os.Getenv("CORRAL_TEST_ALL")}
		again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		} else if strings.Contains(string(output), "--- SKIP") {
			t.Skipf("%s", output)
		}
		return
	}
	s := newMainShellStage(t,
		bash("export PATH="+filepath.Dir(found[0])+":$PATH PGDATA=$HOME/db PGDATABASE=postgres; initdb --no-sync >/dev/null"),
		job("postgres -k /tmp"), bash(until("pg_isready -qh localhost")),
		bash(`psql -qh localhost -c "create table tides(height int); insert into tides values (40), (2)"`),
		bash(`psql -Ath /tmp -c "select sum(height) from tides"`),
		jobStop("job-1"), bash("pg_isready -h localhost"))
	got := s.run("go").results("Bash")
	same(t, "the sum, asked over the Unix socket", got[4], "42")
	holds(t, got[5], "no response")
}
