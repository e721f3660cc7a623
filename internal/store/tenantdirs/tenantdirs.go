// Package tenantdirs records which tenant each writable folder belongs to. So a second tenant is
// never given the folder by mistake, and erasing a tenant finds its files.
package tenantdirs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/pathname"
)

const version = 1

// Owner is one tenant of one agent, in Corral's home.
type Owner struct{ Home, Tenant, Agent string }

// claim is a stored format.
type claim struct {
	Version int    `json:"version"`
	Path    string `json:"path"`   // with no symlink in it
	Tenant  string `json:"tenant"` // as a hash
	Agent   string `json:"agent"`  // the first to use the folder
	// Below says that the folder is not claimed itself, but that it is shared, or that a folder somewhere
	// below it is claimed or shared. The Tenant is then "" if that is so for several tenants.
	Below bool `json:"below,omitempty"`
}

// ErrShared says that another tenant writes in a folder, above it or below it.
var ErrShared = errors.New("another tenant writes there")

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (o Owner) dir() string { return filepath.Join(home.Tenants(o.Home), "folders") }

func (o Owner) file(path string) string { return filepath.Join(o.dir(), hash(path)+".json") }

// read returns a zero claim if there is none.
func (o Owner) read(path string) (found claim, err error) {
	err = statefile.Read(o.file(path), version, &found)
	return found, err
}

func (o Owner) locked(change func() error) error {
	return statefile.Locked(filepath.Join(o.dir(), "all"), change)
}

// Claim makes a folder the tenant's, or fails with ErrShared. The path must hold no symlink.
func (o Owner) Claim(path string) error {
	// Only a tenant's first session takes the lock, which all tenants share.
	if found, err := o.read(path); err != nil || (found.Tenant == hash(o.Tenant) && !found.Below) {
		return err
	}
	return o.locked(func() error { return o.claim(path) })
}

func (o Owner) claim(path string) error {
	mine := claim{Version: version, Path: path, Tenant: hash(o.Tenant), Agent: o.Agent}
	var writes []claim
	for dir := range pathname.Upwards(path) {
		found, err := o.read(dir)
		switch {
		case err != nil:
			return err
		case found.Path != "" && found.Tenant != mine.Tenant && (dir == path || !found.Below):
			return ErrShared
		case dir == path:
		case found.Path == "", found.Tenant != mine.Tenant && found.Tenant != "":
			writes = append(writes, o.below(dir, found))
		}
	}
	return o.write(append(writes, mine)) // the claim itself comes last, so that a crash leaves it to be made again
}

// Share makes a folder and those above it nobody's own, so that erasing a tenant leaves the folder.
// It records that the tenant writes there, so that no other tenant can claim the folder later.
func (o Owner) Share(path string) error {
	// As in Claim, only a session that changes something takes the lock.
	if writes, err := o.sharing(path); err != nil || len(writes) == 0 {
		return err
	}
	return o.locked(func() error {
		writes, err := o.sharing(path)
		if err != nil {
			return err
		}
		return o.write(writes)
	})
}

// sharing returns the records that Share has to write.
func (o Owner) sharing(path string) (writes []claim, err error) {
	for dir := range pathname.Upwards(path) {
		found, err := o.read(dir)
		if err != nil {
			return nil, err
		}
		if wanted := o.below(dir, found); wanted != found {
			writes = append(writes, wanted)
		}
	}
	return writes, nil
}

// below returns what the record of a folder becomes once the tenant writes in it or below it, without owning it.
func (o Owner) below(dir string, found claim) claim {
	record := claim{Version: version, Path: dir, Below: true}
	if found.Path == "" || found.Tenant == hash(o.Tenant) {
		record.Tenant = hash(o.Tenant)
	}
	return record
}

func (o Owner) write(claims []claim) error {
	for _, c := range claims {
		if err := statefile.Write(o.file(c.Path), &c); err != nil {
			return err
		}
	}
	return nil
}

// Knows reports whether any tenant has claimed or shared the folder, or a folder in it.
func (o Owner) Knows(path string) (bool, error) {
	found, err := o.read(path)
	return found.Path != "", err
}

// Erase removes the folders that the agent claimed for the tenant, with all that is in them. It calls
// removed for each folder before it gives up the claim, so that a failure there can be tried again.
func (o Owner) Erase(removed func(folder string) error) error {
	if _, err := os.Stat(o.dir()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	claims, err := o.claims()
	for _, c := range claims {
		if err == nil && c.Agent == o.Agent {
			err = o.erase(c, removed)
		}
	}
	if err != nil {
		return err
	}
	return o.locked(func() error {
		claims, err := o.claims()
		if err != nil || slices.ContainsFunc(claims, func(c claim) bool { return !c.Below }) {
			return err // another agent still has folders of the tenant
		}
		for _, c := range claims {
			err = errors.Join(err, os.Remove(o.file(c.Path)))
		}
		return err
	})
}

// claims returns the tenant's, for every agent.
func (o Owner) claims() (claims []claim, err error) {
	entries, err := os.ReadDir(o.dir())
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var found claim
		if err := statefile.Read(filepath.Join(o.dir(), entry.Name()), version, &found); err != nil {
			return nil, err
		}
		if found.Tenant == hash(o.Tenant) {
			claims = append(claims, found)
		}
	}
	return claims, err
}

func (o Owner) erase(c claim, removed func(folder string) error) error {
	// A symlink that has since taken the place of a folder above could lead to anybody's files.
	parent := filepath.Dir(c.Path)
	if actual, err := realpath.Resolve(parent); err != nil || actual != parent {
		return errors.Join(fmt.Errorf("%s was left, since it has moved: remove it and %s yourself", c.Path, o.file(c.Path)), err)
	}
	if err := sandbox.RemoveAll(c.Path); err != nil {
		return err
	}
	if err := removed(c.Path); err != nil {
		return err
	}
	return os.Remove(o.file(c.Path))
}
