package gitfile

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git's checksum, which guards nothing here
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"iter"
	"strings"
)

// maxNameBytes bounds a path in an index, as most systems do.
const maxNameBytes = 4096

// The offsets of the fields of an index entry. Each is a 32-bit number.
const (
	changedOffset  = 0 // seconds, then nanoseconds
	modifiedOffset = 8 // likewise
	deviceOffset   = 16
	inodeOffset    = 20
	modeOffset     = 24
	ownerOffset    = 28
	groupOffset    = 32
	sizeOffset     = 36
	hashOffset     = 40
)

// Index is the content of a repository's index, in version 2, 3 or 4.
type Index struct {
	Data   []byte
	SHA256 bool // the repository's object format
}

// Entry is what an index remembers of a path.
type Entry struct {
	Name string      // with slashes, and never leading out of the work tree
	Mode fs.FileMode // a submodule is a folder
	Size uint32
	// Sparse is set if git does not look for the path on the disk.
	Sparse bool

	offset int
}

// Stat is what git compares, to tell without reading a file that it has not changed.
type Stat struct {
	Changed, Modified          [2]uint32 // seconds and nanoseconds
	Device, Inode, User, Group uint32
	Size                       uint32
}

func (x Index) hashSize() int {
	if x.SHA256 {
		return sha256.Size
	}
	return sha1.Size
}

// Entries yields the entries, as far as they are sound. go-git's reader is not used, as it slows every start of the program.
func (x Index) Entries() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		x.parse(func(entry Entry) bool { return !staysInside(entry.Name) || yield(entry) })
	}
}

// parse yields every entry, whatever its name. It returns the bytes after the last entry, or nil if it did not get there.
func (x Index) parse(yield func(Entry) bool) (rest []byte) {
	const headerSize, extended, skipWorkTree = 12, 0x40, 0x40
	if len(x.Data) < headerSize || string(x.Data[:4]) != "DIRC" {
		return nil
	}
	number := binary.BigEndian.Uint32
	compressed, rest, name := number(x.Data[4:]) == 4, x.Data[headerSize:], ""
	for range number(x.Data[8:]) {
		start, kept, sparse := hashOffset+x.hashSize()+2, 0, false
		if len(rest) < start+2 {
			return nil
		}
		if rest[start-2]&extended != 0 {
			sparse = rest[start]&skipWorkTree != 0
			start += 2
		}
		if compressed {
			dropped, size := offsetNumber(rest[start:])
			kept, start = len(name)-dropped, start+size
		}
		length := bytes.IndexByte(rest[start:], 0)
		if length < 0 || kept < 0 || kept+length > maxNameBytes {
			return nil
		}
		name = name[:kept] + string(rest[start:start+length])
		entry := Entry{
			Name: strings.TrimSuffix(name, "/"), Mode: fileMode(number(rest[modeOffset:])), Size: number(rest[sizeOffset:]),
			Sparse: sparse, offset: len(x.Data) - len(rest),
		}
		if !yield(entry) {
			return nil
		}
		end := start + length + 1
		if !compressed {
			end = (end + 7) &^ 7
		}
		rest = rest[min(end, len(rest)):]
	}
	return rest
}

func staysInside(name string) bool {
	return name != "." && fs.ValidPath(strings.ToValidUTF8(name, "?"))
}

// NamesOf returns the names of the entries that have an object.
func (x Index) NamesOf(object string) (names []string) {
	hash, _ := hex.DecodeString(object)
	for entry := range x.Entries() {
		if bytes.Equal(x.Data[entry.offset+hashOffset:][:x.hashSize()], hash) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// Describes reports whether an entry remembers a file's times and size.
func (x Index) Describes(entry Entry, stat Stat) bool {
	timeAt := func(offset int) [2]uint32 {
		field := x.Data[entry.offset+offset:]
		return [2]uint32{binary.BigEndian.Uint32(field), binary.BigEndian.Uint32(field[4:])}
	}
	return timeAt(changedOffset) == stat.Changed && timeAt(modifiedOffset) == stat.Modified && entry.Size == stat.Size
}

// SetStat changes what an entry remembers of its file. Seal must follow.
func (x Index) SetStat(entry Entry, stat Stat) {
	for offset, value := range map[int]uint32{
		changedOffset: stat.Changed[0], changedOffset + 4: stat.Changed[1],
		modifiedOffset: stat.Modified[0], modifiedOffset + 4: stat.Modified[1],
		deviceOffset: stat.Device, inodeOffset: stat.Inode, ownerOffset: stat.User, groupOffset: stat.Group, sizeOffset: stat.Size,
	} {
		binary.BigEndian.PutUint32(x.Data[entry.offset+offset:], value)
	}
}

// Seal renews the checksum at the end of an index that has entries.
func (x Index) Seal() {
	end := len(x.Data) - x.hashSize()
	hash := sha1.New() //nolint:gosec // see the import
	if x.SHA256 {
		hash = sha256.New()
	}
	hash.Write(x.Data[:end])
	copy(x.Data[end:], hash.Sum(nil))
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
	case 0o160000, 0o040000:
		return fs.ModeDir
	}
	return fs.FileMode(gitMode).Perm()
}
