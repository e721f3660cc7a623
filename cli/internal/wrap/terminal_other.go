//go:build !linux

package wrap

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
)

func lendTerminal(net.Listener, *os.File, io.Writer, func()) (func(), error) {
	return nil, errors.ErrUnsupported
}

// InTerminal fails, since only Linux has the sandbox.
func InTerminal(context.Context, []string) error { return errors.ErrUnsupported }
