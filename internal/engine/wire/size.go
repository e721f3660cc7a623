package wire

import (
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// This file predicts the size of a prompt, for models of no known family. Their servers may not refuse
// one that is too long: Ollama drops the oldest messages in silence, and the user's task is the oldest.

// leastOutputTokens is the lowest output limit that is still worth a request.
const leastOutputTokens = 1024

// count is the server's count of the last prompt.
type count struct {
	model         string
	tokens        int64
	estimate      float64 // Corral's own estimate of that prompt
	bytesPerToken float64
}

// promptSize is what is expected of a prompt before it is sent. It is zero for a model of a known family.
type promptSize struct {
	estimate float64 // from the text alone
	tokens   int64   // the estimate, corrected by the server's last count
	base     int64   // the part of tokens that the server has already counted
}

// predict adds an estimate of the new text to the server's last count.
func (t *thread) predict(a *attempt) (size promptSize) {
	if a.model.Family != "" {
		return size
	}
	size.estimate = estimateTokens(t.prefix.System) + a.sent.estimate
	for _, tool := range t.prefix.Tools {
		size.estimate += estimateTokens(tool.Description) + estimateTokens(tool.Schema)
	}
	last, uncounted, scale := t.counted, size.estimate, 1.0
	if last.model == a.Model && last.estimate > 0 {
		scale = min(2, max(1, float64(last.tokens)/last.estimate)) // a small vocabulary needs more tokens
		if size.estimate >= last.estimate {
			size.base, uncounted = last.tokens, size.estimate-last.estimate
		}
	}
	size.tokens = size.base + int64(uncounted*scale)
	return size
}

func estimateBlocks(blocks []convo.Block) (tokens float64) {
	const framing, perImage = 4, 500
	for _, block := range blocks {
		tokens += framing + estimateTokens(block.Text) + estimateTokens(block.Input) + estimateBlocks(block.Content)
		if IsMedia(block) {
			tokens += perImage
		}
	}
	return tokens
}

// estimateTokens weighs each byte by its kind, since figures, hashes and code take far more tokens than prose.
func estimateTokens[Text ~string | ~[]byte](text Text) (tokens float64) {
	var previous byte
	for i := range len(text) {
		c := text[i]
		switch {
		case isUpper(c) && isLower(previous), (isUpper(c) || isLower(c)) && isDigit(previous): // a token ends here, as all through base64
			tokens += 1.2
		case isLower(c), c == ' ':
			tokens += 0.22
		case isDigit(c):
			tokens += 0.8
		case c >= utf8.RuneSelf:
			tokens += 0.3
		default:
			tokens += 0.5
		}
		previous = c
	}
	return tokens
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// knownContext returns the size of the context if the server or the user has given it, or else 0.
func (t *thread) knownContext(name string) int64 {
	model := t.engine.model(name)
	if model.Family != "" || (t.engine.learntOf(name).context == 0 && model.Settings.ContextTokens == 0) {
		return 0
	}
	return model.ContextTokens
}

func leastRoom(context int64) int64 { return min(leastOutputTokens, context/16) }

// checkFits holds back a prompt that leaves no room for a reply. An estimate alone is too rough for that,
// so a thread's first prompt is always sent.
func (t *thread) checkFits(a *attempt) error {
	context := t.knownContext(a.Model)
	if context == 0 || t.counted.model != a.Model || a.size.tokens+leastRoom(context) <= context {
		return nil
	}
	return fmt.Errorf("%w: about %d tokens, in a context of %d", engine.ErrContextFull, a.size.tokens, context)
}

// outputLimit returns the output limit for the next try.
func (t *thread) outputLimit(a *attempt) int64 {
	limit := t.highestLimit(a)
	if a.cutOff != nil {
		return limit
	}
	if a.outputTokens > 0 {
		limit = min(limit, a.outputTokens)
	}
	return min(limit, t.engine.model(a.Model).OutputTokens)
}

// highestLimit returns the limit for a reply that was cut off. vLLM refuses one that does not fit beside the prompt.
func (t *thread) highestLimit(a *attempt) int64 {
	limit := t.engine.model(a.Model).MostOutputTokens
	if context := t.knownContext(a.Model); context > 0 {
		limit = min(limit, max(context-a.size.tokens, leastRoom(context)))
	}
	return limit
}

// checkUncut notices that the server dropped part of the prompt, by how few tokens it counted.
// The reply was then written without that part, and is void.
func (t *thread) checkUncut(a *attempt, counted int64) error {
	if a.model.Family != "" || counted == 0 {
		return nil
	}
	size := a.size
	if near := contextSizeNear(counted); near > 0 && size.tokens > near+near/8 && t.engine.learntOf(a.Model).context == 0 {
		t.engine.learn(a.Model, learnt{context: near})
	}
	context := t.knownContext(a.Model)
	if context == 0 {
		return nil
	}
	uncounted := size.tokens - size.base
	filledExactly := counted >= context-1 && counted <= context+2
	couldOverflow := size.base+uncounted*3/2 > context
	tooFew := counted < size.base+uncounted*2/3 || (size.tokens > context && counted < size.tokens*9/10)
	if !filledExactly && (!couldOverflow || !tooFew || counted > context) {
		return nil
	}
	cause := fmt.Sprintf("%s cut the prompt to fit a context of %d tokens; give the model a larger one (for Ollama, set OLLAMA_CONTEXT_LENGTH)", t.engine.server, context)
	a.progress.Retry(cause)
	return fmt.Errorf("%w: %s", engine.ErrContextFull, cause)
}

// contextSizeNear returns the usual size of a context that a count is all but equal to, or 0.
func contextSizeNear(tokens int64) int64 {
	const least = 2048
	size := int64(1) << (bits.Len64(uint64(tokens+1)) - 1)
	if size < least || tokens > size+2 {
		return 0
	}
	return size
}

func (t *thread) textBytes(a *attempt) int64 { return t.prefix.bytes + a.sent.textBytes }

// measure keeps the server's count, and returns the share taken of whichever limit is nearest: tokens, bytes or images.
func (t *thread) measure(a *attempt, usage convo.Usage) float64 {
	model, prompt := t.engine.model(a.Model), usage.PromptTokens()
	if prompt == 0 { // the server does not count input
		prompt = max(t.textBytes(a)/engine.BytesPerToken, int64(a.size.estimate))
	} else if a.sent.media == 0 {
		t.counted.bytesPerToken = min(engine.BytesPerToken, max(1, float64(t.textBytes(a))/float64(prompt)))
	}
	t.counted.model, t.counted.tokens, t.counted.estimate = a.Model, prompt, a.size.estimate
	return min(1, max(
		float64(prompt+usage.OutputTokens)/float64(model.ContextTokens),
		float64(len(a.body))/maxRequestBytes,
		float64(a.sent.media)/float64(model.MostImages),
	))
}
