package main

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"log"
	"net/http"
	"path/filepath"

	"github.com/corral/corral"
)

const maxBody = 64 << 10

type service struct {
	agent  *corral.Agent
	homes  string
	tokens map[string]string // by user
	desk   desk
}

type userKey struct{}

func userOf(ctx context.Context) string {
	user, _ := ctx.Value(userKey{}).(string)
	return user
}

func (s *service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /tasks", s.runTask)
	mux.HandleFunc("GET /questions", s.listQuestions)
	mux.HandleFunc("POST /questions/{id}", s.answerQuestion)
	return s.signedIn(http.MaxBytesHandler(mux, maxBody))
}

// signedIn puts the user in the request's context, which Send hands on to the tools.
func (s *service) signedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for user, token := range s.tokens {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 1 {
				next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
				return
			}
		}
		http.Error(w, "send a user's token as Authorization: Bearer TOKEN", http.StatusUnauthorized)
	})
}

// runTask answers with one event a line. If the client goes away, the run is interrupted.
func (s *service) runTask(w http.ResponseWriter, r *http.Request) {
	var task struct{ Prompt string }
	if err := json.NewDecoder(r.Body).Decode(&task); err != nil || task.Prompt == "" {
		http.Error(w, `send JSON such as {"prompt":"Refund my barometer."}`, http.StatusBadRequest)
		return
	}
	user := userOf(r.Context())
	session, err := s.agent.Start(r.Context(), corral.SessionOptions{
		Home:     filepath.Join(s.homes, user),
		Approver: s.desk.approver(user),
	})
	if err != nil {
		log.Print(err)
		http.Error(w, "the agent could not start", http.StatusInternalServerError)
		return
	}
	defer session.Close()

	w.Header().Set("Content-Type", "application/x-ndjson")
	for event, err := range session.Send(r.Context(), task.Prompt) {
		if err != nil {
			log.Print(err)
			return
		}
		event.Dir = "" // the server's paths are not the client's business
		if json.NewEncoder(w).Encode(event) != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

func (s *service) listQuestions(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.desk.list(userOf(r.Context()))) // fails only if the client has gone
}

func (s *service) answerQuestion(w http.ResponseWriter, r *http.Request) {
	var answer corral.Answer
	if err := json.NewDecoder(r.Body).Decode(&answer); err != nil {
		http.Error(w, `send JSON such as {"reply":"yes"}`, http.StatusBadRequest)
		return
	}
	answer.By = userOf(r.Context())
	if !s.desk.answer(answer.By, r.PathValue("id"), answer) {
		http.Error(w, "no such question is waiting for you", http.StatusNotFound)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
