package api

import "time"

// Reason is the body of a request to pause a flavour or to drain a runner.
type Reason struct {
	Reason string `json:"reason"`
}

// Done is the answer to a change that has nothing else to tell.
type Done struct{}

// Flavour is a configured kind of card, and how it stands.
type Flavour struct {
	Name     string `json:"name"`
	Brand    string `json:"brand"`
	Arch     string `json:"arch,omitempty"`
	OnDemand bool   `json:"on_demand"`
	// Cards counts the healthy ones on live runners that are not drained.
	Cards int    `json:"cards"`
	Pause *Pause `json:"pause,omitempty"`
}

// Pause says why a flavour's jobs stay in the queue.
type Pause struct {
	Flavour string    `json:"flavour"`
	Reason  string    `json:"reason"`
	By      string    `json:"by"`
	Since   time.Time `json:"since"`
}
