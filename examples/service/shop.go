package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/corral/corral"
)

type order struct {
	ID     int    `json:"id"`
	Item   string `json:"item"`
	Refund string `json:"refund,omitempty"` // the key of the call that made it
}

type refundInput struct {
	Order  int    `json:"order" minimum:"1" jsonschema:"The order's id."`
	Reason string `json:"reason"`
}

// shop stands in for a database and a payments service, and forgets all when the process ends.
// Its tools take the user from the call and never from its input, which a misled model could
// fill with anyone's name.
type shop struct {
	mu     sync.Mutex
	orders map[string][]order // by user
}

func newShop() *shop {
	return &shop{orders: map[string][]order{
		"north": {{ID: 17, Item: "barometer"}},
		"south": {{ID: 23, Item: "compass"}},
	}}
}

func (s *shop) tools() []corral.Tool {
	return []corral.Tool{
		corral.NewTool(corral.ToolInfo{Name: "list_orders", Description: "List the customer's orders.", ReadOnly: true}, s.list),
		corral.NewTool(corral.ToolInfo{Name: "refund", Description: "Refund one order.", Destructive: true, Idempotent: true}, s.refund),
	}
}

func (s *shop) list(ctx context.Context, _ struct{}) ([]order, error) {
	call, _ := corral.CallOf(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders[call.Tenant]), nil
}

// refund is idempotent: a call that is run again after a crash has the same key, and pays nothing more.
func (s *shop) refund(ctx context.Context, in refundInput) (string, error) {
	call, _ := corral.CallOf(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.orders[call.Tenant]
	i := slices.IndexFunc(own, func(o order) bool { return o.ID == in.Order && (o.Refund == "" || o.Refund == call.Key) })
	if i < 0 {
		return "", fmt.Errorf("this customer has no order %d to refund", in.Order)
	}
	own[i].Refund = call.Key
	return "Refunded.", nil
}
