package mcp

import (
	"context"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// emptyCursor stands for the cursor "" inside the SDK. The specification says that "" is a cursor like any other,
// but the SDK reads it as no cursor, and cannot send it.
const emptyCursor = "corral/emptyCursor"

// explicitCursor is a request for a page that has its cursor even if that is empty.
type explicitCursor struct {
	*sdk.ListToolsParams
	Cursor string `json:"cursor"`
}

// restoreEmptyCursor is the middleware that sends "" in place of emptyCursor.
func restoreEmptyCursor(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		if params, ok := request.GetParams().(*sdk.ListToolsParams); ok && params != nil && params.Cursor == emptyCursor {
			session, _ := request.GetSession().(*sdk.ClientSession)
			request = &sdk.ClientRequest[*explicitCursor]{Session: session, Params: &explicitCursor{ListToolsParams: params}}
		}
		return next(ctx, method, request)
	}
}
