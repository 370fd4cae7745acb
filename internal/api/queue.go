package api

import "time"

// QueueFlavour is the queue for one kind of card, or under the name "cpu" for none.
type QueueFlavour struct {
	Name     string `json:"name"`
	Arch     string `json:"arch,omitempty"`
	OnDemand bool   `json:"on_demand"`
	// Paused is the reason for a pause, if there is one.
	Paused      string    `json:"paused,omitempty"`
	PausedSince time.Time `json:"paused_since,omitzero"`
	// Queued counts jobs up to a limit, and MoreQueued is set beyond it.
	Queued     int  `json:"queued"`
	MoreQueued bool `json:"more_queued"`
	Running    int  `json:"running"`
	// Runners are live and not drained. Cards and UnfitCards are theirs.
	Runners    int `json:"runners"`
	Cards      int `json:"cards"`
	UnfitCards int `json:"unfit_cards"`
	// DrainedCards are all of the flavour's. Those of live runners are among the UnfitCards.
	DrainedCards []CardDrain `json:"drained_cards"`
	// BusyPercent is how much of their time in the last 7 days the cards ran scripts. It is absent if there were none.
	BusyPercent *int `json:"busy_percent,omitempty"`
	// Waits are those hours of the last day in which a job started, oldest first.
	Waits []HourOfWaits `json:"waits"`
}

// CardDrain says why one card gets no jobs.
type CardDrain struct {
	Runner string `json:"runner"`
	Card   string `json:"card"`
	Reason string `json:"reason"`
	// Run shows the evidence. It is absent for an admin's drain, and if the viewer may not see it.
	Run   int64     `json:"run,omitempty"`
	Since time.Time `json:"since"`
}

// HourOfWaits is how long the jobs that started in one hour had waited.
type HourOfWaits struct {
	Hour           time.Time `json:"hour"`
	Jobs           int       `json:"jobs"`
	MedianSeconds  float64   `json:"median_seconds"`
	LongestSeconds float64   `json:"longest_seconds"`
}

// QueueJob is a job that waits for a runner, or that one works on.
type QueueJob struct {
	// Place counts from 1 among the queued jobs of a flavour.
	Place int `json:"place,omitempty"`
	// Private is set for a job that the viewer may not see. All below is then left out.
	Private bool   `json:"private"`
	ID      int64  `json:"id,omitempty"`
	Run     int64  `json:"run,omitempty"`
	Stage   string `json:"stage,omitempty"`
	// Part names its matrix cell and shard.
	Part        string `json:"part,omitempty"`
	Repository  string `json:"repository,omitempty"`
	PullRequest int    `json:"pull_request,omitempty"`
	// LastProblem is why a queued job's last attempt gave no result, and RetryAt the time before which it gets no other.
	LastProblem string    `json:"last_problem,omitempty"`
	RetryAt     time.Time `json:"retry_at,omitzero"`
	// IB is set for a job of an integration build.
	IB        bool   `json:"ib,omitempty"`
	Requester string `json:"requester,omitempty"`
	Urgent    bool   `json:"urgent,omitempty"`
	// Investigates is set for a job of a trial, to the run whose failure it looks into.
	Investigates int64 `json:"investigates,omitempty"`
	Placement
	// Since is when it was queued, or when it started.
	Since time.Time `json:"since,omitzero"`
}

// QueueRunner is what anyone may know of a runner.
type QueueRunner struct {
	Name string `json:"name"`
	// State is idle, running, disk_full, stopping, drained or offline.
	State string `json:"state"`
	// LastSeen is given for one that is offline.
	LastSeen    time.Time   `json:"last_seen,omitzero"`
	DrainReason string      `json:"drain_reason,omitempty"`
	Simulated   bool        `json:"simulated"`
	Problems    []string    `json:"problems"`
	Cards       []QueueCard `json:"cards"`
	Jobs        []QueueJob  `json:"jobs"`
}

// QueueCard is one GPU of a runner.
type QueueCard struct {
	Flavour   string `json:"flavour"`
	MemoryMiB int64  `json:"memory_mib,omitempty"`
	Busy      bool   `json:"busy"`
	// Problem says why it is given no job.
	Problem string `json:"problem,omitempty"`
	Drained bool   `json:"drained,omitempty"`
}

// Reason is the body of a request to pause a flavour or to drain a runner or a card.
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
