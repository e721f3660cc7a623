package wire

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/corral/corral/internal/engine"
)

const (
	askTime      = 3 * time.Second
	maxListBytes = 8 << 20
	leastContext = 512 // a smaller figure is some other number
)

// learnt is what a server has shown of a model. A zero field says nothing.
type learnt struct {
	context, output int64
	noImages        bool
	asked           bool
}

func (e *Engine) learn(name string, news learnt) {
	if news.context < leastContext {
		news.context = 0
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	old := e.learnt[name]
	e.learnt[name] = learnt{
		context:  cmp.Or(news.context, old.context),
		output:   cmp.Or(news.output, old.output),
		noImages: news.noImages || old.noImages,
		asked:    news.asked || old.asked,
	}
}

func (e *Engine) learntOf(name string) learnt {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.learnt[name]
}

// model returns all that is known of a model on this server.
func (e *Engine) model(name string) engine.Model {
	model, learnt := e.config.Model(name), e.learntOf(name)
	model.PDFs = model.PDFs && model.Family == e.protocol.PDFs
	model.Images = model.Images && !learnt.noImages
	if learnt.context > 0 { // the user may use less of a context, but not more
		model = model.Within(min(learnt.context, cmp.Or(model.Settings.ContextTokens, learnt.context)))
	}
	if learnt.output > 0 {
		model.OutputTokens = min(model.OutputTokens, learnt.output)
		model.MostOutputTokens = model.OutputTokens
	}
	return model
}

// description is what llama.cpp, Ollama and the lists of models say, each under names of its own.
type description struct {
	Settings struct {
		Context int64 `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Modalities struct{ Vision *bool }
	Models     []listed
	Data       []listed
}

type listed struct {
	ID, Name  string
	Length    int64 `json:"context_length"`   // Ollama, OpenRouter
	Window    int64 `json:"context_window"`   // Groq, Vercel
	MaxLength int64 `json:"max_model_len"`    // vLLM
	MaxInput  int64 `json:"max_input_tokens"` // Anthropic
}

// askServer asks once about a model of no known family. It is called after the first reply,
// because Ollama knows a model's context only once it has loaded it.
func (e *Engine) askServer(ctx context.Context, name string) {
	if e.learntOf(name).asked || e.config.Model(name).Family != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, askTime)
	defer cancel()
	news := learnt{asked: true}
	for _, path := range e.descriptionPaths() {
		said := e.describe(ctx, path)
		news.context = said.Settings.Context
		news.noImages = said.Modalities.Vision != nil && !*said.Modalities.Vision
		for _, model := range append(said.Models, said.Data...) {
			if id := cmp.Or(model.ID, model.Name); id == name || id == name+":latest" {
				news.context = cmp.Or(model.Length, model.Window, model.MaxLength, model.MaxInput)
			}
		}
		if news.context > 0 {
			break
		}
	}
	e.learn(name, news)
}

// descriptionPaths returns where to ask, relative to the server's address.
func (e *Engine) descriptionPaths() []string {
	path := strings.TrimSuffix(e.base.Path, "/")
	switch {
	case strings.HasSuffix(path, "/v1"):
		return []string{"../props", "../api/ps", "models"}
	case path == "":
		return []string{"props", "api/ps", "v1/models"}
	}
	return []string{"models", "v1/models"}
}

// describe returns nothing if the server has no such page, as most have not.
func (e *Engine) describe(ctx context.Context, path string) (said description) {
	request, err := e.newRequest(ctx, http.MethodGet, path, nil)
	if err != nil {
		return said
	}
	response, err := e.client.Do(request)
	if err != nil {
		return said
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		_ = json.NewDecoder(io.LimitReader(response.Body, maxListBytes)).Decode(&said) // what did decode still holds
	}
	return said
}
