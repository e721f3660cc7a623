package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/content/picture"
	"github.com/corral/corral/internal/text/plainjson"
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

func convert(answer *sdk.CallToolResult, mask *redact.Redactor) tool.Result {
	out := output{mask: mask}
	for _, content := range answer.Content {
		out.add(content)
	}
	text := strings.Join(out.texts, "\n")
	if answer.StructuredContent != nil && out.media == nil {
		text = withStructured(text, answer.StructuredContent)
	}
	return tool.Result{Text: text, Media: out.media}
}

func (o *output) add(content sdk.Content) {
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
		o.note("Content of another kind is left out")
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
	mediaType, _, err := picture.Check(data)
	switch {
	case err != nil:
		o.note("Left out: %v", err)
	case len(o.media) == maxImages || o.bytes+len(data) > picture.MaxBytes:
		o.note("Left out: one result may have %d images, of %g MB in all", maxImages, picture.MaxBytes/1e6)
	case len(o.mask.Spans(data)) > 0:
		o.note("Left out: the image holds a secret, which cannot be masked there")
	default:
		o.media = append(o.media, tool.Media{Type: mediaType, Data: data})
		o.bytes += len(data)
	}
}

// withStructured adds the structured result, unless the text is a copy of it, as it mostly is.
func withStructured(text string, structured any) string {
	if len(text) > tool.MaxText || json.Valid([]byte(text)) && strings.ContainsAny(text, "{[") {
		return text
	}
	encoded, err := plainjson.Marshal(structured)
	if err != nil || text != "" && len(encoded) <= 2*tool.MaxText && holds(text, structured) {
		return text
	}
	return strings.TrimPrefix(text+"\n"+string(encoded), "\n")
}

// holds reports whether each of the values within value is in the text.
func holds(text string, value any) bool {
	switch value := value.(type) {
	case object:
		return holds(text, slices.Collect(maps.Values(value)))
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !holds(text, item) })
	}
	return strings.Contains(text, fmt.Sprint(value))
}
