package changes

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"os"
	"strings"
	"sync"
)

const (
	blockBytes = 64 << 10
	// sparseSuffix ends the hash of content that has a block of zeros.
	sparseSuffix = "-sparse"
)

// ErrContent is the cause when content does not have the hash that was recorded for it.
var ErrContent = errors.New("its content is not the one that was recorded")

var (
	blocks    = sync.Pool{New: func() any { return new([blockBytes]byte) }}
	zeroBlock [blockBytes]byte
)

// Hash returns the SHA-256 of content. If the content has aligned 64 KiB blocks of zeros, only their
// positions are hashed, so that the holes of a sparse file need not be read. Such a hash ends in "-sparse".
func Hash(ctx context.Context, from io.Reader) (string, error) {
	return (&copier{skipsZeros: true, limit: math.MaxInt64}).copy(ctx, from)
}

// Copy writes content at the end of a file, with holes for blocks of zeros. If the file is nil, Copy only
// checks the content. It fails with ErrContent unless the content has the given size and hash.
func Copy(ctx context.Context, to *os.File, open Content, size int64, hash string) error {
	from, err := open()
	if err != nil {
		return err
	}
	defer from.Close()
	// A record of version 1 has a plain SHA-256 for content with zeros too.
	found, err := (&copier{to: to, skipsZeros: strings.HasSuffix(hash, sparseSuffix), limit: size}).copy(ctx, from)
	if err == nil && found != hash {
		return ErrContent
	}
	return err
}

// copier hashes content a block at a time, and may write it to a file.
type copier struct {
	to         *os.File
	skipsZeros bool // in the hash
	limit      int64

	data, holes hash.Hash // holes is nil until there is one
	offset      int64
	zeros       int64 // the length of the run of zeros that ends at offset
}

func (c *copier) copy(ctx context.Context, from io.Reader) (string, error) {
	buffer := blocks.Get().(*[blockBytes]byte)
	defer blocks.Put(buffer)
	c.data = sha256.New()
	for c.offset <= c.limit {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		n, err := io.ReadFull(from, buffer[:])
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return c.finish(buffer[:n])
		case err != nil:
		case bytes.Equal(buffer[:], zeroBlock[:]):
			err = c.addZeros(from)
		default:
			err = c.addData(buffer[:])
		}
		if err != nil {
			return "", err
		}
	}
	return "", ErrContent
}

// addZeros accounts for a block of zeros that was just read, and for the rest of the hole that it is in.
func (c *copier) addZeros(from io.Reader) (err error) {
	end := c.offset + blockBytes
	if !c.skipsZeros {
		c.data.Write(zeroBlock[:])
	} else if file, isFile := from.(*os.File); isFile {
		end, err = skipHole(file, end)
	}
	c.zeros, c.offset = c.zeros+end-c.offset, end
	return err
}

func (c *copier) addData(data []byte) error {
	if err := c.endHole(); err != nil {
		return err
	}
	c.data.Write(data)
	c.offset += int64(len(data))
	if c.to == nil {
		return nil
	}
	_, err := c.to.Write(data)
	return err
}

func (c *copier) endHole() error {
	zeros := c.zeros
	if c.zeros = 0; zeros == 0 {
		return nil
	}
	if c.holes == nil {
		c.holes = sha256.New()
	}
	fmt.Fprintln(c.holes, c.offset, zeros)
	if c.to == nil {
		return nil
	}
	end, err := c.to.Seek(zeros, io.SeekCurrent)
	if err != nil {
		return err
	}
	return c.to.Truncate(end) // the content may end in this hole
}

func (c *copier) finish(last []byte) (string, error) {
	if err := c.addData(last); err != nil {
		return "", err
	}
	if c.holes == nil || !c.skipsZeros {
		return hex.EncodeToString(c.data.Sum(nil)), nil
	}
	return hashOf(c.holes.Sum(c.data.Sum(nil))) + sparseSuffix, nil
}
