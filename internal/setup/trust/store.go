package trust

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/store/statefile"
)

const (
	fileName = ".trust.json"
	version  = 1
)

// Record is what the user accepted in one project.
type Record struct {
	Permissions []Permission `json:"powers"`
	// Limits were in force when the permissions were accepted. Lifting one widens them.
	Limits []string `json:"limits,omitempty"`
}

// Missing returns the permissions that the user has not accepted in their current form.
func (r Record) Missing(permissions []Permission) []Permission {
	accepted := r.BySubject()
	return slices.DeleteFunc(slices.Clone(permissions), func(permission Permission) bool {
		return accepted[permission.Subject].SHA256 == permission.SHA256
	})
}

// Lifted returns the restrictions that were in force when the user accepted, and have since been removed.
func (r Record) Lifted(limits []string) []string {
	limits = slices.Sorted(slices.Values(limits))
	return slices.DeleteFunc(slices.Clone(r.Limits), func(limit string) bool {
		_, kept := slices.BinarySearch(limits, limit)
		return kept
	})
}

// BySubject indexes the permissions.
func (r Record) BySubject() map[string]Permission {
	permissions := make(map[string]Permission, len(r.Permissions))
	for _, permission := range r.Permissions {
		permissions[permission.Subject] = permission
	}
	return permissions
}

// Store reads and writes one project's record in one agent's trust file.
type Store struct {
	AgentDir string
	Project  Project
}

type document struct {
	Version  int               `json:"version"`
	Projects map[string]Record `json:"projects"`
}

func (s Store) path() string { return filepath.Join(s.AgentDir, fileName) }

// Read returns what was accepted, which is nothing if there is no file.
func (s Store) Read() (Record, error) {
	var file document
	if err := statefile.Read(s.path(), version, &file); err != nil {
		return Record{}, err
	}
	return file.Projects[s.Project.Real].withNarrowed(), nil
}

// Replace overwrites the project's trust record.
func (s Store) Replace(record Record) error {
	return s.change(func(Record) Record { return record })
}

// Revoke withdraws all that was accepted.
func (s Store) Revoke() error { return s.Replace(Record{}) }

// Add accepts permissions in place of those with the same subjects, and leaves the rest alone.
func (s Store) Add(permissions []Permission) error {
	return s.change(func(record Record) Record {
		accepted := record.BySubject()
		maps.Copy(accepted, Record{Permissions: permissions}.BySubject())
		record.Permissions = nil
		for _, subject := range slices.Sorted(maps.Keys(accepted)) {
			record.Permissions = append(record.Permissions, accepted[subject])
		}
		return record
	})
}

func (s Store) change(edit func(Record) Record) error {
	return statefile.Locked(s.path(), func() error {
		var old document
		if err := statefile.Read(s.path(), version, &old); err != nil {
			return err
		}
		file := document{Version: version, Projects: map[string]Record{}}
		maps.Copy(file.Projects, old.Projects)
		delete(file.Projects, s.Project.Real)
		if record := edit(old.Projects[s.Project.Real]); len(record.Permissions) > 0 {
			file.Projects[s.Project.Real] = record
		}
		return statefile.Write(s.path(), &file)
	})
}
