// Package manual has the tests that hold the README and the docs to the code.
// CONTRIBUTING.md says how a page marks what they should run.
package manual
