package gitfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// SharedIndexPrefix starts the name of the file in which a split index keeps most of its entries.
const SharedIndexPrefix = "sharedindex."

// Staging is what an index stages: each entry's path, mode, object, stage and flags, without the cached stat data.
type Staging struct {
	entries []stagedEntry // sorted
}

// stagedEntry has its mode and its object in the index's binary form.
type stagedEntry struct {
	name, mode, object string
	flags              [2]byte
}

// Staged is a file in an index. Its mode and its object are written as git prints them.
type Staged struct{ Name, Mode, Object string }

// ReadStaging parses an index, and reports whether it could. For a split index, it calls sibling to read the shared file with the given name.
func ReadStaging(data []byte, sibling func(name string) []byte) (Staging, bool) {
	// The object format is not written in an index, but an index parses to its end in only one of them.
	for _, isSHA256 := range []bool{false, true} {
		index := Index{Data: data, SHA256: isSHA256}
		entries, link, ok := index.staged()
		if ok && link != nil {
			entries, ok = index.mergeShared(entries, link, sibling)
		}
		if ok {
			slices.SortFunc(entries, compareEntries)
			return Staging{entries}, true
		}
	}
	return Staging{}, false
}

func compareEntries(a, b stagedEntry) int {
	if order := strings.Compare(a.name, b.name); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.mode, b.mode), strings.Compare(a.object, b.object), slices.Compare(a.flags[:], b.flags[:]))
}

// Fingerprint returns a hash that is the same for two indexes if they differ only in cached stat data.
func (s Staging) Fingerprint() string {
	sum := sha256.New()
	var line []byte
	for _, entry := range s.entries {
		line = append(append(line[:0], entry.name...), 0)
		line = append(append(line, entry.mode...), entry.object...)
		sum.Write(append(line, entry.flags[:]...))
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Has reports whether the index would give a commit this file.
func (s Staging) Has(file Staged) bool {
	first, _ := slices.BinarySearchFunc(s.entries, file.Name, func(entry stagedEntry, name string) int { return strings.Compare(entry.name, name) })
	for _, entry := range s.entries[first:] {
		if entry.name != file.Name {
			break
		}
		if staged, ok := entry.file(); ok && staged == file {
			return true
		}
	}
	return false
}

// ChangedSince returns the files that the index would give a commit, less those whose entry is the same in an older index.
func (s Staging) ChangedSince(older Staging) (files []Staged) {
	rest := older.entries
	for _, entry := range s.entries {
		for len(rest) > 0 && compareEntries(rest[0], entry) < 0 {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == entry {
			continue
		}
		if file, ok := entry.file(); ok {
			files = append(files, file)
		}
	}
	return files
}

// file reports false for an entry of `git add -N`, which has no content yet.
func (e stagedEntry) file() (Staged, bool) {
	const intentToAdd = 0x20
	mode := strconv.FormatUint(uint64(binary.BigEndian.Uint32([]byte(e.mode))), 8)
	return Staged{e.name, mode, hex.EncodeToString([]byte(e.object))}, e.flags[1]&intentToAdd == 0
}

// staged returns the entries of this file alone, and the content of its "link" extension if it is a split index.
func (x Index) staged() (entries []stagedEntry, link []byte, ok bool) {
	const stageAndAssumeValid, extended, extensionHeader = 0xb0, 0x40, 8
	text, flagsOffset := string(x.Data), hashOffset+x.hashSize() // one copy, of which every entry's fields are parts
	entries = make([]stagedEntry, 0, len(text)/flagsOffset)
	rest := x.parse(func(entry Entry) bool {
		raw := text[entry.offset:]
		flags := [2]byte{raw[flagsOffset] & stageAndAssumeValid}
		if raw[flagsOffset]&extended != 0 {
			flags[1] = raw[flagsOffset+2] // skip-worktree and intent-to-add
		}
		entries = append(entries, stagedEntry{entry.Name, raw[modeOffset:ownerOffset], raw[hashOffset:flagsOffset], flags})
		return true
	})
	for len(rest) >= extensionHeader+x.hashSize() {
		end := extensionHeader + int64(binary.BigEndian.Uint32(rest[4:]))
		if end > int64(len(rest)) {
			return nil, nil, false
		}
		if string(rest[:4]) == "link" {
			link = rest[extensionHeader:end]
		}
		rest = rest[end:]
	}
	return entries, link, len(rest) == x.hashSize()
}

// mergeShared applies a split index to its shared file. The link extension holds that file's hash, a bitmap of
// the shared entries that are deleted, and a bitmap of those that the first entries of the split index replace.
func (x Index) mergeShared(own []stagedEntry, link []byte, sibling func(string) []byte) (all []stagedEntry, ok bool) {
	if len(link) < x.hashSize() {
		return nil, false
	}
	name, bitmaps := SharedIndexPrefix+hex.EncodeToString(link[:x.hashSize()]), link[x.hashSize():]
	shared, _, ok := Index{Data: sibling(name), SHA256: x.SHA256}.staged()
	deleted, bitmaps := readBitmap(bitmaps, len(shared))
	replaced, _ := readBitmap(bitmaps, len(shared))
	for i, entry := range shared {
		if replaced[i] && len(own) > 0 {
			own[0].name = entry.name // a replacement is stored without one
			entry, own = own[0], own[1:]
		}
		if !deleted[i] {
			all = append(all, entry)
		}
	}
	return append(all, own...), ok
}

// readBitmap returns the first count bits of an EWAH bitmap, and the bytes after the bitmap.
func readBitmap(data []byte, count int) (bits []bool, rest []byte) {
	const header, wordBytes, wordBits, trailer = 8, 8, 64, 4
	bits = make([]bool, count)
	if len(data) < header {
		return bits, nil
	}
	end := header + wordBytes*int64(binary.BigEndian.Uint32(data[4:]))
	if end+trailer > int64(len(data)) {
		return bits, nil
	}
	next, literals := 0, uint64(0)
	for chunk := range slices.Chunk(data[header:end], wordBytes) {
		word := binary.BigEndian.Uint64(chunk)
		length, step := uint64(wordBits), uint64(1)
		if literals > 0 {
			literals--
		} else { // a marker: its lowest bit is repeated for some words, and some literal words follow
			length, step, literals = wordBits*uint64(uint32(word>>1)), 0, word>>33
		}
		for i := uint64(0); i < length && next < count; i++ {
			bits[next] = word>>(i*step)&1 != 0
			next++
		}
	}
	return bits, data[end+trailer:]
}
