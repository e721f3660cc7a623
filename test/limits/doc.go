// Package limits takes the command past the limits on size and number in docs/reference/limits.md, with
// its memory and its processor time capped.
package limits
