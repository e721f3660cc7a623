package engine

// Abilities is what a model can take, through one engine and on one server.
type Abilities struct {
	ContextTokens int64
	OutputTokens  int64 // in one reply
	// ResultBytes is the most text that one result should hold, so that the conversation
	// still fits. Zero sets no bound.
	ResultBytes            int
	Pictures, PDFs, Search bool
}
