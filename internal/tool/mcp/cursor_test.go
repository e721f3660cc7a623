package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"
)

// paged answers tools/list with the page for the request's cursor, as JSON, and refuses any other cursor.
func paged(pages map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			ID     json.RawMessage
			Params struct{ Cursor json.RawMessage }
		}
		_ = json.Unmarshal(body, &request)
		page, known := pages[cmp.Or(string(request.Params.Cursor), "none")]
		if !known {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"bad cursor"}}`, request.ID)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		canned(false, map[string]string{"tools/list": page})(w, r)
	}
}

func TestAnEmptyCursor(t *testing.T) {
	page := func(name, next string) string {
		return fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":{"type":"object"}}],"nextCursor":%s}`, name, next)
	}
	for name, pages := range map[string]map[string]string{
		"leads to the next page":  {"none": page("a", `""`), `""`: page("b", "null")},
		"starts the list again":   {"none": page("a", `"2"`), `"2"`: page("b", `""`), `""`: page("a", `"2"`)},
		"leads to itself":         {"none": page("a", `""`), `""`: page("b", `""`)},
		"leads to an empty page":  {"none": page("a", `"2"`), `"2"`: page("b", `""`), `""`: `{"tools":[],"nextCursor":""}`},
		"is refused if sent back": {"none": page("a", `"2"`), `"2"`: page("b", `""`)},
	} {
		h := start(t, Options{}, listen(t, "crm", paged(pages)))
		if h.names() != "mcp__crm__a mcp__crm__b" || h.warned() != "" {
			t.Errorf("one that %s: the tools are %q, and the warnings %q", name, h.names(), h.warned())
		}
	}
	has(t, start(t, Options{}, listen(t, "crm", paged(map[string]string{"none": page("a", `"2"`)}))).warned(), "bad cursor")
}
