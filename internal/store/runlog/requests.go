package runlog

import (
	"encoding/json"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/runstore"
)

// Requests returns the usage of each request to the model, as far as the conversation can be read.
// The first release did not record it.
func (s Store) Requests(id string) (requests []convo.Usage) {
	keys, _ := s.keysFor(s.preview(runstore.Listed{ID: id})) // Read tells of a missing key, and Verify of damage
	logs := s.newLogs(id, keys)
	_ = logs.readConversation(func(data []byte) error {
		var line struct{ Facts Facts }
		err := json.Unmarshal(data, &line)
		if line.Facts.Usage.Turns > 0 {
			requests = append(requests, line.Facts.Usage)
		}
		return err
	})
	return requests
}
