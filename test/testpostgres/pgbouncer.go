package testpostgres

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/corral/corral/test/testneed"
)

// Pooled starts PgBouncer in transaction mode in front of a URL's schema, and returns the URL that
// leads through it. PgBouncer has only a few server connections, so that clients keep swapping them.
func Pooled(t testing.TB, direct string) string {
	t.Helper()
	program := "/usr/sbin/pgbouncer" // Debian's, which is not on an ordinary user's PATH
	if _, err := os.Stat(program); err != nil {
		program = testneed.Program(t, "pgbouncer")
	}
	server, err := url.Parse(direct)
	if err != nil {
		t.Fatal(err)
	}
	password, _ := server.User.Password()
	port := testneed.FreePort(t)
	settings := filepath.Join(t.TempDir(), "pgbouncer.ini")
	err = os.WriteFile(settings, fmt.Appendf(nil, `[databases]
pooled = host=%s port=%s dbname=%s user=%s password=%s connect_query='SET search_path = %s'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 6
max_client_conn = 500
server_round_robin = 1
server_login_retry = 1
`, server.Hostname(), server.Port(), server.Path[1:], server.User.Username(), password, server.Query().Get("search_path"), port), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(program, "--quiet", settings)
	if os.Getuid() == 0 { // it refuses to stay root
		command.Args = append(command.Args, "--user", "nobody")
	}
	command.Stderr = t.Output()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	address := net.JoinHostPort("127.0.0.1", port)
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			_ = conn.Close()
			return "postgres://corral@" + address + "/pooled?sslmode=disable"
		}
		if time.Since(start) > time.Minute {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}
