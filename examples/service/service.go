package main

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"strconv"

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
	mux.Handle("GET /runs/{run}", s.signedIn(s.conversation))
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
			http.Error(w, "Open one of the URLs that the service printed when it started.", http.StatusUnauthorized)
			return
		}
		runs, err := s.agent.Runs(corral.SessionOptions{Tenant: users[i]})
		if err == nil {
			err = handle(w, request{r, runner.Run{Tenant: users[i], ID: r.PathValue("run")}, runs})
		}
		switch {
		case err == nil, r.Context().Err() != nil:
		case errors.Is(err, corral.ErrNoRun): // its own text names the server's folder
			http.Error(w, "There is no such conversation.", http.StatusNotFound)
		case errors.Is(err, corral.ErrNotWaiting):
			http.Error(w, "This request has expired, or was already answered.", http.StatusNotFound)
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
	w.Header().Set("Cache-Control", "no-store")
	return json.NewEncoder(w).Encode(value)
}

func (s *service) listRuns(w http.ResponseWriter, r request) error {
	page, err := r.runs.ListPage(r.Context(), corral.ListOptions{Limit: maxListed})
	if err != nil {
		return err
	}
	views := []runView{}
	for _, run := range page.Items {
		views = append(views, runView{run.ID, run.Prompt, run.Status})
	}
	return reply(w, views)
}

// conversation returns the events after the query's "after", and the messages that are queued.
func (s *service) conversation(w http.ResponseWriter, r request) error {
	after, err := strconv.ParseInt(cmp.Or(r.FormValue("after"), "0"), 10, 64)
	if err != nil {
		return fmt.Errorf("%w: after is not a number", corral.ErrInvalid)
	}
	// The queue is read first. A message that the agent takes in between is then in both, not in neither.
	posted, err := r.runs.Posted(r.Context(), r.run.ID)
	if err != nil {
		return err
	}
	events, next, err := r.runs.HistoryAfter(r.Context(), r.run.ID, after)
	if notBegun := errors.Is(err, corral.ErrNoRun) && len(posted) > 0; err != nil && !notBegun {
		return err
	}
	view := conversationView{Events: []eventView{}, Next: next, Queued: []eventView{}}
	for _, event := range events {
		view.Events = append(view.Events, viewOfEvent(event))
	}
	for _, prompt := range posted {
		view.Queued = append(view.Queued, eventView{Type: corral.Prompted, ID: prompt.ID, Text: prompt.Words})
	}
	return reply(w, view)
}

func (s *service) listQuestions(w http.ResponseWriter, r request) error {
	questions, err := r.runs.Questions(r.Context(), "")
	if err != nil {
		return err
	}
	views := []questionView{}
	for _, question := range questions {
		run, err := r.runs.Info(r.Context(), question.Run)
		if err != nil {
			return err
		}
		view, err := viewOfQuestion(question, run.Prompt)
		if err != nil {
			return err
		}
		views = append(views, view)
	}
	return reply(w, views)
}

// prompt takes the prompt's id from the page, so that the page can safely send it again.
func (s *service) prompt(_ http.ResponseWriter, r request) error {
	var sent struct{ ID, Words string }
	if json.NewDecoder(r.Body).Decode(&sent) != nil {
		return errNotJSON
	}
	return s.runner.Prompt(r.Context(), r.run, corral.Prompt{ID: sent.ID, Words: sent.Words, User: r.run.Tenant})
}

// answer takes only a yes or a no. A customer must not approve later calls with YesForSession.
func (s *service) answer(_ http.ResponseWriter, r request) error {
	var sent struct {
		Reply  corral.Reply
		Chosen []string
	}
	if json.NewDecoder(r.Body).Decode(&sent) != nil || (sent.Reply != corral.Yes && sent.Reply != corral.No) {
		return errNotJSON
	}
	return s.runner.Answer(r.Context(), r.run, r.PathValue("question"), corral.Answer{Reply: sent.Reply, Chosen: sent.Chosen, By: r.run.Tenant})
}

// stream sends one event a line, until the page goes away.
func (s *service) stream(w http.ResponseWriter, r request) error {
	events, leave := s.live.subscribe(r.run.Tenant)
	defer leave()
	w.Header().Set("Content-Type", "application/x-ndjson")
	for http.NewResponseController(w).Flush() == nil {
		select {
		case event := <-events:
			_ = json.NewEncoder(w).Encode(viewOfEvent(event)) // if it fails, so does the flush
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}
