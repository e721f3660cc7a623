package scope

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // only its size
	"crypto/sha256"
	"encoding/binary"
	"io"
	"io/fs"
	"iter"
	"path/filepath"
	"strings"
)

// maxIndexBytes of a repository's index are read, which is some two million files.
const maxIndexBytes = 256 << 20

// Tracked is what git's index remembers of a path.
type Tracked struct {
	Mode     fs.FileMode // a submodule is a folder
	Size     uint32
	Modified uint32 // in seconds
}

// Tracked yields the real paths that git tracks in a work tree, unless its index is out of sight.
func (l *Layout) Tracked(tree string) iter.Seq2[string, Tracked] {
	return func(yield func(string, Tracked) bool) {
		index := l.readIndex(tree)
		hashSize := sha1.Size
		if gitSetting(l.GitDirs[tree], "extensions.objectformat") == "sha256" {
			hashSize = sha256.Size
		}
		for name, entry := range indexEntries(index, hashSize) {
			if !yield(tree+separator+name, entry) {
				return
			}
		}
	}
}

func (l *Layout) readIndex(tree string) []byte {
	path := filepath.Join(l.GitDirs[tree], "index")
	if l.RightAt(path) == NoRight {
		return nil
	}
	file, err := openNoLinks(path, false)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	index := make([]byte, min(info.Size(), maxIndexBytes))
	n, _ := io.ReadFull(file, index)
	return index[:n]
}

// indexEntries reads versions 2 to 4 of git's index, as far as they are sound. It leaves out
// what a sparse checkout does. go-git's reader is not used, as it slows every start of the program.
func indexEntries(index []byte, hashSize int) iter.Seq2[string, Tracked] {
	const headerSize, statSize, extended, skipWorkTree = 12, 40, 0x40, 0x40
	return func(yield func(string, Tracked) bool) {
		if len(index) < headerSize || string(index[:4]) != "DIRC" {
			return
		}
		number := binary.BigEndian.Uint32
		compressed, rest, name := number(index[4:]) == 4, index[headerSize:], ""
		for range number(index[8:]) {
			start, kept, skipped := statSize+hashSize+2, 0, false
			if len(rest) < start+2 {
				return
			}
			if rest[start-2]&extended != 0 {
				skipped, start = rest[start]&skipWorkTree != 0, start+2
			}
			if compressed {
				dropped, size := offsetNumber(rest[start:])
				kept, start = len(name)-dropped, start+size
			}
			length := bytes.IndexByte(rest[start:], 0)
			if length < 0 || kept < 0 || kept+length > maxPathBytes {
				return
			}
			name = name[:kept] + string(rest[start:start+length])
			entry := Tracked{Mode: fileMode(number(rest[24:])), Size: number(rest[36:]), Modified: number(rest[8:])}
			if !skipped && name != "." && fs.ValidPath(strings.ToValidUTF8(name, "?")) && !yield(name, entry) {
				return
			}
			end := start + length + 1
			if !compressed {
				end = (end + 7) &^ 7
			}
			rest = rest[min(end, len(rest)):]
		}
	}
}

// offsetNumber reads git's number of varying length, and returns it with its size.
func offsetNumber(data []byte) (number, size int) {
	for i, b := range data[:min(len(data), 3)] {
		number |= int(b & 0x7f)
		if b < 0x80 {
			return number, i + 1
		}
		number = (number + 1) << 7
	}
	return number, 0
}

func fileMode(gitMode uint32) fs.FileMode {
	switch gitMode {
	case 0o120000:
		return fs.ModeSymlink
	case 0o160000:
		return fs.ModeDir
	}
	return fs.FileMode(gitMode).Perm()
}
