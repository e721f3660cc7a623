package extension

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool/mcp"
)

// Claim is a server's name that is taken.
type Claim struct {
	Name, Owner string
	// Identity is equal for two declarations of the very same server. It is "" if there can be no other.
	Identity string
}

// Shares reports whether both claims are to one server, which then runs once.
func (c Claim) Shares(other Claim) bool {
	return c.Name == other.Name && c.Identity != "" && c.Identity == other.Identity
}

// ServerName returns the name that a server has here, given the plugin's name for it.
func (e Entry) ServerName(own string) string { return cmp.Or(e.Renamed[own], own) }

// Claims returns the names that the extension's servers take. Without its plugin, none can be shared.
func (e Extension) Claims(plugin *Plugin) []Claim {
	claims := make([]Claim, len(e.Grants.Servers))
	for i, own := range e.Grants.Servers {
		claims[i] = Claim{Name: e.ServerName(own), Owner: "the extension " + e.Name}
		if plugin != nil {
			claims[i].Identity = plugin.Identity(own)
		}
	}
	return claims
}

// Identity is for a Claim. A server that uses the plugin's own files or options is like no other.
func (p *Plugin) Identity(name string) string {
	server := p.Servers[name]
	isOwnFile := func(word string) bool { return word != "" && p.has(word) }
	words := append([]string{server.Command, server.Cwd}, server.Args...)
	if slices.ContainsFunc(mcpconfig.Variables(server), isPlaceholder) || slices.ContainsFunc(words, isOwnFile) {
		return ""
	}
	return mcpconfig.Identity(server)
}

// CheckServers compares the extension's servers with those of others. It returns the claims
// that it shares, or an error that says how to settle each clash.
func (e Extension) CheckServers(plugin *Plugin, taken []Claim) (shared []Claim, err error) {
	var clashes []error
	claims := e.Claims(plugin)
	for i, claim := range claims {
		for _, other := range slices.Concat(taken, claims[:i]) {
			if claim.Shares(other) {
				shared = append(shared, other)
			} else if mcp.Clash(claim.Name, other.Name) {
				clashes = append(clashes, fmt.Errorf("the server %s of %s clashes with the server %s of %s: give it another name with --rename-server %s=NAME",
					claim.Name, e.Name, other.Name, other.Owner, e.Grants.Servers[i]))
				break
			}
		}
	}
	if clashes != nil {
		return nil, errors.Join(clashes...)
	}
	return shared, nil
}

// OtherClaims returns the names that other extensions have taken, and refuses the extension's own name if one has it.
// One from a lock that is not trusted is no obstacle to the user's own.
func (e Extension) OtherClaims() (taken []Claim, err error) {
	own, err := e.store.List(ForAgent)
	if err != nil {
		return nil, err
	}
	shared, _ := e.store.List(ForProject) // if it is damaged, none of its extensions runs
	for _, other := range slices.Concat(own, shared) {
		untrusted := other.Scope != e.Scope && other.CheckTrust() != nil
		if other.dir() == e.dir() || untrusted {
			continue
		}
		if strings.EqualFold(other.Name, e.Name) {
			return nil, fmt.Errorf("the %s already has an extension named %s, from %s: remove it first", other.Scope, other.Name, other.Source)
		}
		plugin, _ := other.read() // a launch checks its files, and compares them again
		taken = append(taken, other.Claims(plugin)...)
	}
	return taken, nil
}

// Rename gives servers other names, by the plugin's names for them. It stores nothing.
func (e *Entry) Rename(names map[string]string) error {
	for own := range names {
		if !slices.Contains(e.Grants.Servers, own) {
			return fmt.Errorf("it has no server %q; %s", own, suggest.Hint(own, e.Grants.Servers))
		}
	}
	renamed := maps.Collect(maps.All(e.Renamed))
	maps.Copy(renamed, names)
	maps.DeleteFunc(renamed, func(own, name string) bool { return own == name })
	e.Renamed = renamed
	return e.checkRenamed()
}

func (e Entry) checkRenamed() error {
	for _, name := range e.Renamed {
		if err := home.CheckName(name); err != nil {
			return fmt.Errorf("a server's new name: %w", err)
		}
		if strings.Contains(name, "__") {
			return errors.New("two underscores end a server's name in its tools' names; use one")
		}
	}
	return nil
}

// toolNames pairs each way in which the plugin's texts may begin the name of a server's tool with the way here.
func (e Extension) toolNames() (pairs []string) {
	for _, own := range e.Grants.Servers {
		here := "mcp__" + e.ServerName(own)
		// Claude Code puts the plugin's name before that of its server.
		pairs = append(pairs, "mcp__plugin_"+e.Name+"_"+own+"__", here+"__", "mcp__"+own+"__", here+"__")
	}
	for _, own := range e.Grants.Servers { // all of a server's tools
		pairs = append(pairs, "mcp__plugin_"+e.Name+"_"+own, "mcp__"+e.ServerName(own))
	}
	return append(pairs, "mcp__plugin_"+e.Name+"_", "mcp__")
}
