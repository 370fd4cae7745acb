package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// Runner is a runner as it last described itself.
type Runner struct {
	Name string `json:"name"`
	// Token is the name of its token.
	Token      string    `json:"token"`
	Live       bool      `json:"live"`
	LastSeen   time.Time `json:"last_seen"`
	Version    string    `json:"version,omitempty"`
	Tags       []string  `json:"tags,omitempty"`
	Simulated  bool      `json:"simulated,omitempty"`
	Containers bool      `json:"containers,omitempty"`
	// Stopping is set for one that takes no more jobs, and exits when those that it has are over. It is not Live.
	Stopping    bool   `json:"stopping,omitempty"`
	Drained     bool   `json:"drained"`
	DrainReason string `json:"drain_reason,omitempty"`
	// Cards are healthy unless they have a Problem.
	Cards        []protocol.Card   `json:"cards,omitempty"`
	DrainedCards []CardDrain       `json:"drained_cards,omitempty"`
	Environment  map[string]string `json:"environment,omitempty"`
	Problems     []string          `json:"problems,omitempty"`
	// DiskFull says that it takes no job until it has room. The first of Problems has the figures.
	DiskFull  bool                 `json:"disk_full,omitempty"`
	Unlimited []protocol.Unlimited `json:"unlimited,omitempty"`
	Jobs      []HeldJob            `json:"jobs,omitempty"`
}

// HeldJob is a job that a runner is working on.
type HeldJob struct {
	Run     int64 `json:"run"`
	Job     int64 `json:"job"`
	Attempt int64 `json:"attempt"`
	ci.JobKey
	Cards     []string  `json:"cards,omitempty"`
	StartedAt time.Time `json:"started_at"`
}

// runnerReport is what a runner last said of itself. Its JSON form is stored data.
type runnerReport struct {
	Version     string               `json:"version,omitempty"`
	Tags        []string             `json:"tags,omitempty"`
	Simulated   bool                 `json:"simulated,omitempty"`
	Containers  bool                 `json:"containers,omitempty"`
	Leaving     bool                 `json:"leaving,omitempty"`
	Cards       []protocol.Card      `json:"cards,omitempty"`
	Environment map[string]string    `json:"environment,omitempty"`
	Problems    []string             `json:"problems,omitempty"`
	Released    []int64              `json:"released,omitempty"`
	DiskFull    bool                 `json:"disk_full,omitempty"`
	Unlimited   []protocol.Unlimited `json:"unlimited,omitempty"`
}

func reportOf(c protocol.Claim) runnerReport {
	return runnerReport{
		Version: c.Version, Tags: c.Tags, Simulated: c.Simulated, Containers: c.Containers, Leaving: c.Leaving,
		Cards: c.Cards, Environment: c.Environment, Problems: c.Problems, Released: c.Released, DiskFull: c.DiskFull, Unlimited: c.Unlimited,
	}
}

// Runners lists the runners by name, the unresponsive ones too. Last come those of which only a drained card is known.
func (q *Queue) Runners(tx *store.Tx) ([]Runner, error) {
	rows, rowsErr := tx.Runners()
	drains, drainsErr := cardDrains(tx)
	runners, err := store.Convert(rows, cmp.Or(rowsErr, drainsErr), func(row store.Runner) (Runner, error) { return describeRunner(tx, row, drains) })
	return withUnlistedDrains(runners, drains), err
}

func describeRunner(tx *store.Tx, row store.Runner, drains []CardDrain) (Runner, error) {
	report, err := decode[runnerReport](row.Report)
	if err != nil {
		return Runner{}, err
	}
	attempts, err := tx.HeldJobs(row.ID)
	held, err := store.Convert(attempts, err, heldJob)
	for i, job := range held {
		if slices.Contains(report.Released, job.Attempt) {
			held[i].Cards = nil
		}
	}
	return Runner{
		Name: row.Name, Token: row.Token, Live: !report.Leaving && tx.Now().Sub(row.SeenAt) <= liveFor, LastSeen: row.SeenAt,
		Version: report.Version, Tags: report.Tags, Simulated: report.Simulated, Containers: report.Containers,
		Stopping: report.Leaving && len(held) > 0,
		Drained:  row.DrainReason != "", DrainReason: row.DrainReason,
		Cards: markDrained(drains, row.Name, report.Cards), DrainedCards: drainsOf(drains, row.Name, report.Cards),
		Environment: report.Environment, Problems: report.Problems, Jobs: held,
		DiskFull: report.DiskFull, Unlimited: report.Unlimited,
	}, err
}

func heldJob(row store.HeldJob) (HeldJob, error) {
	cards, err := decode[[]string](row.Cards)
	return HeldJob{Run: row.RunID, Job: row.JobID, Attempt: row.AttemptID, JobKey: row.JobKey, Cards: cards, StartedAt: row.StartedAt}, err
}

// Drain gives the runners of that name no more jobs, even after a restart. Those
// that they have finish. For an unknown name the error wraps store.ErrNotFound.
func (q *Queue) Drain(tx *store.Tx, name, reason string) error {
	tx.Notify(topicQueue)
	if err := tx.SetDrain(safetext.OneLine(name, maxNameBytes), drainReason(reason)); err != nil {
		return fmt.Errorf("a runner named %.60q: %w", name, err)
	}
	return nil
}

// Undrain ends a drain, but not those of single cards. Without one, the error wraps store.ErrNotFound.
func (q *Queue) Undrain(tx *store.Tx, name string) error {
	tx.Notify(topicQueue)
	if err := tx.DeleteDrain(safetext.OneLine(name, maxNameBytes)); err != nil {
		return fmt.Errorf("a drained runner named %.60q: %w", name, err)
	}
	return nil
}
