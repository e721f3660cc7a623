// Package marketplace stores the plugin marketplaces that the user has added, and says where to fetch each of their
// plugins. A marketplace and its entries are untrusted input.
package marketplace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/text/suggest"
)

const (
	formatVersion = 1
	maxFileSize   = 4 << 20
)

// ErrNotAdded says that the user has no marketplace of that name.
var ErrNotAdded = errors.New("there is no marketplace")

// Store is the marketplaces of one agent.
type Store struct{ Extensions extension.Store }

// Marketplace is a list of plugins as it was last fetched.
type Marketplace struct {
	Version int              `json:"version"`
	Name    string           `json:"name"`
	Origin  extension.Origin `json:"origin"`
	// AllowedSources are beginnings of addresses that its entries may have, although they are not public.
	AllowedSources []string `json:"allowedSources,omitempty"`
	PluginRoot     string   `json:"pluginRoot,omitempty"`
	// Plugins stay as they were written, so that a malformed one costs only itself.
	Plugins []json.RawMessage `json:"plugins"`
}

func (m *Marketplace) String() string {
	return fmt.Sprintf("%s, from %s, with %d plugins", m.Name, m.Origin.Source, len(m.entries()))
}

func (s Store) folder() string { return filepath.Join(s.Extensions.AgentDir(), "marketplaces") }

func (s Store) path(name string) string {
	return filepath.Join(s.folder(), strings.ToLower(name)+".json")
}

// Add fetches a marketplace and keeps it under the name that it gives itself.
func (s Store) Add(ctx context.Context, source extension.Source, allowed []string, progress extension.Progress) (*Marketplace, error) {
	market, err := s.fetch(ctx, source, allowed, progress)
	if err != nil {
		return nil, err
	}
	return market, s.save(market)
}

// Update fetches a marketplace again.
func (s Store) Update(ctx context.Context, old *Marketplace, progress extension.Progress) (*Marketplace, error) {
	market, err := s.fetch(ctx, old.Origin.Source, old.AllowedSources, progress)
	if err != nil {
		return nil, err
	}
	market.Name = old.Name // it cannot take over another's
	return market, s.save(market)
}

func (s Store) fetch(ctx context.Context, source extension.Source, allowed []string, progress extension.Progress) (*Marketplace, error) {
	origin := extension.Origin{Source: source}
	text, err := s.Extensions.ReadFile(ctx, &origin, extension.MarketplaceFile, maxFileSize, progress)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; if it is one plugin, install it with `corral extension add`", source, extension.MarketplaceFile)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s of %s: %w", extension.MarketplaceFile, source, err)
	}
	market, err := parse([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("%s of %s: %w", extension.MarketplaceFile, source, err)
	}
	market.Origin, market.AllowedSources = origin, allowed
	return market, nil
}

func parse(data []byte) (*Marketplace, error) {
	var file struct {
		Name     string
		Metadata struct{ PluginRoot string }
		Plugins  []json.RawMessage
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, mcpconfig.Explain(data, err)
	}
	market := &Marketplace{Version: formatVersion, Name: file.Name, PluginRoot: file.Metadata.PluginRoot, Plugins: file.Plugins}
	return market, extension.CheckName(file.Name)
}

func (s Store) save(market *Marketplace) error {
	return statefile.Locked(s.folder(), func() error {
		old, err := s.Find(market.Name)
		if err != nil && !errors.Is(err, ErrNotAdded) {
			return err
		}
		if old != nil && !old.Origin.Source.SameRepository(market.Origin.Source) {
			return fmt.Errorf("there is already a marketplace named %s, from %s: remove it first", old.Name, old.Origin.Source)
		}
		return statefile.Write(s.path(market.Name), market)
	})
}

// Names returns the names of the marketplaces, in order.
func (s Store) Names() (names []string) {
	entries, _ := os.ReadDir(s.folder()) // the first marketplace makes it
	for _, entry := range entries {
		if name, isOne := strings.CutSuffix(entry.Name(), ".json"); isOne {
			names = append(names, name)
		}
	}
	return names
}

// Find reads the marketplace of that name.
func (s Store) Find(name string) (*Marketplace, error) {
	if err := extension.CheckName(name); err != nil {
		return nil, err
	}
	var market Marketplace
	if err := statefile.Read(s.path(name), formatVersion, &market); err != nil {
		return nil, err
	}
	if market.Version == 0 {
		return nil, fmt.Errorf("%w %q; %s; `corral extension marketplace add` adds one", ErrNotAdded, name, suggest.Hint(name, s.Names()))
	}
	if err := errors.Join(extension.CheckName(market.Name), market.Origin.Check()); err != nil {
		return nil, statefile.Damaged(s.path(name), err)
	}
	return &market, nil
}

// Remove forgets a marketplace. What was installed from it stays.
func (s Store) Remove(market *Marketplace) error { return os.Remove(s.path(market.Name)) }
