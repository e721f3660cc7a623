package runfiles

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/runstore"
)

// each yields what collect returns, or its error.
func each[T any](collect func() ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		all, err := collect()
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, one := range all {
			if !yield(one, nil) {
				return
			}
		}
	}
}

func comparePositions(a, b runstore.Position) int {
	return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Question, b.Question))
}

// selectSorted applies a query to a list. Direction is 1 for the oldest first, and -1 for the newest.
func selectSorted[T any](all []T, query runstore.Query, direction int, position func(T) runstore.Position) []T {
	all = slices.DeleteFunc(all, func(one T) bool {
		at := position(one)
		return at.Time.Before(query.Since) || (!query.Before.IsZero() && !at.Time.Before(query.Before)) ||
			(!query.After.Time.IsZero() && direction*comparePositions(at, query.After) <= 0)
	})
	slices.SortFunc(all, func(a, b T) int { return direction * comparePositions(position(a), position(b)) })
	return all
}

// List ignores the query's status, and includes the folders of runs that are still empty.
func (s Store) List(_ context.Context, owner runstore.Owner, query runstore.Query) iter.Seq2[runstore.Listed, error] {
	return each(func() ([]runstore.Listed, error) {
		all, err := s.allRuns(owner)
		return selectSorted(all, query, -1, func(run runstore.Listed) runstore.Position {
			return runstore.Position{Time: run.Updated, Run: run.ID}
		}), err
	})
}

func (s Store) allRuns(owner runstore.Owner) (all []runstore.Listed, err error) {
	created, err := namesIn(s.Folder(owner))
	if err != nil {
		return nil, err
	}
	prompted, err := namesIn(s.promptsDir(runstore.Run{Owner: owner}))
	names := slices.Concat(created, prompted)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		run := runstore.Run{Owner: owner, ID: name}
		if listed, err := s.find(run); err == nil {
			all = append(all, listed)
		} else if posted, found := s.firstPosted(run); found {
			all = append(all, runstore.Listed{ID: name, Updated: posted, Queued: true})
		}
	}
	return all, err
}

// firstPosted returns when the oldest of a run's prompts was posted.
func (s Store) firstPosted(run runstore.Run) (posted time.Time, found bool) {
	names, _ := namesIn(s.promptsDir(run)) // reading the prompts reports a fault
	for _, name := range names {
		if posted, found = postedAt(name); found {
			return posted, true
		}
	}
	return time.Time{}, false
}

// postedAt returns the time in the name of a prompt's file.
func postedAt(name string) (posted time.Time, isPrompt bool) {
	stamp, _, _ := strings.Cut(name, ".")
	nanoseconds, err := strconv.ParseInt(stamp, 10, 64)
	return time.Unix(0, nanoseconds), err == nil
}

// ListQuestions reads every question of the owner, and then applies the query.
func (s Store) ListQuestions(ctx context.Context, owner runstore.Owner, query runstore.Query) iter.Seq2[runstore.Item, error] {
	return each(func() (all []runstore.Item, err error) {
		ids, err := namesIn(s.questionsDir(runstore.Run{Owner: owner}))
		for _, id := range ids {
			questions, err := s.Questions(ctx, runstore.Run{Owner: owner, ID: id})
			if err != nil {
				return nil, err
			}
			all = append(all, questions...)
		}
		return selectSorted(all, query, 1, func(question runstore.Item) runstore.Position {
			return runstore.Position{Time: question.Stored, Run: question.Run, Question: question.ID}
		}), err
	})
}

// Active yields every run that has a question, since the files keep no deadline apart.
func (s Store) Active(_ context.Context, agent string) iter.Seq2[runstore.Run, error] {
	return each(func() (active []runstore.Run, err error) {
		owners, err := s.owners(agent)
		for _, owner := range owners {
			all, err := s.allRuns(owner)
			if err != nil {
				return nil, err
			}
			for _, listed := range all {
				run := runstore.Run{Owner: owner, ID: listed.ID}
				questions, _ := namesIn(s.questionsDir(run))
				if _, prompted := s.firstPosted(run); prompted || len(questions) > 0 || s.isUnfinished(run) || isLocked(s.RunDir(run)) {
					active = append(active, run)
				}
			}
		}
		return active, err
	})
}

func (s Store) isUnfinished(run runstore.Run) bool {
	_, err := os.Lstat(filepath.Join(s.RunDir(run), unfinishedFile))
	return err == nil
}

// tenantFile, in a tenant's folder of an agent, has the name that the folder's path has only as a hash.
const tenantFile = "tenant.json"

type storedTenant struct {
	Version int    `json:"version"`
	Tenant  string `json:"tenant"`
}

func (s Store) noteTenant(owner runstore.Owner) error {
	if owner.Tenant == "" {
		return nil
	}
	path := filepath.Join(s.agentDir(owner), tenantFile)
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	data, _ := json.Marshal(storedTenant{1, owner.Tenant}) // a string always encodes
	if err := CreateOnce(path, data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// owners returns the agent with no tenant, and with each tenant that has a tenantFile.
func (s Store) owners(agent string) ([]runstore.Owner, error) {
	owners := []runstore.Owner{{Agent: agent}}
	hashes, err := namesIn(home.Tenants(s.Home))
	for _, hash := range hashes {
		var stored storedTenant
		data, err := ReadSmall(filepath.Join(home.Agent(filepath.Join(home.Tenants(s.Home), hash), agent), tenantFile))
		if err == nil && json.Unmarshal(data, &stored) == nil {
			owners = append(owners, runstore.Owner{Tenant: stored.Tenant, Agent: agent})
		}
	}
	return owners, err
}
