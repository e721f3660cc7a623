package runlog

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/corral/corral/internal/store/statefile"
)

const (
	keyFile = "chain-key.json"
	keySize = 32
)

// key signs the runs of one home. It is kept apart from them.
type key []byte

type storedKey struct {
	Version int    `json:"version"`
	Key     []byte `json:"key"`
}

// sign returns, in hex, the keyed hash of data that follows the hash or name in previous.
func (k key) sign(previous string, data []byte) string {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(previous + "\n"))
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}

// id tells one key from another without giving it away.
func (k key) id() string { return k.sign("id", nil)[:8] }

func loadKey(home string) (key, error) {
	path := filepath.Join(home, keyFile)
	var stored storedKey
	if err := readSmall(path, &stored); err != nil {
		return nil, fmt.Errorf("the key that signs runs: %w", err)
	}
	if len(stored.Key) != keySize {
		return nil, &Damage{File: path, Problem: "is damaged: restore it, or move it away and give up resuming past runs"}
	}
	return stored.Key, nil
}

func loadOrCreateKey(home string) (k key, err error) {
	if k, err = loadKey(home); !errors.Is(err, fs.ErrNotExist) {
		return k, err
	}
	path := filepath.Join(home, keyFile)
	err = statefile.Locked(path, func() (err error) {
		if k, err = loadKey(home); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		k = make(key, keySize)
		rand.Read(k)
		return statefile.Write(path, &storedKey{version, k})
	})
	return k, err
}
