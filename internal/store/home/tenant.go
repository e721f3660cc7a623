package home

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// Tenant returns a tenant's own part of a folder, or for no tenant the folder itself. The name
// is hashed, so that any text is safe in a path and no file system takes two names for one.
func Tenant(folder, tenant string) string {
	if tenant == "" {
		return folder
	}
	return filepath.Join(Tenants(folder), fmt.Sprintf("%x", sha256.Sum256([]byte(tenant))))
}

// Tenants returns the folder that holds every tenant's part of a folder.
func Tenants(folder string) string { return filepath.Join(folder, ".tenants") }
