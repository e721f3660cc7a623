// Corral runs an LLM agent that can do only what its owner allowed.
package main

import "github.com/corral/corral/cli"

func main() { cli.Main(cli.Config{}) }
