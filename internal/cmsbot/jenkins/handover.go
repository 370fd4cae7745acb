package jenkins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

const (
	// requestsPerClaim lets other threads in when one has a long backlog.
	requestsPerClaim = 25
	// tryTimeout bounds all the calls of one try.
	tryTimeout = time.Minute
	// interval is the longest wait for another try, and the time between looks at a build.
	interval = time.Minute
	// afterNoAnswer lets a request that got no answer arrive before it is looked for.
	afterNoAnswer = 15 * time.Second
	// An abort job is looked at every abortInterval, and holds up the next request for at most abortWait.
	abortInterval = 5 * time.Second
	abortWait     = 5 * time.Minute
)

// handoverNotes are kept with a request to Jenkins. They are stored data.
type handoverNotes struct {
	// TriedAt is the directory or the address that the request may have reached.
	TriedAt string `json:"tried_at,omitempty"`
	// Since is its job's next build before the first try.
	Since int64 `json:"since,omitempty"`
	Build Build `json:"build,omitzero"`
	// Died says how a pull request's build ended badly, which was seen at DiedAt.
	Died   string    `json:"died,omitempty"`
	DiedAt time.Time `json:"died_at,omitzero"`

	Failures int    `json:"failures,omitempty"`
	Problem  string `json:"problem,omitempty"`
}

func notesOf(row store.Handover) (notes handoverNotes, err error) {
	err = json.Unmarshal([]byte(row.Notes), &notes)
	return notes, err
}

// serve works on a lane of requests to Jenkins. Their failures
// never park it, since each ends with its run's deadline.
func (x *Executor) serve(ctx context.Context, claim *lane.Claim) error {
	working, stop := claim.KeepAlive(ctx)
	defer stop()
	for range requestsPerClaim {
		h, err := x.nextHandover(working, claim)
		if err != nil {
			return err
		}
		if h == nil || claim.Stopping() {
			break
		}
		if err := h.serve(working); err != nil {
			return err
		}
	}
	stop()
	return claim.Commit(ctx, func(tx *store.Tx) error {
		open, err := tx.OpenHandovers(claim.Thread)
		end := store.Ending{DueAt: firstDue(open, claim.Thread).DueAt, Excused: true}
		for _, row := range open {
			notes, notesErr := notesOf(row)
			end.Failure, err = cmp.Or(end.Failure, notes.Problem), cmp.Or(err, notesErr)
		}
		return errors.Join(err, claim.Release(tx, end))
	})
}

// firstDue picks among those that wait for no other. A pull request's go in order,
// and an integration build's abort only follows its own start.
func firstDue(open []store.Handover, id store.ThreadID) (first store.Handover) {
	blocked := map[int64]bool{}
	for _, row := range open {
		var line int64
		if id.Number == 0 {
			line = row.RunID
		}
		if !blocked[line] && (first.ID == 0 || row.DueAt.Before(first.DueAt)) {
			first = row
		}
		blocked[line] = blocked[line] || row.SentAt.IsZero() || row.Abort
	}
	return first
}

// nextHandover returns nil if none is due.
func (x *Executor) nextHandover(ctx context.Context, claim *lane.Claim) (h *handover, err error) {
	err = x.Store.Read(ctx, func(tx *store.Tx) error {
		open, err := tx.OpenHandovers(claim.Thread)
		row := firstDue(open, claim.Thread)
		if h = nil; err != nil || row.ID == 0 || row.DueAt.After(tx.Now()) {
			return err
		}
		h = &handover{Executor: x, claim: claim, row: row}
		return h.load(tx)
	})
	return h, err
}

// progress is what a try came to. The zero value leaves nothing to do.
type progress struct {
	sent bool
	// again is when to come back, if at all.
	again time.Duration
	// remark is shown with a run that goes on, and end is committed with the progress.
	remark string
	end    func(*store.Tx) error
}

// serve makes one try and records it.
func (h *handover) serve(ctx context.Context) error {
	calls, cancel := context.WithTimeout(ctx, tryTimeout)
	p, failure := h.try(calls)
	cancel()
	if errors.Is(failure, store.ErrClaimLost) {
		return failure
	}
	if failure == nil {
		h.notes.Failures, h.notes.Problem = 0, ""
	} else {
		p = h.afterFailure(failure)
	}
	// What Jenkins has taken must be recorded even while shutting down.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), outbox.SendTimeout)
	defer cancel()
	return h.save(ctx, func(tx *store.Tx, row *store.Handover) (err error) {
		if row.DueAt = (time.Time{}); p.again > 0 {
			row.DueAt = tx.Now().Add(p.again)
		}
		if p.sent {
			row.SentAt = tx.Now()
		}
		switch {
		case p.end != nil:
			err = p.end(tx)
		case !row.Abort && (p.sent || p.remark != ""):
			err = h.Queue.Remark(tx, h.run.ID, p.remark)
		}
		if errors.Is(err, queue.ErrRunEnded) {
			return nil
		}
		return err
	})
}

func (h *handover) save(ctx context.Context, change func(*store.Tx, *store.Handover) error) error {
	notes, err := json.Marshal(h.notes)
	if err != nil {
		return err
	}
	return h.claim.Commit(ctx, func(tx *store.Tx) error {
		row := h.row
		row.Notes = string(notes)
		if err := tx.Remember(h.claim.Claim, ""); err != nil {
			return err
		}
		if err := change(tx, &row); err != nil {
			return err
		}
		return tx.SaveHandover(row)
	})
}

// afterFailure tries again what may yet work, and otherwise ends the run with the reason.
func (h *handover) afterFailure(failure error) progress {
	log := h.Log.With(zap.String("repository", h.run.Repository.Name), zap.Int64("run", h.run.ID), zap.Bool("abort", h.row.Abort), zap.Error(failure))
	_, refused := errors.AsType[*Refusal](failure)
	watching := !h.row.SentAt.IsZero()
	switch {
	case refused && !watching:
		log.Error("a request to Jenkins was refused")
		return h.endRun(ci.OutcomeInfraError, failure.Error())
	case h.run.Ended() && h.overdue:
		log.Error("giving up a request to Jenkins")
		return h.endRun(ci.OutcomeInfraError, publicProblem(failure))
	}
	problem := publicProblem(failure)
	if problem != h.notes.Problem {
		log.Warn("a request to Jenkins waits, and will be tried again")
	}
	p := progress{again: lane.Backoff(h.notes.Failures, interval), remark: "not handed to Jenkins yet, as " + problem}
	if h.notes.TriedAt != "" && h.settings.URL != "" {
		p.again = max(p.again, afterNoAnswer)
	}
	if watching {
		p.remark = "cannot look at " + h.notes.Build.String() + ": " + problem
	}
	h.notes.Failures, h.notes.Problem = h.notes.Failures+1, problem
	return p
}

// endRun gives a request up. The run of an abort has ended already, and is only given the reason.
func (h *handover) endRun(outcome ci.Outcome, why string) progress {
	if h.row.Abort {
		return h.notStopped(why)
	}
	return progress{end: func(tx *store.Tx) error {
		return h.Queue.EndExternal(tx, h.run.ID, queue.ExternalEnd{Outcome: outcome, Detail: why})
	}}
}

// notStopped says why an abort has failed, on the run's page and on its pull request.
func (h *handover) notStopped(why string) progress {
	return progress{end: func(tx *store.Tx) error {
		if !h.readOnly && h.run.Owner.Thread() != 0 {
			comment := outbox.NewComment(wording.KindNotStopped, wording.CancelledHere(h.Links, h.run, cmsbot.NotStopped(why)))
			if err := outbox.CommentKind.Enqueue(tx, h.claim.Thread, store.Essential, comment); err != nil {
				return err
			}
		}
		return queue.AddToEnd(tx, h.run.ID, cmsbot.NotStopped(why))
	}}
}
