package document

import (
	"context"
	"hash/maphash"
	"io"
	"sync"
	"weak"

	"github.com/corral/corral/internal/confine/redact"
)

const (
	maxCacheBytes = 64 << 20
	entryBytes    = 512 // what an entry takes beside its text
)

// cacheKey goes by content, so a changed file is never mistaken for the one that was read.
// It names the secrets too, since the text is masked.
type cacheKey struct {
	content uint64
	size    int64
	secrets weak.Pointer[redact.Redactor]
}

// cache holds whole documents for the process, in memory only.
var cache struct {
	sync.Mutex
	documents map[cacheKey]*Document
	bytes     int
}

// A random seed keeps anyone from making two files with one hash.
var seed = sync.OnceValue(maphash.MakeSeed)

// ReadAll is Read for all the text of a document, remembered for the next search. The caller must not change it.
func ReadAll(ctx context.Context, source Source, options Options) (*Document, error) {
	var hash maphash.Hash
	hash.SetSeed(seed())
	if source.Size <= maxFileBytes {
		if _, err := io.Copy(&hash, io.NewSectionReader(source.Data, 0, source.Size)); err != nil {
			return nil, err
		}
	}
	key := cacheKey{hash.Sum64(), source.Size, weak.Make(options.Mask)}
	cache.Lock()
	known := cache.documents[key]
	cache.Unlock()
	if known != nil {
		return known, nil
	}
	read, err := Read(ctx, source, Options{Mask: options.Mask, PDF: options.PDF})
	if err == nil {
		remember(key, read)
	}
	return read, err
}

// remember makes room at random. Searches go through files in a fixed order, so dropping the oldest would drop the next one needed.
func remember(key cacheKey, read *Document) {
	cache.Lock()
	defer cache.Unlock()
	if cache.documents == nil {
		cache.documents = map[cacheKey]*Document{}
	}
	if cache.documents[key] != nil {
		return
	}
	cache.bytes += read.bytes()
	for other, document := range cache.documents {
		if cache.bytes <= maxCacheBytes {
			break
		}
		cache.bytes -= document.bytes()
		delete(cache.documents, other)
	}
	cache.documents[key] = read
}

func (d *Document) bytes() int { return entryBytes + len(d.Text) + 16*len(d.starts) }
