package engines

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// local is a server of a model that Corral does not know, with one page that describes it.
func local(kind, path, page string, model *scripted.Model) Wanted {
	wanted := inMemory(kind, roundTrip(func(r *http.Request) (*http.Response, error) {
		if r.URL.Path == path {
			return respond(http.StatusOK, "application/json", strings.NewReader(page)), nil
		}
		return model.RoundTrip(r)
	}))
	if wanted.Model = "qwen3"; kind != "api" {
		wanted.Server.URL += "/v1"
	}
	return wanted
}

const ollama = `{"models":[{"name":"other","context_length":999},{"name":"qwen3:latest","context_length":4096}]}`

func TestTheServerIsAskedForItsContext(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		for path, page := range map[string]string{
			"/props":     `{"default_generation_settings":{"n_ctx":4096}}`,
			"/api/ps":    ollama,
			"/v1/models": `{"data":[{"id":"qwen3","max_model_len":4096}]}`,
		} {
			model := scripted.New(read)
			s := start(t, local(kind, path, page, model))
			s.next()
			s.next()
			if got := s.thread.Abilities(s.Model); got.ContextTokens != 4096 || got.ResultBytes > 4096 || last(model).MaxTokens != 1024 {
				t.Errorf("%s: %+v, and a limit of %d", path, got, last(model).MaxTokens)
			}
		}
	})
}

func TestARefusalTellsTheContext(t *testing.T) {
	for _, refusal := range []string{
		"This model's maximum context length is 8192 tokens. However, you requested 9000 tokens.",
		"request (9000 tokens) exceeds the available context size (8192 tokens)",
		"prompt is too long: 9000 tokens > 8192 maximum",
	} {
		model := scripted.New(scripted.Turn{Status: http.StatusBadRequest, Message: refusal})
		s := start(t, local("openai-chat", "", "", model))
		if s.next(); s.thread.Abilities(s.Model).ContextTokens != 8192 || last(model).MaxTokens != 2048 {
			t.Errorf("%s: %+v", refusal, s.thread.Abilities(s.Model))
		}
	}
}

func TestAPromptThatWasCutInSilenceIsNoticed(t *testing.T) {
	for name, test := range map[string]struct {
		path           string
		bytes, counted int
		cut            bool
	}{
		"to the context":         {"", 30_000, 4096, true},
		"by whole messages":      {"/api/ps", 30_000, 3000, true},
		"a prompt that fits":     {"/api/ps", 12_000, 3000, false},
		"a server that says not": {"", 30_000, 3000, false},
		"a count by chance":      {"", 14_000, 4096, false},
	} {
		turn := scripted.Turn{Calls: read.Calls, Usage: &convo.Usage{InputTokens: int64(test.counted)}}
		s := start(t, local("openai-chat", test.path, ollama, scripted.New(turn)))
		s.say(convo.User, strings.Repeat("a", test.bytes))
		_, err := s.try()
		if errors.Is(err, engine.ErrContextFull) != test.cut || test.cut && !strings.Contains(s.retries[0], "4096 tokens") {
			t.Errorf("%s: %v, %q", name, err, s.retries)
		}
	}
}

func TestMediaThatALocalServerCannotTake(t *testing.T) {
	onEach(t, func(t *testing.T, kind string) {
		noVision := scripted.Turn{Status: http.StatusInternalServerError, Message: "image input is not supported - hint: provide the mmproj"}
		model := scripted.New(read, noVision)
		s := start(t, local(kind, "", "", model))
		s.next(image, pdf)
		s.next()
		wantParts(t, model.Results()[0].Text, "cannot be given images", "cannot be given PDFs")
		if got := s.thread.Abilities(s.Model); got.Images || got.PDFs || len(s.warnings) != 1 || len(s.retries) > 0 {
			t.Errorf("%+v, warnings %q, retries %q", got, s.warnings, s.retries)
		}
	})
}
