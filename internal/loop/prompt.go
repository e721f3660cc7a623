package loop

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/imagefile"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/types"
)

const (
	maxPrompt      = 2 << 20  // of text: about half of the largest context
	maxPromptMedia = 20 << 20 // in base64, this leaves a request some room
	pdfType        = "application/pdf"
)

var errEmptyPrompt = errors.New("the prompt is empty; say what the agent should do")

// Prompt is a message to the agent. Its JSON is a stored format.
type Prompt struct {
	types.Prompt
	// Trace is a W3C traceparent: the span in which the prompt was sent.
	Trace string `json:"traceparent,omitempty"`

	key string // stands for the ID in the store, so that an ID can be any text
}

// MediaType goes by the content, and fails for what a model's API would refuse.
func MediaType(data []byte) (string, error) {
	if http.DetectContentType(data) == pdfType {
		return pdfType, nil
	}
	mediaType, _, err := imagefile.Check(data)
	return mediaType, err
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// CheckWords returns what the user typed, masked, or an error if it is too long for a prompt.
func CheckWords(mask *redact.Redactor, words string) (string, error) {
	prompt, err := Prompt{Prompt: types.Prompt{Words: words}}.checked(mask)
	return prompt.Words, err
}

// checked returns a prompt that is fit to store and to send.
func (p Prompt) checked(mask *redact.Redactor) (Prompt, error) {
	size := len(p.ID) + len(p.Words)
	for _, text := range p.Material {
		size += len(text)
	}
	if size > maxPrompt {
		return p, setup.Invalid(fmt.Errorf("the prompt is larger than %d MiB; put the text in a file that the agent can read", maxPrompt>>20))
	}
	if err := checkSender(p.sender()); err != nil {
		return p, setup.Invalid(err)
	}
	key := rand.Text()
	if p.ID != "" {
		key = fmt.Sprintf("%.16x", sha256.Sum256([]byte(p.ID)))
	}
	p.Material = slices.DeleteFunc(slices.Clone(p.Material), isBlank)
	p.Prompt = redact.Fields(mask, p.Prompt)
	p.key, p.Media = key, slices.Clone(p.Media)
	size = 0
	for i, media := range p.Media {
		p.Media[i].Name, size = mask.String(media.Name), size+len(media.Data)
		if err := checkMedia(mask, media.Data, size); err != nil {
			return p, setup.Invalid(fmt.Errorf("the prompt's attachment %d %q cannot be sent: %w", i+1, p.Media[i].Name, err))
		}
	}
	return p, nil
}

func checkMedia(mask *redact.Redactor, data []byte, total int) error {
	if total > maxPromptMedia {
		return fmt.Errorf("a prompt takes at most %d MiB of images and PDFs", maxPromptMedia>>20)
	}
	if name, held := mask.Holds(string(data)); held {
		return fmt.Errorf("it holds the secret %s, which cannot be masked there", name)
	}
	_, err := MediaType(data)
	return err
}

func (p Prompt) hasMaterial() bool { return len(p.Material) > 0 || len(p.Media) > 0 }

func (p Prompt) isEmpty() bool { return isBlank(p.Words) && !p.hasMaterial() }

// blocks puts the user's words last. It masks again, for the secrets that are known now.
func (p Prompt) blocks(mask *redact.Redactor) (blocks []convo.Block) {
	say := func(text string) {
		if !isBlank(text) {
			blocks = append(blocks, convo.Block{Kind: convo.Text, Text: mask.String(strings.ToValidUTF8(text, "\uFFFD"))})
		}
	}
	for _, media := range p.Media {
		say(strings.TrimSpace("[Attached: "+media.Name) + "]")
		if err := checkMedia(mask, media.Data, 0); err != nil {
			say(fmt.Sprintf("[It is withheld: %v.]", err))
			continue
		}
		mediaType, _ := MediaType(media.Data)
		blocks = append(blocks, convo.Block{Kind: convo.Media, MediaType: mediaType, Data: media.Data})
	}
	for _, text := range p.Material {
		say(text)
	}
	say(p.Words)
	return blocks
}

// Post keeps a prompt in the store until the run takes it.
func Post(runs runlog.Store, mask *redact.Redactor, run string, prompt Prompt) error {
	prompt, err := prompt.checked(mask)
	if err != nil {
		return err
	}
	return prompt.post(runs, run)
}

func (p Prompt) post(runs runlog.Store, run string) error {
	if p.isEmpty() {
		return setup.Invalid(errEmptyPrompt)
	}
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return runs.Post(run, p.key, data)
}

// Decode returns a prompt from a run's queue, which must have verified.
func Decode(item runlog.Posted) (Prompt, error) {
	prompt := Prompt{key: item.ID}
	err := json.Unmarshal(item.Data, &prompt)
	return prompt, err
}
