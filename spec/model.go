package spec

// ModelSettings describe the agent's own model, where Corral does not know it or should not use all of it.
type ModelSettings struct {
	// ContextTokens is the size of the context. By default it goes by the model's family, or the server is asked.
	ContextTokens int `json:"contextTokens,omitempty" yaml:"contextTokens,omitempty"`
	// MaxOutputTokens bounds one reply, its reasoning included.
	MaxOutputTokens int `json:"maxOutputTokens,omitempty" yaml:"maxOutputTokens,omitempty"`
	// Effort is how hard the model thinks: none, minimal, low, medium, high, xhigh or max. Each model takes only some.
	Effort string `json:"effort,omitempty" yaml:"effort,omitempty"`
	// Prices replace the list prices, or supply them.
	Prices *Prices `json:"prices,omitempty" yaml:"prices,omitempty"`
}

// Prices are in dollars for a million tokens.
type Prices struct {
	// Input is the price of input that is not cached.
	Input float64 `json:"input" yaml:"input"`
	// Output is the price of output, reasoning included.
	Output float64 `json:"output" yaml:"output"`
	// CacheRead is the price of input that comes from the cache. By default it is that of Input.
	CacheRead float64 `json:"cacheRead,omitempty" yaml:"cacheRead,omitempty"`
	// CacheWrite is the price of input that goes into the cache. By default it is 1.25 times that of Input.
	CacheWrite float64 `json:"cacheWrite,omitempty" yaml:"cacheWrite,omitempty"`
}
