package gitfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"slices"
	"strconv"
	"strings"
)

// SharedIndexPrefix starts the name of the file in which a split index keeps most of its entries.
const SharedIndexPrefix = "sharedindex."

// Fingerprint returns a hash of what an index stages: each entry's path, mode, object, stage and flags.
// Two indexes that differ only in cached stat data have the same fingerprint. For a split index, sibling
// is called to read the shared file with the given name. The result is "" if the index cannot be parsed.
func Fingerprint(data []byte, sibling func(name string) []byte) string {
	entries, ok := wholeIndex(data, sibling)
	if !ok {
		return ""
	}
	slices.SortFunc(entries, func(a, b stagedEntry) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.value, b.value))
	})
	sum := sha256.New()
	for _, entry := range entries {
		_, _ = io.WriteString(sum, entry.name+"\x00"+entry.value)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Staged is a file in an index. Its mode and its object are written as git prints them.
type Staged struct{ Name, Mode, Object string }

// StagedFiles returns the files that an index would give a commit, and whether it could be parsed. Its arguments are those of [Fingerprint].
func StagedFiles(data []byte, sibling func(name string) []byte) (files []Staged, ok bool) {
	const modeSize, flagsSize, intentToAdd = 4, 2, 0x20
	entries, ok := wholeIndex(data, sibling)
	for _, entry := range entries {
		if value := []byte(entry.value); value[len(value)-1]&intentToAdd == 0 {
			mode := strconv.FormatUint(uint64(binary.BigEndian.Uint32(value)), 8)
			files = append(files, Staged{entry.name, mode, hex.EncodeToString(value[modeSize : len(value)-flagsSize])})
		}
	}
	return files, ok
}

func wholeIndex(data []byte, sibling func(name string) []byte) ([]stagedEntry, bool) {
	// The object format is not written in an index, but an index parses to its end in only one of them.
	for _, isSHA256 := range []bool{false, true} {
		index := Index{Data: data, SHA256: isSHA256}
		entries, link, ok := index.staged()
		if ok && link != nil {
			entries, ok = index.mergeShared(entries, link, sibling)
		}
		if ok {
			return entries, true
		}
	}
	return nil, false
}

// stagedEntry is an index entry without its stat data.
type stagedEntry struct{ name, value string }

// staged returns the entries of this file alone, and the content of its "link" extension if it is a split index.
func (x Index) staged() (entries []stagedEntry, link []byte, ok bool) {
	const stageAndAssumeValid, extended, extensionHeader = 0xb0, 0x40, 8
	rest := x.parse(func(entry Entry) bool {
		raw, flagsOffset := x.Data[entry.offset:], hashOffset+x.hashSize()
		flags := []byte{raw[flagsOffset] & stageAndAssumeValid, 0}
		if raw[flagsOffset]&extended != 0 {
			flags[1] = raw[flagsOffset+2] // skip-worktree and intent-to-add
		}
		value := string(raw[modeOffset:ownerOffset]) + string(raw[hashOffset:flagsOffset]) + string(flags)
		entries = append(entries, stagedEntry{entry.Name, value})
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
			entry.value, own = own[0].value, own[1:]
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
