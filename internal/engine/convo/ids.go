package convo

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// PortableID returns a call's id in a form that every provider takes. Most ids are that already.
func PortableID(id string) string {
	const (
		maxLength = 40
		allowed   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	)
	if id != "" && len(id) <= maxLength && strings.Trim(id, allowed) == "" {
		return id
	}
	return fmt.Sprintf("call_%.12x", sha256.Sum256([]byte(id)))
}
