package bot

import (
	"encoding/json"
	"time"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/internal/queue"
	"github.com/pleasetest/pleasetest/internal/store"
	"github.com/pleasetest/pleasetest/labels"
)

// The kinds of letter in an inbox. They and their bodies are stored data.
const (
	// webhookPrefix is followed by the name of GitHub's event.
	webhookPrefix = "github:"

	letterTick         = "tick"
	letterRefresh      = "refresh"
	letterReloaded     = "reloaded"
	letterRunEnded     = "run-ended"
	letterOther        = "other"
	letterRerun        = "rerun"
	letterMerged       = "merged"
	letterMergeRefused = "merge-refused"
	// letterCheckOverwritten says that the check may no longer show the verdict.
	letterCheckOverwritten = "check-overwritten"
)

type refreshLetter struct {
	PullRequest bool `json:"pull_request"`
}

type runEndedLetter struct {
	Run            int      `json:"run"`
	Round          int      `json:"round"`
	Passed         bool     `json:"passed,omitempty"`
	Cancelled      bool     `json:"cancelled,omitempty"`
	FailedFlavours []string `json:"failed_flavours,omitempty"`
}

type otherLetter struct {
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	State  string `json:"state"`
}

type rerunLetter struct {
	UserID int64  `json:"user_id"`
	Login  string `json:"login"`
	Head   string `json:"head"`
}

type mergedLetter struct {
	Head string `json:"head"`
}

type mergeRefusedLetter struct {
	Head   string `json:"head"`
	Reason string `json:"reason"`
}

// post puts a letter in a thread's inbox, to be read at once.
func post[T any](tx *store.Tx, id store.ThreadID, kind string, letter T) error {
	body, err := json.Marshal(letter)
	if err != nil {
		return err
	}
	return tx.Post(id, kind, body, time.Time{})
}

func poke(tx *store.Tx, id store.ThreadID) error { return tx.Post(id, letterTick, nil, time.Time{}) }

func decode[T any](body []byte) (T, error) {
	var value T
	err := json.Unmarshal(body, &value)
	return value, err
}

// onRunChange tells a thread of its run's progress, in the transaction that made it.
func (b *Bot) onRunChange(tx *store.Tx, change queue.Change) error {
	if change.Owner.Kind != queue.OwnerThread {
		return nil
	}
	id := store.ThreadID{RepositoryID: change.Owner.RepositoryID, Number: change.Owner.Number}
	if !change.Ended {
		return poke(tx, id)
	}
	run, err := b.queue.RunByID(tx, change.RunID)
	if err != nil {
		return err
	}
	letter := runEndedLetter{
		Run: change.Owner.Sequence, Round: change.Round,
		Passed: run.Outcome == queue.OutcomePassed, Cancelled: run.Outcome == queue.OutcomeCancelled,
	}
	for _, job := range run.Jobs {
		if job.Flavour != "" && job.Outcome != queue.OutcomePassed && job.Outcome != queue.OutcomeSkipped {
			letter.FailedFlavours = append(letter.FailedFlavours, job.Flavour)
		}
	}
	return post(tx, id, letterRunEnded, letter)
}

// tellWatchers passes on that a pull request has closed, reopened or merged.
func tellWatchers(tx *store.Tx, ref commands.Ref, state labels.ThreadState) error {
	watchers, err := tx.Watchers(ref.String())
	if err != nil {
		return err
	}
	for _, id := range watchers {
		if err := post(tx, id, letterOther, otherLetter{Repo: ref.Repo, Number: ref.Number, State: string(state)}); err != nil {
			return err
		}
	}
	return nil
}
