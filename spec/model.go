package spec

// ModelSettings describe the main agent's model. Set them for a model that Corral does not know, or to use less
// than the model offers.
type ModelSettings struct {
	// ContextTokens is the size of the context window. By default Corral infers it from the model's family, or asks
	// the server.
	ContextTokens int `json:"contextTokens,omitempty" yaml:"contextTokens,omitempty"`
	// MaxOutputTokens limits the length of one reply, including its reasoning.
	MaxOutputTokens int `json:"maxOutputTokens,omitempty" yaml:"maxOutputTokens,omitempty"`
	// Effort is the reasoning effort: none, minimal, low, medium, high, xhigh or max. Each model supports only some
	// of these.
	Effort string `json:"effort,omitempty" yaml:"effort,omitempty"`
	// Prices override the model's list prices, or supply prices that Corral does not know.
	Prices *Prices `json:"prices,omitempty" yaml:"prices,omitempty"`
}

// Prices are in US dollars per million tokens.
type Prices struct {
	// Input is the price of input that is not cached.
	Input float64 `json:"input" yaml:"input"`
	// Output is the price of output, reasoning included.
	Output float64 `json:"output" yaml:"output"`
	// CacheRead is the price of input that is read from the prompt cache. The default is the Input price.
	CacheRead float64 `json:"cacheRead,omitempty" yaml:"cacheRead,omitempty"`
	// CacheWrite is the price of input that is written to the prompt cache. The default is 1.25 times the Input
	// price.
	CacheWrite float64 `json:"cacheWrite,omitempty" yaml:"cacheWrite,omitempty"`
}
