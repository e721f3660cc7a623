package scenarios

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestTenantsShareNoWritableFolderUnlessTheHostSaysSo(t *testing.T) {
	s := newStage(t)
	s.write("north/drafts/inner/a.md", "")
	s.write("south/a.md", "")
	north, south := filepath.Join(s.project, "north"), filepath.Join(s.project, "south")
	starts := func(options corral.SessionOptions, writable string) error {
		s.spec.Sources, s.spec.ExtraWritableDirs = corral.Folder{}, []string{writable}
		session, err := s.agent().Start(t.Context(), options)
		if err != nil {
			return err
		}
		return session.Close()
	}
	s.must(starts(corral.SessionOptions{Tenant: "north", Project: north}, "drafts"))
	s.must(starts(corral.SessionOptions{Tenant: "north", Project: north}, "drafts"))
	s.must(starts(corral.SessionOptions{Tenant: "south", Project: south}, "drafts"))
	s.must(starts(corral.SessionOptions{Tenant: "south", Project: south}, "."))

	refused := map[string]struct{ project, writable string }{
		"no project":               {"", "drafts"},
		"another's project":        {north, "drafts"},
		"a folder in another's":    {north, "drafts/inner"},
		"a folder above another's": {north, "."},
		"a folder above several":   {s.project, "."},
		"an absolute folder":       {t.TempDir(), t.TempDir()},
		"a folder outside":         {t.TempDir(), "../common"},
	}
	if link := filepath.Join(t.TempDir(), "link"); os.Symlink(north, link) == nil {
		refused["a symlink to another's"] = struct{ project, writable string }{link, "drafts"}
	}
	for name, c := range refused {
		err := starts(corral.SessionOptions{Tenant: "west", Project: c.project}, c.writable)
		if err == nil || !strings.Contains(err.Error(), "SharedFolders") {
			t.Errorf("with %s: %v", name, err)
		}
	}

	s.must(starts(corral.SessionOptions{Tenant: "west", Project: north, SharedFolders: true}, "drafts"))
	s.session.Tenant = "north"
	s.must(s.runs().Erase(t.Context()))
	_, err := os.Stat(filepath.Join(north, "drafts/inner/a.md"))
	s.must(err) // it is shared now, and so not north's to erase
}

func TestErasingATenantLeavesNothingOfItAndAllOfAnother(t *testing.T) {
	onEachStore(t, func(t *testing.T, s *till) {
		s.spec.Memory = true
		fails(t, s.runs().Erase(t.Context()), corral.ErrInvalid)
		projects := map[string]string{"walrus": t.TempDir(), "badger": t.TempDir()}
		for tenant, project := range projects {
			s.session.Tenant, s.session.Project = tenant, project
			s.model = scripted.New(
				scripted.Use("remember", `{"name":"pet","type":"user","description":"`+tenant+`","body":"b","quote":"keep a `+tenant+`"}`),
				writeTurn("drafts/pet.md", tenant), refundTurn(tenant))
			same(t, "verdicts", s.run("I keep a "+tenant).verdicts(), "allow allow")
			s.must(s.runs().Post(t.Context(), "ticket-2", corral.Prompt{Words: "Feed the " + tenant}))
		}

		s.session = corral.SessionOptions{Tenant: "walrus", Project: projects["walrus"], ID: "ticket-3"}
		session := s.start()
		s.session = corral.SessionOptions{Tenant: "walrus"}
		fails(t, s.runs().Erase(t.Context()), corral.ErrBusy)
		s.must(session.Close())
		s.must(s.runs().Erase(t.Context()))
		s.must(s.runs().Erase(t.Context()))
		same(t, "runs", s.listed(), "")
		same(t, "questions", len(s.pending()), 0)
		lacks(t, s.stored(), "walrus")
		_, err := os.Stat(filepath.Join(projects["walrus"], "drafts"))
		fails(t, err, fs.ErrNotExist)

		s.session.Tenant = "badger"
		same(t, "the other's runs", s.listed(), "ticket-2 queued, ticket-1 waiting")
		holds(t, s.stored(), "description: badger")
		_, err = os.Stat(filepath.Join(projects["badger"], "drafts/pet.md"))
		s.must(err)
	})
}

func TestARunWhoseProcessDiedIsErasedWithTakeOver(t *testing.T) {
	s := newTill(t)
	s.usePostgres()
	s.session.Tenant, s.session.SharedFolders = "acme", true
	s.start()
	s.session.TakeOver = true
	s.must(s.runs().Erase(t.Context()))
	same(t, "runs", s.listed(), "")
}
