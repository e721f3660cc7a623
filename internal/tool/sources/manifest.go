package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	manifestVersion  = 1
	maxManifestBytes = 32 << 20
	fromUser         = "person"
)

type manifest struct {
	Version int               `json:"version"`
	Files   map[string]record `json:"files"`
	// Downloads only grows, so that a download is known under whatever name it is given later.
	Downloads []download `json:"downloads,omitempty"`
}

type record struct {
	SHA256   string    `json:"sha256"`
	Size     int64     `json:"size"`
	Changed  time.Time `json:"changed"`
	Origin   string    `json:"origin"` // fromUser, or the address that it was downloaded from
	Replaces string    `json:"replaces,omitempty"`
	Retired  string    `json:"retired,omitempty"` // the reason
}

type download struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	URL    string `json:"url"`
}

// load reads the manifest. A folder without one has an empty one.
func (f folder) load() (*manifest, error) {
	loaded, err := f.decode()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return &manifest{Version: manifestVersion, Files: map[string]record{}}, nil
	case loaded.Version > manifestVersion:
		return nil, fmt.Errorf("the manifest %s has version %d, which needs a newer Corral", f.display(manifestName), loaded.Version)
	case err != nil:
		return nil, fmt.Errorf("the manifest %s is damaged or cannot be read (%w); until it is repaired or restored, "+
			"nothing can be added or retired, and every source counts as downloaded", f.display(manifestName), err)
	}
	return &loaded, nil
}

func (f folder) decode() (loaded manifest, err error) {
	path, err := f.path(manifestName, scope.KeepSources)
	if err != nil {
		return loaded, err
	}
	file, err := f.disk.Peek(path)
	if err != nil {
		return loaded, err
	}
	defer file.Close()
	text, err := textfile.Decode(file, maxManifestBytes)
	if err != nil {
		return loaded, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	// The decoder's own errors quote the file, whose words the model must not get unannounced.
	if decoder.Decode(&loaded) != nil || strings.TrimSpace(text[decoder.InputOffset():]) != "" || loaded.Version < 1 || loaded.Files == nil {
		return loaded, errors.New("it is not JSON with a version, files and downloads")
	}
	return loaded, nil
}

func (f folder) save(m *manifest) error {
	path, err := f.path(manifestName, scope.KeepSources)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	if len(text) >= maxManifestBytes {
		return fmt.Errorf("the manifest would be larger than the limit of %d MiB", maxManifestBytes>>20)
	}
	return f.disk.WriteFile(path, append(text, '\n'))
}

// change runs edit with the folder locked against every process, on a manifest that is up to date.
func (f folder) change(ctx context.Context, edit func(*manifest, []source) error) error {
	path, err := f.path(manifestName, scope.KeepSources)
	if err != nil {
		return err
	}
	unlock, err := f.disk.Lock(ctx, path)
	if err != nil {
		return err
	}
	defer unlock()
	m, err := f.load()
	if err != nil {
		return err
	}
	files, err := f.files(ctx)
	if err != nil {
		return err
	}
	if err := f.refresh(ctx, m, files); err != nil {
		return err
	}
	return edit(m, files)
}

// refresh takes in what the user added, edited, renamed and deleted.
func (f folder) refresh(ctx context.Context, m *manifest, files []source) error {
	gone, urls := maps.Clone(m.Files), map[string]string{}
	for _, d := range m.Downloads {
		urls[d.SHA256] = d.URL
	}
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		delete(gone, file.key)
		r, known := m.Files[file.key]
		if r.SHA256 != "" && r.Size == file.info.Size() && r.Changed.Equal(file.info.ModTime()) {
			continue
		}
		r.Size, r.Changed = file.info.Size(), file.info.ModTime().UTC()
		r.SHA256, _ = f.hash(file.path) // an unreadable file is recorded without one
		if !known || r.Origin == fromUser {
			r.Origin = cmp.Or(urls[r.SHA256], fromUser)
		}
		m.Files[file.key] = r
	}
	for key, r := range gone {
		// A download that is merely denied to this agent is still a download to the next.
		path, err := f.path(key, scope.KeepSources)
		if r.Origin == fromUser && r.Retired == "" || err == nil && f.isFree(path) {
			delete(m.Files, key)
		}
	}
	return nil
}

func (f folder) hash(p scope.Path) (string, error) {
	file, err := f.disk.Peek(p)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
