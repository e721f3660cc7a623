package mcp

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/imagefile"
	"github.com/corral/corral/internal/tool"
)

// maxImages is the most images of one result. Together they may be as large as one.
const maxImages = 20

// output collects what the model gets of a server's answer.
type output struct {
	mask  *redact.Redactor
	texts []string
	media []tool.Media
	bytes int
}

// answer is the result of a call as its server wrote it.
type answer struct {
	Content           json.RawMessage
	StructuredContent json.RawMessage
}

// convert never fails, since the call has had its effect. What cannot be passed on becomes a note.
func convert(written []byte, mask *redact.Redactor) tool.Result {
	var parts answer
	_ = json.Unmarshal(written, &parts) // an answer with neither part is empty
	var blocks []json.RawMessage
	if parts.Content != nil && json.Unmarshal(parts.Content, &blocks) != nil {
		blocks = []json.RawMessage{parts.Content}
	}
	out := output{mask: mask}
	for _, block := range blocks {
		out.add(block)
	}
	var structured bytes.Buffer
	if json.Compact(&structured, parts.StructuredContent) == nil && structured.String() != "null" {
		out.structured(structured.Bytes())
	}
	return tool.Result{Text: strings.Join(out.texts, "\n"), Media: out.media, Structured: parts.StructuredContent}
}

func (o *output) add(block json.RawMessage) {
	// The SDK decodes a block only as part of a result.
	var result sdk.CallToolResult
	var content sdk.Content
	if result.UnmarshalJSON(slices.Concat([]byte(`{"content":[`), block, []byte(`]}`))) == nil && len(result.Content) == 1 {
		content = result.Content[0]
	}
	switch content := content.(type) {
	case *sdk.TextContent:
		o.texts = append(o.texts, content.Text)
	case *sdk.ImageContent:
		o.image(content.Data)
	case *sdk.AudioContent:
		o.note("Audio (%s, %d bytes) is left out: the model cannot hear it", content.MIMEType, len(content.Data))
	case *sdk.ResourceLink:
		o.note("%s", strings.TrimSpace(fmt.Sprintf("Resource %q at %s %s", cmp.Or(content.Title, content.Name), content.URI, content.Description)))
	case *sdk.EmbeddedResource:
		o.resource(cmp.Or(content.Resource, &sdk.ResourceContents{}))
	default:
		var unknown struct{ Type string }
		_ = json.Unmarshal(block, &unknown)
		o.note("Content of the type %.100q is left out: it is unknown or malformed", o.mask.String(unknown.Type))
	}
}

func (o *output) note(format string, args ...any) {
	o.texts = append(o.texts, "["+fmt.Sprintf(format, args...)+"]")
}

func (o *output) resource(resource *sdk.ResourceContents) {
	o.note("Resource %s", resource.URI)
	switch {
	case resource.Text != "":
		o.texts = append(o.texts, resource.Text)
	case strings.HasPrefix(resource.MIMEType, "text/") && utf8.Valid(resource.Blob):
		o.texts = append(o.texts, string(resource.Blob))
	case strings.HasPrefix(resource.MIMEType, "image/"):
		o.image(resource.Blob)
	case len(resource.Blob) > 0:
		o.note("Its content (%s, %d bytes) is left out: it is not text or an image", resource.MIMEType, len(resource.Blob))
	}
}

func (o *output) image(data []byte) {
	mediaType, _, err := imagefile.Check(data)
	switch {
	case err != nil:
		o.note("Left out: %v", err)
	case len(o.media) == maxImages || o.bytes+len(data) > imagefile.MaxBytes:
		o.note("Left out: one result may have %d images, of %g MB in all", maxImages, imagefile.MaxBytes/1e6)
	default:
		o.media = append(o.media, tool.Media{Type: mediaType, Data: data})
		o.bytes += len(data)
	}
}

// structured adds the structured result, unless it only repeats the rest, as it mostly does.
func (o *output) structured(encoded []byte) {
	repeatsImage := slices.ContainsFunc(o.media, func(image tool.Media) bool {
		return bytes.Contains(encoded, []byte(base64.StdEncoding.EncodeToString(image.Data)))
	})
	if repeatsImage {
		return
	}
	value, _ := decodeExact(encoded)
	if !repeats(value, o.texts) {
		o.texts = append(slices.DeleteFunc(o.texts, func(text string) bool { return text == "" }), string(encoded))
	}
}

// repeats reports whether a value is one of the texts, as such or as JSON.
// Some SDKs put it under a lone key, and send each item of a list as a text of its own.
func repeats(value any, texts []string) bool {
	same := func(value any, text string) bool {
		written, err := decodeExact([]byte(text))
		return value == any(text) || err == nil && reflect.DeepEqual(written, value)
	}
	candidates := []any{value}
	if wrapper, ok := value.(object); ok && len(wrapper) == 1 {
		candidates = slices.AppendSeq(candidates, maps.Values(wrapper))
	}
	return slices.ContainsFunc(candidates, func(candidate any) bool {
		if items, ok := candidate.([]any); ok && len(items) > 0 && slices.EqualFunc(items, texts, same) {
			return true
		}
		return slices.ContainsFunc(texts, func(text string) bool { return same(candidate, text) })
	})
}

// decodeExact decodes one JSON value, and keeps its numbers as they are written.
func decodeExact(data []byte) (value any, err error) {
	if !json.Valid(data) {
		return nil, errors.New("it is not JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&value)
	return value, err
}
