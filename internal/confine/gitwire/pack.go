package gitwire

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Past these limits the rest of a pack is not read, so its commits prove nothing.
const (
	maxObjects       = 20_000
	maxInflatedBytes = 16 << 20
	maxTraceSteps    = 200_000 // for all the updates of a push together
	maxSubjectBytes  = 200
)

const packMagic = "PACK"

// The types of object in a pack. The others are trees and blobs.
const (
	typeCommit      = 1
	typeTag         = 4
	typeOffsetDelta = 6
	typeRefDelta    = 7
)

var errBadPack = errors.New("the pack is malformed or too large")

// history holds the commits of a pack. Each is filed under the hash of its own content, so
// a command cannot claim a parent that the commit does not have.
type history struct {
	commits map[string][]byte
	steps   int
}

// trace sets the Kind and the Commits of an update.
func (h *history) trace(update *Update) {
	queue, seen := []string{update.New}, map[string]bool{update.New: true}
	for ; len(queue) > 0 && h.steps < maxTraceSteps; queue = queue[1:] {
		content, found := h.commits[queue[0]]
		if !found || queue[0] == update.Old {
			continue
		}
		parents, subject := parseCommit(content)
		update.Commits = append(update.Commits, Commit{ID: queue[0], Subject: subject})
		h.steps += 1 + len(parents) + len(content)>>10
		for _, parent := range parents {
			if !seen[parent] {
				queue, seen[parent] = append(queue, parent), true
			}
		}
	}
	switch {
	case strings.Trim(update.New, "0") == "":
		update.Kind = Delete
	case strings.Trim(update.Old, "0") == "":
		update.Kind = Create
	case seen[update.Old]:
		update.Kind = FastForward
	}
}

// parseCommit takes as parents only the lines that directly follow the tree, as git does.
func parseCommit(content []byte) (parents []string, subject string) {
	header, message, _ := bytes.Cut(content, []byte("\n\n"))
	_, header, _ = bytes.Cut(header, []byte("\n"))
	for line := range bytes.Lines(header) {
		parent, found := bytes.CutPrefix(bytes.TrimSuffix(line, []byte("\n")), []byte("parent "))
		if !found {
			break
		}
		parents = append(parents, string(parent))
	}
	first, _, _ := bytes.Cut(message, []byte("\n"))
	return parents, string(first[:min(len(first), maxSubjectBytes)])
}

// packReader reads objects, and counts the bytes that it has read because a delta may name its base by offset.
type packReader struct {
	source   *bufio.Reader
	offset   int64
	idLength int // in hexadecimal digits
	room     int // how many more bytes may be inflated
	byID     map[string][]byte
	byOffset map[int64][]byte
}

func (p *packReader) Read(into []byte) (int, error) {
	n, err := p.source.Read(into)
	p.offset += int64(n)
	return n, err
}

// ReadByte keeps zlib from reading past the end of an object.
func (p *packReader) ReadByte() (byte, error) {
	p.offset++
	return p.source.ReadByte()
}

// readCommits reads a pack up to its first tree or blob, since git writes the commits first.
// It stops quietly at a fault: fewer commits can only make a proof fail.
func readCommits(source *bufio.Reader, idLength int) *history {
	p := &packReader{source: source, idLength: idLength, room: maxInflatedBytes, byID: map[string][]byte{}, byOffset: map[int64][]byte{}}
	var header struct {
		Magic          [4]byte
		Version, Count uint32
	}
	if binary.Read(p, binary.BigEndian, &header) == nil && string(header.Magic[:]) == packMagic {
		for range min(header.Count, maxObjects) {
			if p.readObject() != nil {
				break
			}
		}
	}
	return &history{commits: p.byID}
}

// readObject keeps the next object if it is a commit, or a delta of a commit that came earlier.
func (p *packReader) readObject() error {
	start := p.offset
	first, err := p.ReadByte()
	for more := first; err == nil && more&0x80 != 0; { // the size is skipped: zlib's stream ends by itself
		more, err = p.ReadByte()
	}
	if err != nil {
		return err
	}
	kind := first >> 4 & 7
	base, err := p.readBase(kind, start)
	if err != nil {
		return err
	}
	content, err := p.inflate()
	if err == nil && base != nil {
		content, err = applyDelta(base, content, p.room)
		p.room -= len(content)
	}
	if err == nil && (kind == typeCommit || base != nil) {
		p.byOffset[start], p.byID[p.hash(content)] = content, content
	}
	return err
}

// readBase returns the commit on which a delta builds, or nil if the object builds on no known commit.
func (p *packReader) readBase(kind byte, start int64) ([]byte, error) {
	switch kind {
	case typeCommit, typeTag:
		return nil, nil
	case typeRefDelta:
		id := make([]byte, p.idLength/2)
		_, err := io.ReadFull(p, id)
		return p.byID[hex.EncodeToString(id)], err
	case typeOffsetDelta:
		for distance := int64(-1); distance < start; {
			next, err := p.ReadByte()
			if distance = (distance+1)<<7 | int64(next&0x7f); err != nil || next&0x80 == 0 {
				return p.byOffset[start-distance], err
			}
		}
		return nil, errBadPack
	}
	return nil, io.EOF
}

func (p *packReader) inflate() ([]byte, error) {
	stream, err := zlib.NewReader(p)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(stream, int64(p.room)+1))
	if p.room -= len(content); p.room < 0 {
		return nil, errBadPack
	}
	return content, err
}

func (p *packReader) hash(commit []byte) string {
	hash := sha1.New()
	if p.idLength == 2*sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "commit %d\x00%s", len(commit), commit)
	return hex.EncodeToString(hash.Sum(nil))
}

// applyDelta builds an object of at most room bytes from its base and git's copy and insert instructions.
func applyDelta(base, delta []byte, room int) (result []byte, err error) {
	instructions := bytes.NewBuffer(delta)
	for range 2 { // the sizes of the base and of the result
		if _, err := binary.ReadUvarint(instructions); err != nil {
			return nil, err
		}
	}
	for instructions.Len() > 0 {
		code := instructions.Next(1)[0]
		var piece []byte
		if code&0x80 == 0 {
			piece = instructions.Next(int(code))
		} else if from, to := copyRange(code, instructions); to <= uint64(len(base)) {
			piece = base[from:to]
		}
		if len(piece) == 0 || len(result)+len(piece) > room {
			return nil, errBadPack
		}
		result = append(result, piece...)
	}
	return result, nil
}

// copyRange reads a copy instruction. The low bits of code say which of four offset bytes and three size bytes follow.
func copyRange(code byte, instructions *bytes.Buffer) (from, to uint64) {
	var fields [8]byte
	for i := range 7 {
		if code&(1<<i) != 0 {
			fields[i], _ = instructions.ReadByte() // a short delta gives other content, and so a hash that nothing names
		}
	}
	from, size := uint64(binary.LittleEndian.Uint32(fields[:4])), uint64(binary.LittleEndian.Uint32(fields[4:]))
	if size == 0 {
		size = 0x10000
	}
	return from, from + size
}
