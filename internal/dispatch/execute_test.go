package dispatch

import (
	"errors"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/tool"
)

func TestAnErrorHoldsOnlyText(t *testing.T) {
	mask, err := redact.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	d := &Dispatcher{Policy: &guard.Policy{Secrets: mask}}
	screenshot := tool.Result{Media: []tool.Media{{Type: "image/png", Data: []byte("pixels")}}}
	block := d.forModel(&call{id: "1"}, screenshot, errors.New("no such button"))
	if !block.IsError || len(block.Content) != 1 || !strings.Contains(block.Content[0].Text, "no such button\n[The image/png") {
		t.Errorf("got %+v", block)
	}
}
