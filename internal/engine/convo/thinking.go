package convo

import "slices"

// WithoutThinking returns the messages less their thinking blocks, which stop being
// valid when anything before them changes. A message with nothing else in it is left out.
func WithoutThinking(messages []*Message) []*Message {
	kept := make([]*Message, 0, len(messages))
	for _, message := range messages {
		if slices.ContainsFunc(message.Blocks, Block.IsThinking) {
			blocks := slices.DeleteFunc(slices.Clone(message.Blocks), Block.IsThinking)
			message = &Message{Role: message.Role, Blocks: blocks}
		}
		if len(message.Blocks) > 0 {
			kept = append(kept, message)
		}
	}
	return kept
}
