package inbox

import "time"

// KindAdopt has a thread taken over from cms-bot, unless it has been.
const KindAdopt = "adopt"

// Adopt is a thread as it was listed at the moment of adoption. A later listing gives no head.
type Adopt struct {
	PullRequest bool      `json:"pull_request"`
	Head        string    `json:"head,omitempty"`
	Base        string    `json:"base,omitempty"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
}
