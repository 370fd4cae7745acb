package outbox

import (
	"context"
	"errors"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

// FinishKind ends the check runs that a merged or closed pull request has left unfinished.
var FinishKind = Kind[Finish]{
	Rules: Rules{Name: "finish-checks", Latest: true, WaitsFor: ChecksPermission, AfterRestore: Resend},
	Send:  sendFinish,
}

// Finish names the commits to look at, and what their runs are to say.
type Finish struct {
	Heads   []string `json:"heads"`
	Title   string   `json:"title"`
	Summary string   `json:"summary"`
}

// sendFinish asks GitHub which runs there are: a write that failed, or a second pull request on the commit, leaves some that nothing remembers.
func sendFinish(ctx context.Context, s *Sender, w Finish) error {
	thread, err := store.Get(ctx, s.outbox.Store, func(tx *store.Tx) (store.Thread, error) { return tx.Thread(s.Thread) })
	if err != nil || thread.Open {
		return err
	}
	for _, head := range w.Heads {
		runs, err := s.Client.UnfinishedChecks(ctx, head, checkName, forge.CheckExternalID(s.Thread.Number))
		if err != nil && !errors.Is(err, forge.ErrNoCommit) {
			return err
		}
		for _, id := range runs {
			if err := s.finishRun(ctx, head, id, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Sender) finishRun(ctx context.Context, head string, id int64, w Finish) error {
	// Anything but a failure or a cancellation would let another pull request on the commit past branch protection.
	check := forge.Check{Status: "completed", Conclusion: "cancelled", Title: w.Title, Summary: w.Summary}
	err := s.Call(ctx, func(ctx context.Context) error { return s.Client.UpdateCheck(ctx, id, check) })
	// Without an answer it may have ended all the same, and the next try would not list it.
	return errors.Join(err, s.Claim.Commit(ctx, func(tx *store.Tx) error { return forgetRun(tx, s.Thread.RepositoryID, head, id) }))
}

// forgetRun has the pull requests that are open on a commit write their check again, which the run that has ended may hide.
func forgetRun(tx *store.Tx, repositoryID int64, head string, id int64) error {
	_, err := tx.ChangeCheck(repositoryID, head, func(c *store.Check) {
		if c.RunID == id {
			c.RunID = 0
		}
	})
	open, openErr := tx.OpenWithHead(repositoryID, head)
	for _, number := range open {
		err = errors.Join(err, rerenderCheck(tx, store.ThreadID{RepositoryID: repositoryID, Number: number}))
	}
	return errors.Join(err, openErr)
}
