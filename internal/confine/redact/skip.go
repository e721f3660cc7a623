package redact

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

// Nearly all of a text holds no secret. The filters here pass over it without a branch for each byte.

const gramSize = 4

func hashGram(text []byte) uint32 { return binary.LittleEndian.Uint32(text) * 0x9e3779b1 }

// grams is a hashed set of strings of gramSize bytes.
type grams struct {
	bits  []uint64
	shift uint
}

func newGrams(count int) grams {
	const bitsPerGram = 128
	width := min(24, bits.Len(uint(max(count, 1)*bitsPerGram)))
	return grams{bits: make([]uint64, 1<<width/64), shift: uint(32 - width)}
}

func (g grams) add(text []byte) {
	hash := hashGram(text) >> g.shift
	g.bits[hash/64] |= 1 << (hash % 64)
}

// bit has its lowest bit set if text may start with a member.
func (g grams) bit(text []byte) uint64 {
	hash := hashGram(text) >> (g.shift & 31)
	return g.bits[hash/64] >> (hash % 64)
}

// next steps by gramSize to the first place that may hold a member, or is too near the end to tell.
func (g grams) next(text []byte, at int) int {
	for ; at+16 <= len(text); at += 16 {
		block := (*[16]byte)(text[at:])
		if (g.bit(block[:])|g.bit(block[4:])|g.bit(block[8:])|g.bit(block[12:]))&1 != 0 {
			break
		}
	}
	for at+gramSize <= len(text) && g.bit(text[at:])&1 == 0 {
		at += gramSize
	}
	return at
}

// prefixSet is a hashed set of the first grams of the shapes' prefixes.
type prefixSet [1 << 14]uint8

func (p *prefixSet) slot(text []byte) *uint8 { return &p[hashGram(text)>>(32-14)] }

var prefixes = sync.OnceValue(func() *prefixSet {
	set := new(prefixSet)
	for _, shape := range shapes {
		for _, prefix := range shape.prefixes {
			*set.slot([]byte(prefix)) = 1
		}
	}
	return set
})

// nextPrefix returns the first place from at on where a token may start, or that is too near the end to tell.
func nextPrefix(text []byte, at int) int {
	set := prefixes()
	for ; at+12 <= len(text); at += 8 {
		b := (*[12]byte)(text[at:])
		if *set.slot(b[:])|*set.slot(b[1:])|*set.slot(b[2:])|*set.slot(b[3:])|
			*set.slot(b[4:])|*set.slot(b[5:])|*set.slot(b[6:])|*set.slot(b[7:]) != 0 {
			break
		}
	}
	for at+gramSize <= len(text) && *set.slot(text[at:]) == 0 {
		at++
	}
	return at
}
