package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/cmsbot/jenkins"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/labels"
)

const (
	jenkinsWorkers = 8
	// jenkinsTimeout bounds all the calls of one try.
	jenkinsTimeout = time.Minute
	// jenkinsInterval is the longest wait for another try, and the time between looks at a build.
	jenkinsInterval = time.Minute
	// afterDoubt lets a request that got no answer arrive before it is looked for.
	afterDoubt = 15 * time.Second
	// An abort job is looked at every abortInterval, and holds up the next request for at most abortWait.
	abortInterval = 5 * time.Second
	abortWait     = 5 * time.Minute
)

// handoverNotes are kept with a request to Jenkins. They are stored data.
type handoverNotes struct {
	// TriedAt is the directory or the address that the request may have reached.
	TriedAt string `json:"tried_at,omitempty"`
	// Since is its job's next build before the first try.
	Since int64         `json:"since,omitempty"`
	Build jenkins.Build `json:"build,omitzero"`
	// Died says how a pull request's build ended badly, which was seen at DiedAt.
	Died   string    `json:"died,omitempty"`
	DiedAt time.Time `json:"died_at,omitzero"`

	Failures int    `json:"failures,omitempty"`
	Problem  string `json:"problem,omitempty"`
}

// abortInJenkins passes on the abort command, also for a run that cms-bot began. It comes before the cancellation.
func (c *commitment) abortInJenkins(e labels.CancelRun) error {
	if !e.Aborted || c.silent() {
		return nil
	}
	run, err := c.queue.Run(c.tx, c.owner(e.Run))
	if err != nil {
		return err
	}
	return queue.EnqueueAbort(c.tx, run)
}

// serveJenkins takes one turn on a lane of requests to Jenkins. Their failures
// never park it, since each ends with its run's deadline.
func (b *Bot) serveJenkins(ctx context.Context, claim store.Claim) error {
	working, stop := b.keepClaim(ctx, claim)
	defer stop()
	for range writesPerTurn {
		h, err := b.nextHandover(working, claim)
		if err != nil {
			return err
		}
		if h == nil || b.stopping.Load() {
			break
		}
		if err := h.serve(working); err != nil {
			return err
		}
	}
	stop()
	return b.store.Write(ctx, func(tx *store.Tx) error {
		if err := tx.Renew(claim, b.lease()); err != nil {
			return err
		}
		open, err := tx.OpenHandovers(claim.Thread)
		end := store.Ending{DueAt: firstDue(open, claim.Thread).DueAt, Excused: true}
		for _, row := range open {
			notes, notesErr := decode[handoverNotes]([]byte(row.Notes))
			end.Failure, err = cmp.Or(end.Failure, notes.Problem), cmp.Or(err, notesErr)
		}
		return errors.Join(err, tx.Release(claim, end))
	})
}

// firstDue picks among those that wait for no other. A pull request's go in order,
// and an integration build's abort only follows its own start.
func firstDue(open []store.Handover, lane store.ThreadID) (first store.Handover) {
	blocked := map[int64]bool{}
	for _, row := range open {
		var line int64
		if lane.Number == 0 {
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
func (b *Bot) nextHandover(ctx context.Context, claim store.Claim) (h *handover, err error) {
	err = b.store.Read(ctx, func(tx *store.Tx) error {
		open, err := tx.OpenHandovers(claim.Thread)
		row := firstDue(open, claim.Thread)
		if h = nil; err != nil || row.ID == 0 || row.DueAt.After(tx.Now()) {
			return err
		}
		h = &handover{Bot: b, claim: claim, row: row}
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
	calls, cancel := context.WithTimeout(ctx, jenkinsTimeout)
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
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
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
			err = h.queue.Remark(tx, h.run.ID, p.remark)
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
	return h.store.Write(ctx, func(tx *store.Tx) error {
		row := h.row
		row.Notes = string(notes)
		if err := errors.Join(tx.Renew(h.claim, h.lease()), tx.Remember(h.claim, "")); err != nil {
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
	log := h.log.With(zap.String("repository", h.run.Repository.Name), zap.Int64("run", h.run.ID), zap.Bool("abort", h.row.Abort), zap.Error(failure))
	_, refused := errors.AsType[*jenkins.Refusal](failure)
	watching := !h.row.SentAt.IsZero()
	switch {
	case refused && !watching:
		log.Error("a request to Jenkins was refused")
		return h.endRun(queue.OutcomeInfraError, failure.Error())
	case h.run.Ended() && h.overdue:
		log.Error("giving up a request to Jenkins")
		return h.endRun(queue.OutcomeInfraError, publicProblem(failure))
	}
	problem := publicProblem(failure)
	if problem != h.notes.Problem {
		log.Warn("a request to Jenkins waits, and will be tried again")
	}
	p := progress{again: backoff(h.notes.Failures, jenkinsInterval), remark: "not handed to Jenkins yet, as " + problem}
	if h.notes.TriedAt != "" && h.settings.URL != "" {
		p.again = max(p.again, afterDoubt)
	}
	if watching {
		p.remark = "cannot look at " + h.notes.Build.String() + ": " + problem
	}
	h.notes.Failures, h.notes.Problem = h.notes.Failures+1, problem
	return p
}

// endRun gives a request up. The run of an abort has ended already, and is only given the reason.
func (h *handover) endRun(outcome queue.Outcome, why string) progress {
	if h.row.Abort {
		return h.notStopped(why)
	}
	return progress{end: func(tx *store.Tx) error {
		return h.queue.EndExternal(tx, h.run.ID, queue.ExternalEnd{Outcome: outcome, Detail: why})
	}}
}

// notStopped says why an abort has failed, on the run's page and on its pull request.
func (h *handover) notStopped(why string) progress {
	return progress{end: func(tx *store.Tx) error {
		if !h.silent && h.run.Owner.Thread() != 0 {
			comment := newComment(wording.KindNotStopped, wording.CancelledHere(h.links, h.run, cmsbot.NotStopped(why)))
			if err := owe(tx, h.claim.Thread, writeComment, store.Essential, comment); err != nil {
				return err
			}
		}
		return queue.AddToEnd(tx, h.run.ID, cmsbot.NotStopped(why))
	}}
}
