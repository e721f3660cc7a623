// Package types holds the plain values that pass between a host program and Corral: questions and answers, calls
// and verdicts, usage and changes.
//
// Package corral has an alias for each type, so a program need not import this package. The types are defined here
// so that Corral's internal packages can use them too.
package types
