package main

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/corral/corral"
)

type order struct {
	ID       int    `json:"id"`
	Item     string `json:"item"`
	Refunded bool   `json:"refunded"`
}

type refundInput struct {
	Order int `json:"order" jsonschema:"The order's id."`
}

// shop stands in for a database. Its tools take the user from the context and never
// from their input, which a misled model could fill with anyone's name.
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
		corral.NewTool(corral.ToolInfo{Name: "refund", Description: "Refund one order.", Destructive: true}, s.refund),
	}
}

func (s *shop) list(ctx context.Context, _ struct{}) ([]order, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders[userOf(ctx)]), nil
}

func (s *shop) refund(ctx context.Context, in refundInput) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.orders[userOf(ctx)]
	i := slices.IndexFunc(own, func(o order) bool { return o.ID == in.Order && !o.Refunded })
	if i < 0 {
		return "", fmt.Errorf("this customer has no order %d to refund", in.Order)
	}
	own[i].Refunded = true
	return "Refunded.", nil
}
