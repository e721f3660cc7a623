package changes

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/test/testneed"
)

func TestAFileThatIsInUseIsNotReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		flag  int
		hold  func(*os.File) error
		inUse bool
	}{
		"open for reading": {os.O_RDONLY, func(*os.File) error { return nil }, false},
		"open for writing": {os.O_WRONLY, func(*os.File) error { return nil }, true},
		"flock":            {os.O_RDONLY, func(f *os.File) error { return unix.Flock(int(f.Fd()), unix.LOCK_SH) }, true},
		"a range lock": {os.O_RDONLY, func(f *os.File) error {
			return unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: 1 << 30, Len: 1})
		}, true},
		"mapped and closed": {os.O_RDWR, func(f *os.File) error {
			_, err := unix.Mmap(int(f.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
			return errors.Join(err, f.Close())
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.save("a", "old")
			p.save("db", "old")
			if _, _, certain := probe(p.at("db")); !certain {
				testneed.Missing(t, "the file system grants no leases")
			}
			file, err := os.OpenFile(p.at("db"), c.flag, 0)
			p.must(errors.Join(err, c.hold(file)))
			defer file.Close()
			err = p.land(p.put("a", "db"), allowAll)
			if _, inUse := errors.AsType[*InUse](err); inUse != c.inUse {
				t.Errorf("got %v", err)
			}
			if c.inUse && name != "mapped and closed" && !strings.Contains(fmt.Sprint(err), fmt.Sprintf("db: process %d (", os.Getpid())) {
				t.Errorf("%v does not name the file and the process", err)
			}
			want := map[bool]string{true: "old", false: "new"}[c.inUse]
			p.holds("a", want)
			p.holds("db", want)
		})
	}
}

// landUpper lands a plain folder as if it were a command's layer.
func (p *project) landUpper(upper *project) {
	p.Helper()
	command := Command{Layers: []Layer{{Dir: p.dir, Upper: upper.dir}}, Began: time.Now(), Unseen: func(string) bool { return false }}
	list, err := command.Read(p.Context())
	p.must(err)
	p.must(p.land(list, allowAll))
}

// namedUserACL lets the owner and user 1234 do anything.
const namedUserACL = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x07\x00\xd2\x04\x00\x00" +
	"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x07\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func TestRemovedAttributesLand(t *testing.T) {
	p, upper := newProject(t), newProject(t)
	p.save("d/a", "same")
	upper.save("d/a", "same")
	upper.save("d/new", "")
	attrs := map[string]string{"d": defaultACL, "d/a": accessACL}
	for name, attr := range attrs {
		if unix.Setxattr(p.at(name), attr, []byte(namedUserACL), 0) != nil || unix.Setxattr(upper.at(name), "user.overlay.origin", nil, 0) != nil {
			testneed.Missing(t, "the file system takes no ACLs or attributes")
		}
	}
	p.landUpper(upper)
	for _, name := range []string{"d", "d/a", "d/new"} {
		if size, err := unix.Getxattr(p.at(name), accessACL, nil); err == nil {
			t.Errorf("%s has an ACL of %d bytes", name, size)
		}
	}
	if _, err := unix.Getxattr(p.at("d"), defaultACL, nil); err == nil {
		t.Error("the folder's default ACL stays")
	}
}

func TestTheOwnersThatRootGivesLand(t *testing.T) {
	p, upper := newProject(t), newProject(t)
	p.save("d/a", "same")
	p.save("replaced", "old")
	upper.save("d/a", "same")
	upper.save("replaced", "new")
	p.must(os.Symlink("a", upper.at("d/link")))
	if os.Geteuid() != 0 || os.Chown(p.at("replaced"), 1234, 1234) != nil {
		t.Skip("only root can give a file away")
	}
	given := []string{"d", "d/a", "d/link"}
	for _, name := range given {
		p.must(os.Lchown(upper.at(name), 1234, 1234))
	}
	p.landUpper(upper)
	for _, name := range append(given, "replaced") {
		if info, err := os.Lstat(p.at(name)); err != nil || *ownerOf(info) != (Owner{1234, 1234}) {
			t.Errorf("%s has another owner: %v", name, err)
		}
	}
}
