package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/setup/trust"
)

// Candidate is a plugin that was fetched for the user to look at. It has no effect until it is installed.
type Candidate struct {
	Extension
	Plugin   *Plugin
	Replaces *Extension // nil for a new one
	// ForFoundFile says that the user installs it for the agent file found in the project, which may then use it.
	ForFoundFile bool

	*staging
	permissions []trust.Permission // what the user accepts by installing, as of when it was shown
}

// Add fetches a plugin to install, with more reach than it asks for if extra has any. The caller closes the candidate.
func (s Store) Add(ctx context.Context, to Scope, from Origin, extra Reach, progress Progress) (*Candidate, error) {
	from.Source.Folder, extra = s.portable(to, from.Source.Folder), s.portableReach(to, extra)
	return s.propose(ctx, Extension{Name: from.Source.name(), Scope: to, Entry: Entry{Origin: from, Extra: extra}, store: s}, progress)
}

// Latest returns the origin of what the source holds now, at another ref if one is given.
func (o Origin) Latest(ref string) Origin {
	o.Commit, o.Source.Ref = "", cmp.Or(ref, o.Source.Ref)
	return o
}

// Update fetches the extension anew, and keeps what the user chose for it.
func (e Extension) Update(ctx context.Context, from Origin, extra Reach, progress Progress) (*Candidate, error) {
	if err := e.CheckTrust(); err != nil {
		return nil, err
	}
	from.Source.Folder = e.store.portable(e.Scope, from.Source.Folder)
	next := e
	next.Entry = Entry{Origin: from, Extra: e.Extra.with(e.store.portableReach(e.Scope, extra)), Renamed: e.Renamed, Disabled: e.Disabled}
	candidate, err := e.store.propose(ctx, next, progress)
	if err == nil && candidate.Name != e.Name {
		candidate.Close()
		return nil, fmt.Errorf("the source of %s now holds a plugin named %s: remove the one and add the other", e.Name, candidate.Name)
	}
	return candidate, err
}

func (s Store) propose(ctx context.Context, next Extension, progress Progress) (*Candidate, error) {
	installed, err := s.List(next.Scope)
	_, trustErr := s.Trust().Read()
	if err := errors.Join(err, trustErr, next.Check(), next.Extra.check()); err != nil {
		return nil, err
	}
	staged, err := s.stage(ctx, &next.Origin, progress)
	if err != nil {
		return nil, err
	}
	candidate := &Candidate{Extension: next, staging: staged}
	if err := candidate.inspect(installed); err != nil {
		staged.Close()
		return nil, err
	}
	return candidate, nil
}

func (c *Candidate) inspect(installed []Extension) (err error) {
	if c.Plugin, err = readPlugin(c.code(), c.Name, c.Listing.Manifest); err != nil {
		return err
	}
	c.Name, c.Version, c.Grants = c.Plugin.Name, c.Plugin.Version, c.Plugin.asks
	for _, other := range installed {
		if other.dir() == c.dir() {
			c.Replaces = &other
		}
	}
	if c.permissions, err = c.links(c.reach()); err != nil {
		return err
	}
	return c.checkUseful()
}

// checkUseful refuses a plugin all of whose parts Corral leaves out.
func (c *Candidate) checkUseful() error {
	texts, warnings := project.Load(project.Config{Plugins: []project.Plugin{c.Texts(c.Plugin)}})
	if len(c.Plugin.Servers)+len(texts.Skills)+len(texts.Commands)+len(texts.Subagents) > 0 {
		return nil
	}
	reasons := slices.Concat([]string{"it has no server, skill, command or subagent that Corral can use"}, c.Plugin.Notes, warnings)
	return fmt.Errorf("%s would bring nothing, and was not installed: %.2000s", c.Name, strings.Join(reasons, "; "))
}

func (c *Candidate) checkClashes() error {
	taken, err := c.OtherClaims()
	if err == nil {
		_, err = c.CheckServers(c.Plugin, taken)
	}
	return err
}

// Install fetches the candidate's npm packages and puts it in place, whole or not at all.
// Its tools are pinned afresh at their next use.
func (c *Candidate) Install(ctx context.Context) error {
	if err := c.fetchPackages(ctx); err != nil {
		return err
	}
	var err error
	if c.SHA256, err = c.finish(); err != nil {
		return err
	}
	if c.Scope == ForProject || c.ForFoundFile {
		c.permissions = append(c.permissions, c.Permission())
	}
	return c.store.locked(func() error {
		if err := errors.Join(ctx.Err(), c.checkClashes()); err != nil {
			return err
		}
		if err := c.commit(); err != nil {
			return err
		}
		if err := c.store.Trust().Add(c.permissions); err != nil {
			return fmt.Errorf("%s is installed, but needs `corral trust`: %w", c.Name, err)
		}
		return c.dropOldCode()
	})
}

func (c *Candidate) fetchPackages(ctx context.Context) error {
	c.Packages = map[string]string{}
	for _, server := range slices.Sorted(maps.Keys(c.Plugin.packages)) {
		call := c.Plugin.packages[server]
		if c.Packages[call.spec] == "" {
			c.Fetched = time.Now().UTC().Truncate(time.Second)
			if err := c.addPackage(ctx, call.spec, "", time.Time{}); err != nil {
				return err
			}
		}
		file, err := readPackage(c.code(), call.spec)
		if err != nil {
			return err
		}
		if !exactVersion().MatchString(file.Version) {
			return fmt.Errorf("%s has no proper version", call.spec)
		}
		c.Packages[call.spec] = file.Version
		if _, err := call.script(c.code()); err != nil {
			return err
		}
	}
	return nil
}

// commit takes effect with the writing of the lock.
func (c *Candidate) commit() error {
	_, absent := os.Lstat(c.CodeDir())
	err := c.store.editLock(c.Scope, func(entries map[string]Entry) error {
		entries[c.Name] = c.Entry
		return c.moveIn(c.code())
	})
	if err != nil && absent != nil {
		os.RemoveAll(c.CodeDir())
		os.Remove(c.dir()) // if that left it empty
	}
	return err
}

// moveIn moves verified files to where the extension's code belongs. A sound copy stays, since it may be running.
func (e Extension) moveIn(staged string) error {
	if e.verify() == nil {
		return nil
	}
	if err := errors.Join(os.MkdirAll(e.dir(), 0o700), os.RemoveAll(e.CodeDir())); err != nil {
		return err
	}
	return os.Rename(staged, e.CodeDir())
}

// dropOldCode deletes earlier versions, and all pins.
func (e Extension) dropOldCode() error {
	entries, err := os.ReadDir(e.dir())
	for _, entry := range entries {
		if path := filepath.Join(e.dir(), entry.Name()); strings.HasPrefix(entry.Name(), codePrefix) && path != e.CodeDir() {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// Restore fetches exactly what the lock names, unless that is there already. It reports whether it fetched.
func (e Extension) Restore(ctx context.Context, progress Progress) (bool, error) {
	if err := e.CheckTrust(); err != nil || e.verify() == nil {
		return false, err
	}
	staged, err := e.store.stage(ctx, &e.Origin, progress)
	if err != nil {
		return false, err
	}
	defer staged.Close()
	for _, spec := range slices.Sorted(maps.Keys(e.Packages)) {
		if err := staged.addPackage(ctx, spec, e.Packages[spec], e.Fetched); err != nil {
			return false, err
		}
	}
	sum, err := staged.finish()
	if err != nil {
		return false, err
	}
	if sum != e.SHA256 {
		return false, fmt.Errorf("%s no longer gives the files that the lock names; review what it holds now with `corral extension update %s`", e.Source, e.Name)
	}
	return true, e.store.locked(func() error { return e.moveIn(staged.code()) })
}
