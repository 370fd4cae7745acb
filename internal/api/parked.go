package api

import "time"

// Parked is work that always fails, and has been set aside.
type Parked struct {
	// Name is "owner/name#n", "owner/name" for a repository's own events, "app" for the App's, or a series of integration builds.
	Name string `json:"name"`
	// Lane is inbox, outbox, veto, builds or jenkins.
	Lane     string    `json:"lane"`
	Since    time.Time `json:"since"`
	NextTry  time.Time `json:"next_try"`
	Failures int       `json:"failures"`
	Error    string    `json:"error"`
}

// Retry asks for another try of what is parked under a name, or of all of it.
type Retry struct {
	Name string `json:"name,omitempty"`
	All  bool   `json:"all,omitempty"`
}

// Waiting is an event that a thread has not read yet, or a write that it has not sent.
type Waiting struct {
	// ID is "event-" or "write-", and a number.
	ID string `json:"id"`
	// Lane is inbox, outbox or veto.
	Lane  string    `json:"lane"`
	Kind  string    `json:"kind"`
	Since time.Time `json:"since"`
	// Error is the lane's last one. It is set on the items that may have caused it.
	Error string `json:"error,omitempty"`
}

// Discard asks for one thing that waits under a name to be given up.
type Discard struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// Discarded is what was given up, and what follows from that.
type Discarded struct {
	Waiting
	Consequence string `json:"consequence"`
}
