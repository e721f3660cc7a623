package extension

import (
	"fmt"
	"maps"

	"github.com/corral/corral/internal/store/statefile"
	"github.com/corral/corral/internal/tool/mcp"
)

// pinsFile holds, by server and tool, the hash of each definition as it was first seen.
type pinsFile struct {
	Version int                          `json:"version"`
	Servers map[string]map[string]string `json:"servers"`
}

// pinsPath differs with the code, so that accepting new code starts the pins afresh.
func (e Extension) pinsPath() string { return e.CodeDir() + ".pins.json" }

// Pin pins a server's first listing of its tools. Of a later one it returns the tools that differ, each with the reason.
func (e Extension) Pin(server string, hashes map[string]string) (withheld map[string]string, err error) {
	var file pinsFile
	err = statefile.Locked(e.pinsPath(), func() error {
		if err := statefile.Read(e.pinsPath(), formatVersion, &file); err != nil {
			return err
		}
		pins, pinned := file.Servers[server]
		_, hasInstructions := pins[mcp.InstructionsKey]
		switch {
		case hasInstructions:
			return nil
		case pinned: // by a release that left instructions out
			pins = maps.Collect(maps.All(pins))
			pins[mcp.InstructionsKey] = hashes[mcp.InstructionsKey]
		default:
			pins = hashes
		}
		servers := maps.Collect(maps.All(file.Servers))
		servers[server] = pins
		file = pinsFile{Version: formatVersion, Servers: servers}
		return statefile.Write(e.pinsPath(), &file)
	})
	if err != nil {
		return nil, err
	}
	withheld = map[string]string{}
	advice := fmt.Sprintf("; accept it with `corral extension update %s`", e.Name)
	for name, hash := range hashes {
		if pin, pinned := file.Servers[server][name]; !pinned {
			withheld[name] = "it is new since the extension was first used" + advice
		} else if pin != hash {
			withheld[name] = "the text has changed since the extension was first used" + advice
		}
	}
	return withheld, nil
}
