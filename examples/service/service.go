package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"

	"github.com/corral/corral"
	"github.com/corral/corral/runner"
)

const (
	maxBody   = 64 << 10
	maxListed = 50
)

var users = []string{"north", "south"}

//go:embed page
var files embed.FS

type service struct {
	agent   *corral.Agent
	runner  *runner.Client
	live    live
	key     []byte
	logger  *slog.Logger
	closers []func()
}

func (s *service) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (s *service) routes() http.Handler {
	page, _ := fs.Sub(files, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.Handle("GET /runs", s.signedIn(s.listRuns))
	mux.Handle("GET /runs/{run}", s.signedIn(s.history))
	mux.Handle("POST /runs/{run}/prompts", s.signedIn(s.prompt))
	mux.Handle("GET /questions", s.signedIn(s.listQuestions))
	mux.Handle("POST /runs/{run}/questions/{question}", s.signedIn(s.answer))
	mux.Handle("GET /events", s.signedIn(s.stream))
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Should a model's text ever become markup, it can still run and load nothing.
		w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	}), maxBody)
}

func (s *service) token(user string) string {
	mac := hmac.New(sha256.New, s.key)
	mac.Write([]byte("the token of " + user))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// request is one from a known user. The user is the tenant, so runs has nobody else's.
type request struct {
	*http.Request
	run  runner.Run
	runs *corral.Runs
}

func (s *service) signedIn(handle func(http.ResponseWriter, request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(users, func(user string) bool {
			return hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token(user)))
		})
		if i < 0 {
			http.Error(w, "Open one of the links that the service printed when it started.", http.StatusUnauthorized)
			return
		}
		runs, err := s.agent.Runs(corral.SessionOptions{Tenant: users[i]})
		if err == nil {
			err = handle(w, request{r, runner.Run{Tenant: users[i], ID: r.PathValue("run")}, runs})
		}
		switch {
		case err == nil, r.Context().Err() != nil:
		case errors.Is(err, corral.ErrNoRun), errors.Is(err, corral.ErrNotWaiting):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, corral.ErrInvalid), errors.Is(err, errNotJSON):
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			s.logger.Error("a request failed", "error", err)
			http.Error(w, "The service failed. Try again.", http.StatusInternalServerError)
		}
	})
}

var errNotJSON = errors.New("the body is not the JSON that this request takes, or is over 64 KiB")

func reply(w http.ResponseWriter, value any) error {
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(value)
}

func (s *service) listRuns(w http.ResponseWriter, r request) error {
	type row struct {
		ID     string        `json:"id"`
		Prompt string        `json:"prompt"`
		Status corral.Status `json:"status"`
	}
	rows := []row{}
	for run, err := range r.runs.List(r.Context()) {
		if err != nil {
			return err
		}
		if rows = append(rows, row{run.ID, run.Prompt, run.Status}); len(rows) == maxListed {
			break
		}
	}
	return reply(w, rows)
}

func (s *service) history(w http.ResponseWriter, r request) error {
	events, err := r.runs.History(r.Context(), r.run.ID)
	if err != nil {
		return err
	}
	return reply(w, events)
}

func (s *service) listQuestions(w http.ResponseWriter, r request) error {
	questions, err := r.runs.Questions(r.Context(), "")
	if err != nil {
		return err
	}
	return reply(w, append([]corral.Question{}, questions...))
}

// prompt takes the prompt's id from the page, so that the page can safely send it again.
func (s *service) prompt(_ http.ResponseWriter, r request) error {
	var sent struct{ ID, Words string }
	if json.NewDecoder(r.Body).Decode(&sent) != nil {
		return errNotJSON
	}
	return s.runner.Prompt(r.Context(), r.run, corral.Prompt{ID: sent.ID, Words: sent.Words})
}

func (s *service) answer(_ http.ResponseWriter, r request) error {
	var answer corral.Answer
	if json.NewDecoder(r.Body).Decode(&answer) != nil {
		return errNotJSON
	}
	answer.By = r.run.Tenant
	return s.runner.Answer(r.Context(), r.run, r.PathValue("question"), answer)
}

// stream sends one event a line, until the page goes away.
func (s *service) stream(w http.ResponseWriter, r request) error {
	events, leave := s.live.subscribe(r.run.Tenant)
	defer leave()
	w.Header().Set("Content-Type", "application/x-ndjson")
	for http.NewResponseController(w).Flush() == nil {
		select {
		case event := <-events:
			_ = json.NewEncoder(w).Encode(event) // if it fails, so does the flush
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}
