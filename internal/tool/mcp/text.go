package mcp

import (
	"io"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
)

// The most bytes that are kept of what a server says.
const (
	maxDescription = 4 << 10
	maxErrorText   = 2 << 10
	maxLabel       = 200
	maxStderr      = 2 << 10
	maxStderrLines = 10
)

// brief masks a server's text and only then cuts it, so that no part of a secret is left.
func (c *client) brief(text string, limit int) string {
	text = c.mask.String(text)
	if len(text) > limit {
		text = strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

// tail keeps the masked end of a server's stderr.
type tail struct {
	mu   sync.Mutex
	text string
}

// follow reads until the server ends.
func (t *tail) follow(stderr io.Reader, mask *redact.Redactor) {
	stream := mask.Stream()
	chunk := make([]byte, 16<<10)
	for {
		n, err := stderr.Read(chunk)
		t.add(stream.Add(string(chunk[:n])))
		if err != nil {
			t.add(stream.Flush())
			return
		}
	}
}

func (t *tail) add(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text += text
	t.text = t.text[max(0, len(t.text)-maxStderr):]
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.FieldsFunc(strings.ToValidUTF8(t.text, ""), func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines[max(0, len(lines)-maxStderrLines):], "\n")
}
