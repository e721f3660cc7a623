//go:build unix

package temporal_test

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/corral/corral/test/testneed"
)

// server is a PostgreSQL or a Temporal of one test's own, on loopback, which that test may crash.
type server struct {
	t       *testing.T
	address string
	command func() *exec.Cmd
	crash   os.Signal
	ready   func(context.Context) error
	running *exec.Cmd
}

func (s *server) start() {
	s.t.Helper()
	s.running = s.command()
	if err := s.running.Start(); err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	for err := s.ready(ctx); err != nil; err = s.ready(ctx) {
		if ctx.Err() != nil {
			s.t.Fatalf("%s did not start: %v", s.running.Path, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *server) stop() {
	if s.running != nil && s.running.Process != nil {
		_ = s.running.Process.Signal(s.crash)
		_ = s.running.Wait()
	}
	s.running = nil
}

func startPostgres(t *testing.T) *server {
	initdb, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off the PATH
	if len(initdb) == 0 {
		initdb = []string{testneed.Program(t, "initdb")}
	}
	dir, err := os.MkdirTemp("", "postgres") // only its owner can enter the test's own folder
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	attributes := &syscall.SysProcAttr{Credential: notRoot(t, dir)}
	command := func(name string, args ...string) *exec.Cmd {
		c := exec.Command(filepath.Join(filepath.Dir(slices.Max(initdb)), name), append([]string{"-D", dir}, args...)...)
		c.Dir, c.SysProcAttr = dir, attributes
		return c
	}
	if out, err := command("initdb", "--username", "corral", "--auth", "trust", "--encoding", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	port := testneed.FreePort(t)
	s := &server{t: t, address: "postgres://corral:unused@127.0.0.1:" + port + "/postgres?sslmode=disable&search_path=public"}
	s.command = func() *exec.Cmd { return command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "") }
	s.crash = syscall.SIGQUIT // an immediate shutdown, which loses the commits that did not wait for the disk
	s.ready = func(ctx context.Context) error {
		conn, err := pgx.Connect(ctx, s.address)
		if err != nil {
			return err
		}
		return conn.Close(ctx)
	}
	t.Cleanup(s.stop)
	s.start()
	return s
}

// notRoot gives root's folder to the user nobody, since PostgreSQL refuses to run as root.
func notRoot(t *testing.T, dir string) *syscall.Credential {
	if os.Getuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		t.Fatal(err)
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	if err := os.Chown(dir, uid, gid); err != nil {
		t.Fatal(err)
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

func startTemporal(t *testing.T) *server {
	program, dir, port := testneed.Program(t, "temporal"), t.TempDir(), testneed.FreePort(t)
	s := &server{t: t, address: "127.0.0.1:" + port, crash: os.Kill}
	s.command = func() *exec.Cmd {
		c := exec.Command(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
			"--db-filename", filepath.Join(dir, "temporal.db"), "--disable-config-file", "--disable-config-env")
		c.Env = []string{"HOME=" + dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}
		return c
	}
	s.ready = func(ctx context.Context) error {
		connection, err := client.DialContext(ctx, client.Options{HostPort: s.address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		if err == nil {
			connection.Close()
		}
		return err
	}
	t.Cleanup(s.stop)
	s.start()
	return s
}
