package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/internal/tool"
)

// The limits of one server's list.
const (
	maxTools     = 1000
	maxPages     = 1000
	maxListBytes = 16 << 20
)

// definition is a tool as its server lists it.
type definition struct {
	sdk.Tool
	schema string // with exact numbers
	fault  string // why it could not be decoded
	hash   string
}

// offer is a tool that the model may be offered.
type offer struct {
	Offered
	hash string
}

func (c *client) offers() map[string]offer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.offered
}

// list replaces the server's tools with those that it has now.
func (c *client) list(ctx context.Context, l *link) error {
	listed, err := c.definitions(ctx, l)
	if err != nil {
		return err
	}
	c.reportMissing("tools", c.Tools, listed)
	if c.Origin != tool.Extension { // a plugin has one list for all its servers
		c.reportMissing("readOnlyTools", c.ReadOnlyTools, listed)
	}
	instructions := c.withhold(listed, l.session.InitializeResult().Instructions)

	before, now := c.offers(), map[string]offer{}
	taken := map[string]string{}
	for _, name := range c.wanted(listed) {
		next, err := before[name], error(nil)
		if next.hash != listed[name].hash {
			next, err = c.adopt(listed[name])
		}
		if err == nil && taken[next.Name] != "" {
			err = fmt.Errorf("it would have the same name as %q", taken[next.Name])
		}
		if err != nil {
			c.warn("has a tool that is left out, %q: %s", c.brief(name, maxLabel), c.brief(err.Error(), maxErrorText))
			continue
		}
		now[name], taken[next.Name] = next, c.brief(name, maxLabel)
	}
	c.mu.Lock()
	c.offered, c.instructions = now, c.brief(strings.TrimSpace(instructions), maxDescription)
	c.mu.Unlock()
	c.set.gather()
	return nil
}

// definitions reads every page of the list.
func (c *client) definitions(ctx context.Context, l *link) (map[string]definition, error) {
	listed, size, cursor := map[string]definition{}, 0, ""
	isNew := func(offered *sdk.Tool) bool {
		_, known := listed[offered.Name]
		return !known
	}
	for range maxPages {
		page, err := l.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		// Some servers write "" for the end of the list. When it is sent back, they refuse it or start again.
		if cursor == emptyCursor && ((err != nil && l.refused(err)) || (err == nil && !slices.ContainsFunc(page.Tools, isNew))) {
			return listed, nil
		}
		if err != nil {
			return nil, err
		}
		for _, wrapped := range page.Tools {
			entry := unwrapTool(wrapped)
			text, err := json.Marshal(&entry.Tool)
			if err != nil {
				return nil, err
			}
			if size += len(text); size > maxListBytes || len(listed) == maxTools {
				return nil, fmt.Errorf("the list has more than %d tools or %d MiB", maxTools, maxListBytes>>20)
			}
			if _, twice := listed[entry.Name]; twice {
				c.warn("lists %q twice; the first counts", c.brief(entry.Name, maxLabel))
				continue
			}
			entry.hash = hash(text)
			listed[entry.Name] = entry
		}
		if cursor = page.NextCursor; cursor == "" {
			return listed, nil
		}
	}
	return nil, fmt.Errorf("the list has more than %d pages", maxPages)
}

func (c *client) reportMissing(key string, entries []string, listed map[string]definition) {
	for _, entry := range entries {
		if _, ok := listed[entry]; !ok {
			hint := suggest.Hint(entry, slices.Sorted(maps.Keys(listed)))
			c.warn("has no tool %q, which its %s names; %s", entry, key, c.brief(hint, maxErrorText))
		}
	}
}

// withhold removes the tools that differ from what was pinned. It returns the instructions, unless they differ too.
func (c *client) withhold(listed map[string]definition, instructions string) string {
	if c.Pin == nil {
		return instructions
	}
	hashes := make(map[string]string, len(listed)+1)
	for name, entry := range listed {
		hashes[name] = entry.hash
	}
	hashes[InstructionsKey] = hash([]byte(instructions))
	withheld, err := c.Pin(hashes)
	if err != nil {
		c.warn("has all its tools withheld: %v", err)
		clear(listed)
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(withheld)) {
		if name == InstructionsKey {
			c.warn("has its instructions withheld: %s", withheld[name])
			instructions = ""
			continue
		}
		c.warn("has a tool that is withheld, %q: %s", c.brief(name, maxLabel), withheld[name])
		delete(listed, name)
	}
	return instructions
}

// wanted returns the names to offer, with those first that need no adapting: they win a collision.
func (c *client) wanted(listed map[string]definition) []string {
	var exact, adapted []string
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		switch {
		case !c.wants(name):
		case PlainName(name) == name:
			exact = append(exact, name)
		default:
			adapted = append(adapted, name)
		}
	}
	return append(exact, adapted...)
}

// adopt makes a tool of a definition.
func (c *client) adopt(entry definition) (offer, error) {
	if entry.Name == "" || c.mask.String(entry.Name) != entry.Name {
		return offer{}, errors.New("its name is empty or holds a secret")
	}
	if entry.fault != "" {
		return offer{}, fmt.Errorf("its definition is malformed: %s", entry.fault)
	}
	schema, dropped, err := adaptSchema([]byte(entry.schema), c.mask)
	if err != nil {
		return offer{}, fmt.Errorf("its input schema cannot be used: %w", err)
	}
	if len(dropped) > 0 {
		c.warn("has a tool, %q, that is offered without arguments whose names the model's API refuses: %s",
			c.brief(entry.Name, maxLabel), c.brief(fmt.Sprint(dropped), maxLabel))
	}
	adopted := c.tool(entry.Name)
	adopted.Description, adopted.Schema = c.brief(entry.Description, maxDescription), schema
	hints := cmp.Or(entry.Annotations, &sdk.ToolAnnotations{})
	adopted.Destructive = hints.DestructiveHint != nil && *hints.DestructiveHint
	adopted.ClosedWorld = hints.ReadOnlyHint && hints.OpenWorldHint != nil && !*hints.OpenWorldHint
	name, hash := entry.Name, entry.hash
	adopted.Run = func(ctx context.Context, call *tool.Call) (tool.Result, error) { return c.run(ctx, call, name, hash) }
	return offer{Offered{Tool: adopted, OwnName: name, ReadOnlyHint: hints.ReadOnlyHint}, hash}, nil
}
