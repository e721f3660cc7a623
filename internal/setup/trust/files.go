package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/corral/corral/internal/confine/realpath"
)

// maxNamedFile is the size of the largest file that a server's command may name and be trusted.
const maxNamedFile = 1 << 30

// Files returns a permission for each of a server's files that is in the project. It covers the file's
// content or, for a symlink to outside, its target.
func (p Project) Files(server string, paths []string) ([]Permission, error) {
	var permissions []Permission
	for _, path := range paths {
		target, err := realpath.Resolve(path)
		if err != nil {
			return nil, err
		}
		name, inside := p.Name(path)
		if !inside {
			name, inside = p.Name(target)
		}
		if !inside {
			continue
		}
		subject, text := server+": file "+name, fmt.Sprintf("give %s the file %s", server, name)
		if !p.Holds(target) {
			permissions = append(permissions, NewPermission(subject, text+", which is a link to "+target, target))
			continue
		}
		sum, err := hashFile(target)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		permissions = append(permissions, NewPermission(subject, fmt.Sprintf("%s (SHA-256 %.12s)", text, sum), sum))
	}
	return permissions, nil
}

func hashFile(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case info.Size() > maxNamedFile:
		return "", fmt.Errorf("%s, which a server's command names, is larger than the limit of %d GiB: move it out of the project", path, maxNamedFile>>30)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
