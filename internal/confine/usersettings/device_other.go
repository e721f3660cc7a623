//go:build !unix

package usersettings

func device(string) uint64 { return 0 }

func isWritableByUser(string) bool { return false }
