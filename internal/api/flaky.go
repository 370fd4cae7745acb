package api

import (
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
)

// FlakyTests ranks tests by what they have cost in the last Days.
type FlakyTests struct {
	Days  int         `json:"days"`
	Items []FlakyTest `json:"items"`
	// More counts the cheaper ones that are left out.
	More int `json:"more,omitempty"`
}

// FlakyTest is a test that merged code has shown to be flaky, or that is in quarantine.
type FlakyTest struct {
	Repository string `json:"repository"`
	Test       string `json:"test"`
	// Runs counts those that it failed, had retried or caused, and CardSeconds is the card time of those jobs.
	Runs        int   `json:"runs"`
	CardSeconds int64 `json:"card_seconds"`
	// Flakes counts its evidence, of which Evidence has the newest.
	Flakes     int         `json:"flakes"`
	Evidence   []Flake     `json:"evidence"`
	Quarantine *Quarantine `json:"quarantine,omitempty"`
	// Command is the comment that ends its quarantine or, with a reason added, begins one.
	Command string `json:"command"`
}

// CardTime is CardSeconds as a duration.
func (t FlakyTest) CardTime() time.Duration { return time.Duration(t.CardSeconds) * time.Second }

// Flake is a failure of merged code that shows a test to be flaky.
type Flake struct {
	Run int64 `json:"run"`
	Job int64 `json:"job"`
	ci.JobKey
	// Source is ib, retry or investigation.
	Source   string    `json:"source"`
	Headline string    `json:"headline,omitempty"`
	FailedAt time.Time `json:"failed_at"`
}

// Quarantine keeps a test's failures from rejecting, if they have a known cause.
type Quarantine struct {
	By     string `json:"by"`
	Reason string `json:"reason"`
	// Until is its last day, in UTC.
	Until string `json:"until"`
	// Thread is where it was asked for, and Passes counts the integration builds in a row that the test has passed.
	// A run's failure has neither.
	Thread int `json:"thread,omitempty"`
	Passes int `json:"passes,omitempty"`
}
