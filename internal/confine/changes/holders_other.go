//go:build !linux && !darwin

package changes

// holders finds nothing. Windows itself refuses to replace a file that is open, unless its process allows that.
type holders struct{}

func (*holders) find(string) string { return "" }
