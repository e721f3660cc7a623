package mcp

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"slices"
	"strings"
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
	written, err := json.Marshal(&sdk.CallToolResult{Content: append(
		[]sdk.Content{strip(t, 8001), &sdk.ImageContent{MIMEType: "image/png", Data: []byte("<svg/>")}, &sdk.EmbeddedResource{}},
		slices.Repeat([]sdk.Content{strip(t, 8000)}, maxImages+1)...)})
	if err != nil {
		t.Fatal(err)
	}
	result := convert(written, newMask(t))
	has(t, result.Text, "8001 by 1 pixels", "not a PNG", "may have 20 images")
	if len(result.Media) != maxImages || result.Media[0].Type != "image/png" {
		t.Errorf("got %d images", len(result.Media))
	}
}

func TestAStructuredResultIsShownUnlessItRepeatsTheText(t *testing.T) {
	const oslo = `{"city":"Oslo","wind":7}`
	for _, c := range []struct {
		texts      []string
		structured string
		shown      bool
	}{
		{nil, oslo, true},
		{[]string{`{"wind":7, "city":"Oslo"}`}, oslo, false},
		{[]string{"Found one.", oslo}, oslo, false},
		{[]string{`{"status":"ok"}`}, oslo, true},
		{[]string{"Wind 17 in Oslo"}, oslo, true},
		{[]string{"calm"}, `{"result":"calm"}`, false},
		{[]string{"calm", oslo}, `{"result":["calm",` + oslo + `]}`, false},
		{[]string{`{"id":1234567890123456800}`}, `{"id":1234567890123456789}`, true},
	} {
		answer := &sdk.CallToolResult{StructuredContent: json.RawMessage(c.structured)}
		for _, text := range c.texts {
			answer.Content = append(answer.Content, &sdk.TextContent{Text: text})
		}
		want := c.texts
		if c.shown {
			want = append(want, c.structured)
		}
		written, err := json.Marshal(answer)
		if got := convert(written, newMask(t)).Text; err != nil || got != strings.Join(want, "\n") {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add(`{"content":[{"type":"text","text":"[1]"},null,{"type":"resource"}],"structuredContent":{"a":[1]}}`)
	mask := newMask(f)
	f.Fuzz(func(t *testing.T, written string) {
		if result := convert([]byte(written), mask); len(result.Media) > maxImages {
			t.Errorf("got %d images", len(result.Media))
		}
	})
}
