package wiring

import (
	"slices"
	"testing"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

func TestTheCatalogueListsJustTheToolsThatExist(t *testing.T) {
	everything := spec.Spec{
		Name: "all", Tools: spec.List{"*"}, Memory: true, Sources: spec.Folder{Dir: "s"}, Knowledge: spec.Folder{Dir: "k"},
		Web: spec.Web{AllowedDomains: []string{"go.dev"}, Search: true},
	}
	host := setup.Host{Project: t.TempDir(), Home: t.TempDir()}
	host.Endpoint.Key = "a-dummy-key"
	agent, err := setup.New(everything, host)
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := Resolve(agent, setup.Options{})
	if err != nil {
		t.Fatal(err)
	}
	made := tool.NamesOf(prepared.NewTools(Runtime{}).All)
	for _, entry := range tool.Catalogue {
		if !slices.Contains(made, entry.Name) {
			t.Errorf("nothing makes %s", entry.Name)
		}
	}
	if write := prepared.Reach()[0].Write; len(write) != 2 {
		t.Errorf("the agent writes its sources and its wiki, but its reach says %q", write)
	}
}
