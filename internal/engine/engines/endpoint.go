package engines

import "github.com/corral/corral/internal/engine"

// Endpoint returns the provider's address and credentials, for relaying another program's model requests.
func (c *Choice) Endpoint() engine.Endpoint { return c.config.Endpoint }
