//go:build !linux

package sandbox

import (
	"errors"
	"net"
)

// Network is a network namespace that several programs share. Only Linux has them.
type Network struct{}

// Close does nothing.
func (*Network) Close() {}

// Listen fails.
func (*Network) Listen(uint16) (net.Listener, error) { return nil, errors.ErrUnsupported }

// Dial fails.
func (*Network) Dial(uint16) (net.Conn, error) { return nil, errors.ErrUnsupported }
