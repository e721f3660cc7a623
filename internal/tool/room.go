package tool

import "cmp"

// Room returns how many bytes of text a result should keep to. It leaves space for a note on how to get more.
func (c *Call) Room() int {
	most := min(cmp.Or(c.Abilities.ResultBytes, MaxText), MaxText)
	return most - most/20
}
