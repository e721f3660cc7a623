package testneed

import (
	"net"
	"testing"
)

// FreePort returns a loopback port that was free a moment ago, for a program that cannot choose its own.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}
