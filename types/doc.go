// Package types holds the plain values that pass between a host program and Corral: questions and
// answers, calls and verdicts, usage and changes.
//
// Package corral has an alias of each, so a program need not import this package. The values are
// documented here because Corral's internal packages use the very same types.
package types
