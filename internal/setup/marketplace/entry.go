package marketplace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/text/suggest"
)

var gitHubName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w-]*/\w[\w.-]*$`) })

// Entry is one plugin of a marketplace.
type Entry struct {
	Name, Description, Category string
	Tags, Keywords              []string

	written json.RawMessage
}

// entries returns the plugins that have a proper name.
func (m *Marketplace) entries() (entries []Entry) {
	for _, written := range m.Plugins {
		entry := Entry{written: written}
		_ = json.Unmarshal(written, &entry) // these keys only describe it
		if extension.CheckName(entry.Name) == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Search returns the entries that are described with each of the words, in any letter case.
func (m *Marketplace) Search(words []string) []Entry {
	return slices.DeleteFunc(m.entries(), func(e Entry) bool {
		text := strings.ToLower(strings.Join(slices.Concat([]string{e.Name, e.Description, e.Category}, e.Tags, e.Keywords), " "))
		return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, strings.ToLower(word)) })
	})
}

// Locate says where to fetch the plugin of that name.
func (m *Marketplace) Locate(name string) (extension.Origin, error) {
	var names []string
	for _, entry := range m.entries() {
		if !strings.EqualFold(entry.Name, name) {
			names = append(names, entry.Name)
			continue
		}
		origin, err := m.locate(entry)
		if err != nil {
			return origin, fmt.Errorf("the entry %s of the marketplace %s cannot be used: %w", entry.Name, m.Name, err)
		}
		return origin, nil
	}
	hint := "`corral extension search` lists them"
	if nearest := suggest.Nearest(name, names); nearest != "" {
		hint = fmt.Sprintf("did you mean %q?", nearest)
	}
	return extension.Origin{}, fmt.Errorf("the marketplace %s has no plugin %q; %s", m.Name, name, hint)
}

func (m *Marketplace) locate(entry Entry) (origin extension.Origin, err error) {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(entry.written, &keys); err != nil {
		return origin, err
	}
	var folder string
	if json.Unmarshal(keys["source"], &folder) == nil {
		origin, err = m.within(folder)
	} else {
		origin, err = m.elsewhere(keys["source"])
	}
	if err != nil {
		return origin, err
	}
	manifestKeys := []string{"version", "description", "userConfig", "mcpServers", "skills", "commands", "agents", "hooks", "lspServers"}
	maps.DeleteFunc(keys, func(key string, _ json.RawMessage) bool { return !slices.Contains(manifestKeys, key) })
	keys["name"], _ = json.Marshal(entry.Name)
	origin.Listing.Marketplace = m.Name
	origin.Listing.Manifest, _ = json.Marshal(keys) // all of it came from JSON
	return origin, origin.Check()
}

// within locates a folder of the marketplace's own, at the commit that the list came from.
func (m *Marketplace) within(folder string) (extension.Origin, error) {
	origin, joined := m.Origin, folder
	if folder != "." && !strings.HasPrefix(folder, "./") {
		joined = path.Join(m.PluginRoot, folder)
	}
	if path.IsAbs(folder) || !filepath.IsLocal(joined) {
		return origin, fmt.Errorf("its source %.200q is not a folder inside the marketplace", folder)
	}
	origin.Source.Path = cleanPath(path.Join(origin.Source.Path, joined))
	return origin, nil
}

// elsewhere locates another repository.
func (m *Marketplace) elsewhere(written json.RawMessage) (origin extension.Origin, err error) {
	var source struct{ Source, Repo, URL, Path, Ref, SHA, Commit string }
	if json.Unmarshal(written, &source) != nil {
		return origin, errors.New("its source must be a folder, or an object that names a repository")
	}
	if !slices.Contains([]string{"github", "url", "git", "git-subdir"}, source.Source) {
		return origin, fmt.Errorf("its source is of the kind %.40q, and Corral fetches only folders and git repositories", source.Source)
	}
	address := ExpandGitHub(cmp.Or(source.URL, source.Repo))
	origin.Source = extension.Source{Git: address, Ref: source.Ref, Path: cleanPath(source.Path)}
	origin.Commit = strings.ToLower(cmp.Or(source.SHA, source.Commit))
	if err := origin.Check(); err != nil || m.vouchedFor(address) {
		return origin, err
	}
	origin.Listing.PublicOnly = true
	if scheme := extension.GitAddress(address).Scheme; scheme != "https" && scheme != "ssh" {
		return origin, fmt.Errorf("%.200q is not an https or ssh address; if it is yours, add the marketplace again with --allow-source", address)
	}
	return origin, nil
}

// vouchedFor reports whether the user chose where an address leads: to the marketplace's own server, or below an allowed source.
func (m *Marketplace) vouchedFor(address string) bool {
	own, other := extension.GitAddress(m.Origin.Source.Git), extension.GitAddress(address)
	if own.Host != "" && own.Scheme != "file" && own.Scheme == other.Scheme && strings.EqualFold(own.Host, other.Host) {
		return true
	}
	if strings.Contains(other.Path, "..") {
		return false
	}
	return slices.ContainsFunc(m.AllowedSources, func(allowed string) bool {
		return allowed != "" && strings.HasPrefix(address+"/", strings.TrimSuffix(allowed, "/")+"/")
	})
}

// ExpandGitHub turns owner/repository into its address, and leaves all else as it is.
func ExpandGitHub(text string) string {
	name, ref, hasRef := strings.Cut(text, "#")
	if !gitHubName().MatchString(name) {
		return text
	}
	address := "https://github.com/" + strings.TrimSuffix(name, ".git") + ".git"
	if hasRef {
		address += "#" + ref
	}
	return address
}

func cleanPath(name string) string {
	if name = path.Clean(name); name != "." {
		return name
	}
	return ""
}
