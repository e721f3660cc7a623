// Package conformance holds only tests: one suite, through the public API, that every engine must pass.
// Those on the claude-code engine need CORRAL_CLAUDE to name the CLI.
package conformance
