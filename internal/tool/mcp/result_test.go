package mcp

import (
	"bytes"
	"image"
	"image/png"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

func strip(t *testing.T, width int) *sdk.ImageContent {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		t.Fatal(err)
	}
	return &sdk.ImageContent{MIMEType: "image/jpeg", Data: data.Bytes()}
}

func TestImagesThatTheAPIWouldRefuseBecomeNotes(t *testing.T) {
	result := convert(&sdk.CallToolResult{Content: append(
		[]sdk.Content{strip(t, 8001), &sdk.ImageContent{MIMEType: "image/png", Data: []byte("<svg/>")}, &sdk.EmbeddedResource{},
			&sdk.ImageContent{Data: append(strip(t, 1).Data, secret...)}},
		slices.Repeat([]sdk.Content{strip(t, 8000)}, maxImages+1)...)}, newMask(t))
	has(t, result.Text, "8001 by 1 pixels", "holds a secret", "not a PNG", "may have 20 images")
	if len(result.Media) != maxImages || result.Media[0].Type != "image/png" {
		t.Errorf("got %d images", len(result.Media))
	}
}

func TestAStructuredResultIsShownOnce(t *testing.T) {
	for text, want := range map[string]string{
		``:                          `{"city":"Oslo","wind":7}`,
		`{"wind":7, "city":"Oslo"}`: `{"wind":7, "city":"Oslo"}`,
		`Wind 7 in Oslo`:            `Wind 7 in Oslo`,
		`Found one.`:                "Found one.\n" + `{"city":"Oslo","wind":7}`,
	} {
		answer := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: object{"city": "Oslo", "wind": 7.0}}
		if got := convert(answer, newMask(t)).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
