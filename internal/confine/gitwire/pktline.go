// Package gitwire reads the requests of git's smart HTTP protocol: it recognises a fetch, lists what
// a push would change, and writes the report with which a server refuses a push.
// All input comes from a command in the sandbox, so every size has a limit.
package gitwire

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The two services of a git server. Each name is the last segment of its requests' path.
const (
	FetchService = "git-upload-pack"
	PushService  = "git-receive-pack"
)

const (
	lengthDigits = 4
	maxPacket    = 65520
	flushPacket  = "0000"
)

// readPacket reads one pkt-line, and drops its final newline. For a flush or a delimiter, it returns "".
func readPacket(source io.Reader) (line string, err error) {
	var prefix [lengthDigits]byte
	if _, err := io.ReadFull(source, prefix[:]); err != nil {
		return "", err
	}
	length, err := strconv.ParseUint(string(prefix[:]), 16, 16)
	switch {
	case err == nil && length <= 1:
		return "", nil
	case err != nil || length <= lengthDigits+1 || length > maxPacket:
		return "", errors.New("a line has an invalid length")
	}
	payload := make([]byte, length-lengthDigits)
	if _, err := io.ReadFull(source, payload); err != nil {
		return "", io.ErrUnexpectedEOF
	}
	return strings.TrimSuffix(string(payload), "\n"), nil
}

func packet(payload string) string { return fmt.Sprintf("%04x%s", lengthDigits+len(payload), payload) }

// fetchLine matches each line that a fetch may have, in versions 0 to 2 of the protocol.
var fetchLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` +
		`(want|have|shallow) [0-9a-f]{40,64}|want [0-9a-f]{40,64} [ -~]{0,400}|command=(ls-refs|fetch|bundle-uri)|` +
		`(agent|object-format|session-id|promisor-remote)=[!-~]{1,200}|` +
		`(ref-prefix|want-ref|deepen|deepen-since|deepen-not|filter|packfile-uris) \S{1,500}|` +
		`done|peel|symrefs|unborn|thin-pack|no-progress|include-tag|ofs-delta|deepen-relative|sideband-all|wait-for-done` +
		`)?$`)
})

// IsFetch reports whether body holds the lines of a fetch and nothing else.
func IsFetch(body io.Reader) bool {
	for {
		line, err := readPacket(body)
		if err != nil || !fetchLine().MatchString(line) {
			return errors.Is(err, io.EOF)
		}
	}
}
