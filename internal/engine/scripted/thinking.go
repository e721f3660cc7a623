package scripted

import (
	"crypto/sha256"
	"encoding"
	"encoding/json"
	"fmt"
	"hash"
	"strings"
)

// binding is what a thinking block is signed for: the system prompt, the tools, the
// earlier messages and the thinking block before it. Cache marks and key order are no part of it.
type binding struct {
	state    string // of the hash so far, saved so that a binding can be copied
	previous string
}

func newBinding(request *Request) (b binding) {
	b.write(request.protocol)
	b.add("system", request.System)
	for _, tool := range request.Tools {
		b.write(tool.Name, tool.Description, canonical(tool.Schema))
	}
	return b
}

// addMessage checks the message's thinking blocks, and binds what follows to the others.
func (b *binding) addMessage(message Message) error {
	for _, block := range message.Content {
		if block.Type != "thinking" {
			b.add(message.Role, Content{block})
		} else if err := b.verify(block); err != nil {
			return err
		}
	}
	return nil
}

func (b *binding) add(role string, content Content) {
	for _, block := range content {
		b.write(role, block.Type, block.Text, block.ID, block.Name, canonical(block.Input),
			block.ToolUseID, fmt.Sprint(block.IsError), block.Source.Data)
		b.add(role, block.Content)
	}
}

// write must keep giving the same digest, since the stored samples of runs hold signatures.
func (b *binding) write(fields ...string) {
	sum := b.hash()
	for _, field := range fields {
		fmt.Fprintf(sum, "%d:%s", len(field), field)
	}
	state, _ := sum.(encoding.BinaryMarshaler).MarshalBinary() // SHA-256 never fails to
	b.state = string(state)
}

func (b *binding) hash() hash.Hash {
	sum := sha256.New()
	if b.state != "" {
		_ = sum.(encoding.BinaryUnmarshaler).UnmarshalBinary([]byte(b.state)) // write saved it
	}
	return sum
}

// sign returns a signature of four parts: the signer, the text, the context and the block before.
func (b *binding) sign(signer, thinking string) string {
	return strings.Join([]string{signer, digest(thinking), b.context(), digest(b.previous)}, ".")
}

func (b *binding) context() string { return fmt.Sprintf("%.8x", b.hash().Sum(nil)) }

func (b *binding) verify(block Block) error {
	parts := strings.Split(block.Signature, ".")
	switch {
	case len(parts) != 4:
		return refusal("invalid `signature` in `thinking` block")
	case parts[1] != digest(block.Thinking):
		return refusal("`thinking` blocks cannot be modified")
	// The oldest blocks may be left out, but none from the middle.
	case parts[2] != b.context(), b.previous != "" && parts[3] != digest(b.previous):
		return refusal("Invalid `thinking` block. The block is bound to a different conversation.")
	}
	b.previous = block.Signature
	return nil
}

// refusal is an error in the API's own wording, which clients look for.
type refusal string

func (r refusal) Error() string { return string(r) }

func digest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

func canonical(data json.RawMessage) string {
	var value any
	if json.Unmarshal(data, &value) != nil {
		return string(data)
	}
	return encode(value)
}

func encode(value any) string {
	data, _ := json.Marshal(value) // only ever maps, lists and scalars
	return string(data)
}
