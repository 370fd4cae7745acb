package api

import "time"

// Parked is work that always fails, and has been set aside.
type Parked struct {
	// Name is "owner/name#n", "owner/name" for a repository's own events, "app" for the App's, or a series of integration builds.
	Name string `json:"name"`
	// Lane is inbox, outbox or builds.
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
