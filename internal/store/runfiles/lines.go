package runfiles

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/runstore"
)

// MaxLine is the length of the longest line that is read.
const MaxLine = 256 << 20

// ErrTorn ends the lines of a log whose last write was cut short, or is under way. The next
// append replaces that part of a line.
var ErrTorn = errors.New("the last line is torn")

// Lines takes off what an editor adds on saving: a byte order mark and carriage returns.
func (s Store) Lines(_ context.Context, run runstore.Run, log runstore.Log, skip int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var number int64
		_, err := readLines(filepath.Join(s.RunDir(run), string(log)+".jsonl"), func(line []byte) bool {
			number++
			return number <= skip || yield(line, nil)
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// logEnd is the end of a log's last whole line.
type logEnd struct {
	offset  int64
	unended bool // the line lacks its line feed
}

func readLines(path string, visit func(line []byte) bool) (end logEnd, err error) {
	file, err := openRegular(path)
	if err != nil {
		return end, missingIsDamage(path, err)
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, MaxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		line, ended := bytes.CutSuffix(lines.Bytes(), []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		if end.offset == 0 {
			line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		}
		if !ended && !json.Valid(line) {
			return end, ErrTorn
		}
		end = logEnd{end.offset + int64(len(lines.Bytes())), !ended}
		if !visit(line) {
			return end, nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return end, &runstore.Damage{File: path, Problem: "has a line longer than any that Corral writes"}
	}
	return end, lines.Err()
}

func missingIsDamage(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &runstore.Damage{File: path, Problem: "is missing"}
	}
	return err
}

// splitLines keeps the line feed, whose absence may mark a torn line.
func splitLines(data []byte, atEnd bool) (int, []byte, error) {
	size := bytes.IndexByte(data, '\n') + 1
	if size == 0 && atEnd {
		size = len(data)
	}
	if size == 0 {
		return 0, nil, nil
	}
	return size, data[:size], nil
}

// IsEmpty reports whether a folder holds no more than a run has before its first line: it is
// being created, or was killed while it was.
func IsEmpty(dir string) bool {
	if end, _ := readLines(filepath.Join(dir, TranscriptFile), func([]byte) bool { return false }); end.offset > 0 {
		return false
	}
	var head struct{ Lines int }
	if data, err := ReadSmall(filepath.Join(dir, HeadFile)); err == nil && json.Unmarshal(data, &head) == nil && head.Lines > 0 {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, holdsSomething)
}

func holdsSomething(entry fs.DirEntry) bool {
	info, err := entry.Info()
	if err != nil || !info.Mode().IsRegular() {
		return true
	}
	if entry.Name() == TranscriptFile {
		return false
	}
	own := slices.Contains([]string{lockFile, ignoreFile, unfinishedFile, HeadFile, ConversationFile}, entry.Name())
	return !own || info.Size() > headSize
}
