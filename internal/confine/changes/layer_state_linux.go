package changes

import (
	"context"
	"io"
	"io/fs"
	"os"
	"strings"
)

// readUpper sets After. A whiteout, and a device, pipe or socket, leave it absent.
func (r *layerReader) readUpper(c *Change, upper string, info fs.FileInfo) (err error) {
	after := stateOf(info)
	if after.Kind == Special {
		return nil
	}
	c.inLayer = info
	copiedUp := wasCopiedUp(upper)
	after.Owner = landingOwner(c.Before, info, copiedUp)
	if after.Kind == Link {
		c.After = after
		c.After.Target, err = os.Readlink(upper)
		return err
	}
	if err := after.readOwn(r.ctx, upper); err != nil {
		return err
	}
	after.Attrs = landingAttrs(c.Before, after, copiedUp)
	if after.Kind == File && isGitIndex(c.Path) {
		after.Staged = stagedIn(c.Path, r.readThroughLayer)
	}
	c.After, c.Source = after, upper
	c.Content = func() (io.ReadCloser, error) { return os.Open(upper) }
	c.Replaced = after.Kind == File && hasSetID(c.found) != hasSetID(info)
	if hasSetID(info) && !c.Idle() {
		c.note = "lands without its set-user-id and set-group-id bits"
	}
	return nil
}

// readOwn reads a file or folder of an upper folder, whatever mode the command gave it.
func (s *State) readOwn(ctx context.Context, upper string) error {
	locked := s.Mode&0o400 == 0 || s.Mode != s.workingMode()
	if locked {
		if err := os.Chmod(upper, s.Mode|ownerRights); err != nil {
			return err
		}
	}
	file, err := os.Open(upper)
	if err != nil {
		return err
	}
	defer file.Close()
	err = s.read(ctx, file)
	if acl := s.Attrs[accessACL]; locked && len(acl) > aclOwnerRights {
		acl[aclOwnerRights] = byte(s.Mode.Perm() >> 6) // the chmod above has changed the ACL too
	}
	return err
}

// aclOwnerRights is the offset of the owner's rights in an ACL, whose first entry is the owner's.
const aclOwnerRights = 6

// landingOwner returns the owner that a path gets. Only root can give a file away in the sandbox, and not always. So
// a file that a command has written anew, as `sed -i` does, keeps the owner of the file that it replaces.
func landingOwner(before State, upper fs.FileInfo, copiedUp bool) *Owner {
	owner, self := ownerOf(upper), Owner{User: os.Geteuid(), Group: os.Getegid()}
	switch {
	case self.User == 0 && (copiedUp || *owner != self):
		return owner
	case before.Kind == stateOf(upper).Kind:
		return before.Owner
	}
	return nil
}

// landingAttrs returns the attributes as the command left them, along with those that the sandbox kept it from copying.
func landingAttrs(before, after State, copiedUp bool) map[string][]byte {
	attrs := map[string][]byte{}
	for name, value := range before.Attrs {
		// Only root's sandbox knows the other users whom an ACL names.
		uncopied := !strings.HasPrefix(name, "user.") && (!isACL(name) || (os.Geteuid() != 0 && !copiedUp))
		if uncopied && before.Kind == after.Kind {
			attrs[name] = value
		}
	}
	for name, value := range after.Attrs {
		if name != securityLabel { // the label is that of Corral's home
			attrs[name] = value
		}
	}
	return attrs
}

// readThroughLayer reads one of git's files as the command left it.
func (r *layerReader) readThroughLayer(path string) []byte {
	if data := readGitFile(r.layer.Upper + path[len(r.layer.Dir):]); data != nil {
		return data
	}
	return readGitFile(path)
}
