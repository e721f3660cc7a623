// Package limits takes the command past the limits on size and number in docs/limits.md, with
// its memory and its processor time capped.
package limits
