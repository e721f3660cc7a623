// Package clients tests `corral mcp serve` and `corral wrap` with real clients and the scripted model.
package clients
