package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// The kinds of check. Both are enqueued by EnqueueCheck, which tells them apart.
var (
	CheckKind = checkKind(store.WriteCheck)
	VetoKind  = checkKind(store.WriteVeto)
)

func checkKind(name string) Kind[Check] {
	return Kind[Check]{Rules: Rules{Name: name, Latest: true, WaitsFor: ChecksPermission, ShowsState: true, AfterRestore: Drop}, Send: sendChecks}
}

// Check is the check run that a commit should show.
type Check struct {
	Head    string `json:"head"`
	Verdict string `json:"verdict"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Text    string `json:"text,omitempty"`
	// Shared is set while another open pull request has the same head.
	Shared bool `json:"shared,omitempty"`
	// Queued goes with it, so that it can be a veto too. It may go alone, with an empty Head.
	Queued *Queued `json:"queued,omitempty"`
}

func (w Check) isGreen() bool { return wording.Verdict(w.Verdict) == wording.Green }

// checkName is what branch protection requires.
const checkName = "pleasetest"

const (
	// checkLife is under the 14 days after which GitHub ends an unfinished run as stale.
	checkLife = 13 * 24 * time.Hour
	// landsWithin is how long after its start a write without an answer may still take effect.
	landsWithin = 3 * SendTimeout
)

// errObsolete says that a check must not be sent any more.
var errObsolete = errors.New("a newer check has replaced this one")

// checkTry is one write of a check. A veto does not wait for a green write in flight,
// so each is recorded at its start and its end, and a veto that may have lost the race is repeated.
type checkTry struct {
	Check
	startedAt time.Time
	// before is what was known of the commit's check at the start.
	before store.Check
}

func sendCheck(ctx context.Context, s *Sender, w Check) error {
	err := s.tryCheck(ctx, w)
	if forge.IsRefusal(err) && !errors.Is(err, forge.ErrNoCommit) && s.write.Kind == store.WriteVeto && s.checkPermission(ctx) == nil {
		// GitHub may object to the text, and the verdict matters more.
		w.Title, w.Summary, w.Text = checkName, "See the status comment.", ""
		err = s.tryCheck(ctx, w)
	}
	return err
}

func (s *Sender) tryCheck(ctx context.Context, w Check) error {
	var try checkTry
	err := s.commit(ctx, func(tx *store.Tx) (err error) {
		if err := s.mayTryCheck(tx, w); err != nil {
			return err
		}
		if err := s.spend(tx, otherCost); err != nil {
			return err
		}
		try, err = s.beginCheck(tx, w, time.Time{})
		return err
	})
	switch {
	case errors.Is(err, errObsolete):
		return nil
	case err != nil:
		return err
	}
	return s.putCheck(ctx, try)
}

func (s *Sender) mayTryCheck(tx *store.Tx, w Check) error {
	switch current, err := tx.Desired(s.Thread, s.write.Kind); {
	case store.IgnoreNotFound(err) != nil:
		return err
	case current.ID != s.write.ID || current.Version != s.write.Version:
		return errObsolete
	}
	if wording.Verdict(w.Verdict) == wording.Void {
		// A closed pull request's check may have waited so long that another has been opened on its commit.
		if open, err := tx.OpenWithHead(s.Thread.RepositoryID, w.Head); err != nil {
			return err
		} else if len(open) > 0 {
			return errObsolete
		}
	}
	// A merge's green must not let another pull request on the commit past, even for a moment.
	if s.write.Kind != store.WriteVeto || w.Shared {
		return nil
	}
	check, err := tx.Check(s.Thread.RepositoryID, w.Head)
	if check.MergingUntil.After(tx.Now()) {
		return pacedError{check.MergingUntil}
	}
	return store.IgnoreNotFound(err)
}

// beginCheck records that a write is about to be sent. Vetoes wait until mergingUntil, unless that is zero.
func (s *Sender) beginCheck(tx *store.Tx, w Check, mergingUntil time.Time) (try checkTry, err error) {
	try = checkTry{Check: w, startedAt: tx.Now()}
	try.before, err = tx.ChangeCheck(s.Thread.RepositoryID, w.Head, func(c *store.Check) {
		// Until the answer comes, the newest run is not known.
		c.RunID = 0
		if w.isGreen() {
			c.Green, c.GreenWrites, c.GreenLandsBy, c.MergingUntil = true, c.GreenWrites+1, tx.Now().Add(landsWithin), mergingUntil
		}
	})
	if old := s.shown; try.before == (store.Check{RepositoryID: s.Thread.RepositoryID, Head: w.Head}) && old.CheckHead == w.Head && !old.CheckShared && !s.write.Tried {
		try.before.RunID, try.before.RunAt = old.CheckID, old.CheckAt
	}
	return try, err
}

// putCheck makes a write that has been begun, and records its end.
func (s *Sender) putCheck(ctx context.Context, try checkTry) error {
	s.shown.CheckID, s.shown.CheckHead, s.shown.CheckShared, s.shown.CheckAt = 0, "", false, time.Time{}
	run := try.before
	failure := s.CallReserved(ctx, func(ctx context.Context) error { return s.callCheck(ctx, try.Check, &run) })
	if failure != nil && !try.isGreen() {
		return failure
	}
	var again time.Time
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), SendTimeout)
	defer cancel()
	err := s.outbox.Store.WriteRepeatable(ctx, func(tx *store.Tx) (err error) {
		if try.isGreen() {
			return s.endGreen(tx, try, failure)
		}
		again, err = s.endNotGreen(tx, try, run)
		return err
	})
	switch {
	case err != nil:
		return err
	case !again.IsZero():
		return pacedError{again}
	}
	return failure
}

// endGreen has a veto that came meanwhile sent again, as the green write may have landed after it.
func (s *Sender) endGreen(tx *store.Tx, try checkTry, failure error) error {
	_, limited := errors.AsType[*forge.RateLimitError](failure)
	answered := failure == nil || limited || forge.IsRefusal(failure)
	_, err := tx.ChangeCheck(s.Thread.RepositoryID, try.Head, func(c *store.Check) {
		if answered && c.GreenWrites == try.before.GreenWrites+1 {
			c.GreenLandsBy = try.before.GreenLandsBy
		}
	})
	return errors.Join(err, tx.RenewVeto(s.Thread))
}

// endNotGreen records a write that GitHub has taken. It returns when to repeat it, if a green one may land after it.
func (s *Sender) endNotGreen(tx *store.Tx, try checkTry, run store.Check) (again time.Time, err error) {
	var overtaken bool
	_, err = tx.ChangeCheck(s.Thread.RepositoryID, try.Head, func(c *store.Check) {
		overtaken = c.GreenWrites != try.before.GreenWrites
		if c.Green = overtaken || try.before.GreenLandsBy.After(try.startedAt); !c.Green {
			c.RunID, c.RunAt = run.RunID, run.RunAt
		} else if again = c.GreenLandsBy; again.Before(tx.Now()) {
			again = tx.Now()
		}
	})
	if err == nil && overtaken {
		// The green write is the newer, and this one may have hidden it.
		err = rerenderCheck(tx, s.Thread)
	}
	return again, err
}

// callCheck updates the commit's unfinished check run, or else starts a new one: GitHub shows
// the newest, and does not reopen one that has completed. It leaves in run the one that can be updated next.
func (s *Sender) callCheck(ctx context.Context, w Check, run *store.Check) (err error) {
	check := forge.Check{
		Name: checkName, HeadSHA: w.Head, ExternalID: forge.CheckExternalID(s.Thread.Number),
		DetailsURL: s.outbox.Links.Thread(s.Repo.Name, s.Thread.Number), Title: w.Title, Summary: w.Summary, Text: w.Text, Status: "completed",
	}
	switch wording.Verdict(w.Verdict) {
	case wording.Green:
		check.Conclusion = "success"
	case wording.Red:
		check.Conclusion = "failure"
	case wording.Void:
		// Not "neutral", which branch protection takes for a pass.
		check.Conclusion = "cancelled"
	default:
		check.Status = "in_progress"
	}
	// Where another pull request writes too, ours may not be the newest run.
	fresh := run.RunID == 0 || w.Shared || s.outbox.Now().Sub(run.RunAt) > checkLife
	if !fresh {
		err = s.Client.UpdateCheck(ctx, run.RunID, check)
	}
	if fresh || errors.Is(err, forge.ErrNotFound) {
		run.RunAt = s.outbox.Now()
		run.RunID, err = s.Client.CreateCheck(ctx, check)
	}
	if check.Conclusion != "" || w.Shared {
		run.RunID = 0
	}
	return err
}
