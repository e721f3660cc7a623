package redact

import (
	"bytes"
	"fmt"
	"go/build"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func randomSecrets(count, size int) []Secret {
	random := rand.New(rand.NewPCG(3, 4))
	secrets := make([]Secret, count)
	for i := range secrets {
		value := pick(random, `abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_/+"`, size)
		secrets[i] = Secret{fmt.Sprint("KEY_", i), value}
	}
	return secrets
}

// source returns the text of the standard library's net/http, tests included.
func source(b *testing.B) string {
	paths, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src/net/http/*.go"))
	if len(paths) == 0 {
		b.Skip("Go's source is not installed")
	}
	var all strings.Builder
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		all.Write(data)
	}
	return all.String()
}

// BenchmarkMasking has 50 secrets. The same speed at each size shows that time is linear.
func BenchmarkMasking(b *testing.B) {
	secrets := randomSecrets(50, 40)
	secrets[0].Value = strings.Repeat("a", 39) + "b"
	r, err := New(secrets)
	if err != nil {
		b.Fatal(err)
	}
	code := source(b) + secrets[1].Value
	for _, input := range []struct{ name, unit string }{
		{"source", code},
		{"source-in-JSON", insideJSON(code)},
		{"base64", wrap(filler(1<<20), 76, "\n")},
		{"hostile-near-misses", "a"},
		{"hostile-escapes", `\\\\\\\\%252525`},
		{"hostile-key-lines", beginLine},
	} {
		for _, size := range []int{1 << 20, 16 << 20} {
			text := bytes.Repeat([]byte(input.unit), size/len(input.unit)+1)[:size]
			b.Run(fmt.Sprintf("%s/%dMiB", input.name, size>>20), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					r.Bytes(text)
				}
			})
			b.Run(fmt.Sprintf("%s/%dMiB-streamed", input.name, size>>20), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					_, _ = io.Copy(io.Discard, r.Reader(bytes.NewReader(text)))
				}
			})
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for _, c := range []struct{ count, size int }{{1, 108}, {50, 40}, {1, 4096}} {
		secrets := randomSecrets(c.count, c.size)
		b.Run(fmt.Sprintf("%dx%dB", c.count, c.size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = New(secrets)
			}
		})
	}
}
