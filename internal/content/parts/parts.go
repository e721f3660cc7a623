// Package parts collects a document's text page by page, slide by slide or the like, within a limit.
package parts

import (
	"errors"
	"fmt"
	"strings"

	"github.com/corral/corral/internal/content/markdown"
)

const (
	// MaxBytes is the most text that one reading of a document gives.
	MaxBytes = 16 << 20

	// marginBytes is as long as the longest secret that can be masked.
	marginBytes = 64 << 10
)

// Why a document of any format may be refused.
var (
	ErrTooMuch   = fmt.Errorf("it holds more than the limit of %d MiB of text; ask for a smaller range of it", MaxBytes>>20)
	ErrEncrypted = errors.New("it is encrypted; ask for a copy saved with no password")
)

// Range says which parts are wanted, counted from 1. Zero stands for the first and for the last.
type Range struct{ From, To int }

// Part is the text of one part, not yet masked.
type Part struct {
	Number int // 0 for what belongs to no one part, such as a footnote
	Text   string
}

// Collector takes the text that a reader finds.
type Collector struct {
	Range
	Mask markdown.Mask // for text that a reader must escape, which would hide a secret from a later mask

	Unit  string // what one part is called
	Total int    // of the parts counted so far
	Parts []Part
	// Before and After are the text just outside the range. A secret may start or end there.
	Before, After []byte

	size, charged int
}

// Next counts one more part, and reports whether it is wanted.
func (c *Collector) Next() bool {
	c.Total++
	return c.wants(c.Total)
}

func (c *Collector) wants(number int) bool {
	return number >= c.From && (c.To == 0 || number <= c.To)
}

// Write gives the text of the part that was counted last.
func (c *Collector) Write(blocks ...string) error { return c.Add(c.Total, blocks...) }

// Add gives the text of a part. Of one that is not wanted, only enough to mask its neighbours is kept.
func (c *Collector) Add(number int, blocks ...string) error {
	var kept []string
	for _, block := range blocks {
		if strings.TrimSpace(block) != "" {
			kept = append(kept, markdown.Visible(block))
		}
	}
	text := strings.Join(kept, "\n\n")
	switch {
	case c.charged > MaxBytes:
		return ErrTooMuch
	case number == 0 || c.wants(number):
		if c.size += len(text); c.size > MaxBytes {
			return ErrTooMuch
		}
		c.Parts = append(c.Parts, Part{number, text})
	case number < c.From:
		c.Before = append(c.Before[max(len(c.Before)-marginBytes, 0):], "\n"+text...)
	case len(c.After) < marginBytes:
		c.After = append(c.After, "\n"+text...)
	}
	return nil
}

// Size returns how many bytes of text the wanted parts hold so far.
func (c *Collector) Size() int { return c.size }

// Afford counts text that is stored once and may be shown any number of times, before
// it is made. Once it says no, the next write fails.
func (c *Collector) Afford(bytes int) bool {
	c.charged += min(bytes, MaxBytes+1)
	return c.charged <= MaxBytes
}
