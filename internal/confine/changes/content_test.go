package changes

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func contentOf(data []byte) Content {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// The hash must follow the bytes, and not where the file system has holes.
func TestSparseContentIsHashedAndCopiedByItsBytes(t *testing.T) {
	random, known := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	for range 200 {
		data := make([]byte, random.IntN(6)*blockBytes+random.IntN(2))
		for range random.IntN(3) {
			if at := random.IntN(6) * blockBytes; at < len(data) {
				data[at] = 1
			}
		}
		hash, _ := Hash(t.Context(), bytes.NewReader(data))
		if other, seen := known[hash]; seen && other != hashOf(data) {
			t.Fatalf("two contents have the hash %s", hash)
		}
		known[hash] = hashOf(data)
		for _, recorded := range []string{hash, hashOf(data)} { // the second is as version 1 recorded it
			file, err := os.Create(filepath.Join(t.TempDir(), "copy"))
			if err == nil {
				err = Copy(t.Context(), file, contentOf(data), int64(len(data)), recorded)
			}
			copied, _ := os.ReadFile(file.Name())
			_, _ = file.Seek(0, io.SeekStart)
			if again, _ := Hash(t.Context(), file); errors.Join(err, file.Close()) != nil || again != hash || !bytes.Equal(copied, data) {
				t.Fatalf("the copy of %d bytes has %d, and the hash %s for %s: %v", len(data), len(copied), again, hash, err)
			}
		}
		if err := Copy(t.Context(), nil, contentOf(append(data, 0)), int64(len(data)), hash); !errors.Is(err, ErrContent) {
			t.Fatalf("longer content gave %v", err)
		}
	}
}
