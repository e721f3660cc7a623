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

	"github.com/corral/corral/internal/store/runfiles"
	"github.com/corral/corral/internal/store/statefile"
)

const (
	keyFile = "chain-key.json"
	// KeySize is the length of a key that Corral makes, and the least of a host's.
	KeySize = 32
)

// key signs the runs of one home. It is kept apart from them.
type key []byte

// keyring is the keys that verify. The first one signs.
type keyring []key

// withID returns the key with this id, or nil.
func (keys keyring) withID(id string) key {
	for _, k := range keys {
		if k.id() == id {
			return k
		}
	}
	return nil
}

// lacks reports whether a line names a key that is not in the keyring.
func (keys keyring) lacks(id string) bool { return keys != nil && id != "" && keys.withID(id) == nil }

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

func (s Store) loadKeys() (keyring, error) { return s.withVerificationKeys(s.loadKey()) }

func (s Store) loadOrCreateKeys() (keyring, error) {
	return s.withVerificationKeys(s.loadOrCreateKey())
}

func (s Store) withVerificationKeys(signing key, err error) (keyring, error) {
	if err != nil {
		return nil, err
	}
	keys := keyring{signing}
	for _, k := range s.VerificationKeys {
		keys = append(keys, k)
	}
	return keys, nil
}

func (s Store) loadKey() (key, error) {
	if s.Key != nil || s.Backend != nil {
		if len(s.Key) < KeySize {
			return nil, fmt.Errorf("the signing key needs at least %d bytes", KeySize)
		}
		return s.Key, nil
	}
	path := filepath.Join(s.Home, keyFile)
	var stored storedKey
	data, err := runfiles.ReadSmall(path)
	if err == nil {
		err = decodeSmall(path, data, &stored)
	}
	if err != nil {
		return nil, fmt.Errorf("the key that signs runs: %w", err)
	}
	if len(stored.Key) != KeySize {
		return nil, &Damage{File: path, Problem: "is damaged: restore it, or move it away and give up resuming past runs"}
	}
	return stored.Key, nil
}

func (s Store) loadOrCreateKey() (k key, err error) {
	if k, err = s.loadKey(); !errors.Is(err, fs.ErrNotExist) {
		return k, err
	}
	path := filepath.Join(s.Home, keyFile)
	err = statefile.Locked(path, func() (err error) {
		if k, err = s.loadKey(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		k = make(key, KeySize)
		rand.Read(k)
		return statefile.Write(path, &storedKey{version, k})
	})
	return k, err
}

// ErrUnknownKey says that something was signed with a key that is not here. That is no sign of damage.
var ErrUnknownKey = errors.New("it was signed with an unknown key")

// wrongKey is an ErrUnknownKey that says what to do.
type wrongKey string

func (w wrongKey) Error() string { return string(w) }
func (w wrongKey) Unwrap() error { return ErrUnknownKey }

const errOtherKey wrongKey = "it was signed with another key: use the Corral home that recorded the run, or add its signing key to Options.VerificationKeys"

// keysFor returns the keys, or fails with a wrongKey if the run began with none of them.
func (s Store) keysFor(p preview) (keyring, error) {
	keys, err := s.loadKeys()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wrongKey(filepath.Join(s.Home, keyFile) + " is missing: restore it, or use the Corral home that recorded the run")
	}
	if keys.lacks(p.first.Key) {
		return nil, errOtherKey
	}
	return keys, err
}
