// Corral runs an LLM agent that can do only what its owner allowed.
package main

import (
	"os"
	"runtime/debug"

	"github.com/corral/corral/cli"
)

// gcPercent is a little under Go's default of 100. A run spends its time waiting for the model, so it
// can afford to collect garbage more often in return for a smaller heap.
const gcPercent = 75

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	cli.Main(cli.Config{})
}
