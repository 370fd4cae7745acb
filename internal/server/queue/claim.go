package queue

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// overrun is how long past a job's time limit its runner may take to stop it and report.
const overrun = 10 * time.Minute

var errStopping = errors.New("the server is stopping")

// claimedJob is an attempt with all that goes into its assignment.
type claimedJob struct {
	attempt store.Attempt
	job     store.Job
	run     store.Run
	// again marks an attempt whose first answer did not reach the runner.
	again bool
}

// claimResult has a job to start, a change in the jobs to prepare, or neither.
type claimResult struct {
	job          *claimedJob
	preparations *preparations
	// preparer is set for a runner that prepares jobs.
	preparer *preparer
}

// awaitJob returns nothing if nothing came within the claim's wait.
func (q *Queue) awaitJob(ctx context.Context, from caller, claim protocol.Claim) (claimResult, error) {
	if claim.Wait == 0 {
		return q.tryClaim(ctx, from, claim)
	}
	timeout := time.NewTimer(min(time.Duration(claim.Wait), protocol.MaxWait))
	defer timeout.Stop()
	// Joining before the first try leaves no gap in which a job could be missed.
	w := q.dispatcher.join(pollID{from.id, claim.Runner, claim.Session, claim.Key},
		abilityOf(from.scope, claim, claim.CPUSlotFree, freeCards(claim.Cards, nil)))
	defer q.dispatcher.leave(w)
	for asked, left := time.Now(), claim.TimeLeft; ; {
		result, err := q.tryClaim(ctx, from, claim)
		if err != nil || result.job != nil || result.preparations != nil {
			return result, err
		}
		q.dispatcher.idle(w, result.preparer)
		select {
		case <-w.wake:
			if left != 0 {
				claim.TimeLeft = max(left-protocol.Duration(time.Since(asked)), 1)
			}
		case <-w.replaced:
			return claimResult{}, nil
		case <-timeout.C:
			return claimResult{}, nil
		case <-q.stopped:
			return claimResult{}, errStopping
		case <-ctx.Done():
			return claimResult{}, ctx.Err()
		}
	}
}

func (q *Queue) tryClaim(ctx context.Context, from caller, claim protocol.Claim) (claimResult, error) {
	var c claimant
	var result claimResult
	err := q.store.Write(ctx, func(tx *store.Tx) (err error) {
		c = claimant{queue: q, tx: tx, from: from, claim: claim}
		if err := c.register(); err != nil || len(c.orphans) > 0 {
			return err
		}
		result = claimResult{preparer: c.preparer}
		if result.job, err = c.take(); err == nil && result.job == nil {
			result.preparations, err = c.updatePreparations()
		}
		if err != nil {
			return err
		}
		return c.countCardTime()
	})
	if err != nil {
		return claimResult{}, err
	}
	for _, attempt := range c.held {
		if claim.Stopping && attempt.Detail != detailStopping {
			if err := q.noteStopping(ctx, attempt.ID); err != nil {
				return claimResult{}, err
			}
		}
	}
	if len(c.orphans) == 0 {
		return result, nil
	}
	// One run at a time, as in housekeeping, which also catches what is missed here.
	for _, attempt := range c.orphans {
		if err := q.store.Write(ctx, func(tx *store.Tx) error { return q.endOrphan(tx, attempt) }); err != nil {
			return claimResult{}, err
		}
	}
	return q.tryClaim(ctx, from, claim)
}

func (q *Queue) endOrphan(tx *store.Tx, attempt store.Attempt) error {
	p, attempt, err := q.lockWithRun(tx, attempt)
	if err != nil || !attempt.EndedAt.IsZero() {
		return err
	}
	return p.endLost(attempt, "runner "+attempt.Runner+" was restarted")
}

// claimant is one try of a claim, inside its transaction.
type claimant struct {
	queue *Queue
	tx    *store.Tx
	from  caller
	claim protocol.Claim

	runnerID int64
	ticket   *store.Token
	// held are this process's attempts, and orphans those of the one that it replaces.
	held, orphans []store.Attempt
	// reported are the cards as the runner sees them, which knows of no drain.
	reported, free []protocol.Card
	// whenIdle is what the runner could serve if it were idle.
	whenIdle ability
	drained  bool
	preparer *preparer
}

func (c *claimant) spent() bool { return c.ticket != nil && c.ticket.AttemptID != 0 }

// register records the runner, and finds what it holds.
func (c *claimant) register() (err error) {
	// The token may have been revoked while the poll waited.
	if _, err := authenticate(c.tx, c.from.hash, RoleRunner); err != nil {
		return err
	}
	if c.ticket, err = useTicket(c.tx, c.from, c.claim.Session); err != nil {
		return err
	}
	known, err := c.tx.SeeRunner(c.from.id, c.claim.Runner, encode(reportOf(c.claim)), c.claim.Leaving)
	if err != nil {
		return err
	}
	if c.claim.Wait > 0 && !c.claim.Leaving && known.Ability == encode(ability{LeftSession: c.claim.Session}) {
		// A proxy has kept open a poll that the runner dropped. A job that it won would be lost.
		c.claim.Leaving = true
		return c.register()
	}
	c.runnerID = known.ID
	started, startedErr := c.tx.SeeSession(c.runnerID, c.claim.Session)
	live, liveErr := c.tx.LiveAttemptsOf(c.runnerID)
	if err := errors.Join(startedErr, liveErr); err != nil {
		return err
	}
	for _, attempt := range live {
		if attempt.Session == c.claim.Session {
			c.held = append(c.held, attempt)
		} else if started {
			c.orphans = append(c.orphans, attempt)
		}
	}
	heldCards, holdsCPU, err := resourcesOf(lists.Filter(c.held, func(a store.Attempt) bool { return !slices.Contains(c.claim.Released, a.ID) }))
	if err != nil {
		return err
	}
	if c.drained, err = c.tx.IsDrained(c.claim.Runner); err != nil {
		return err
	}
	if err := c.withoutDrainedCards(); err != nil {
		return err
	}
	c.free = freeCards(c.claim.Cards, heldCards)
	if !c.spent() {
		c.whenIdle = abilityOf(c.from.scope, c.claim, c.claim.CPUSlotFree || holdsCPU, healthyCards(c.claim.Cards))
	}
	c.preparer = c.newPreparer()
	// A last claim offers nothing, but the runner stays listed with what it had.
	if current := encode(equipmentOf(c.claim.Cards, c.claim.CPUSlotFree || holdsCPU)); current != known.Equipment && !c.claim.Leaving {
		if err := c.tx.SetRunnerEquipment(c.runnerID, current); err != nil {
			return err
		}
	}
	if current := encode(c.whenIdle); current != known.Ability {
		return c.tx.SetRunnerAbility(c.runnerID, current)
	}
	return nil
}

// take returns nil if there is no job for the runner.
func (c *claimant) take() (*claimedJob, error) {
	if i := slices.IndexFunc(c.held, func(a store.Attempt) bool { return a.ClaimKey == c.claim.Key }); i >= 0 {
		return handOutAgain(c.tx, c.held[i])
	}
	if c.drained || c.spent() {
		return nil, nil
	}
	// A job that only has its fault to report needs nothing.
	var needs class
	next, err := c.lockFailedJob()
	if errors.Is(err, store.ErrNotFound) {
		next, needs, err = c.lockNextJob()
	}
	if err != nil {
		return nil, store.IgnoreNotFound(err)
	}
	if needs.Cards > 1 {
		// Other runners may have been keeping cards free for it.
		c.tx.Notify(topicQueue)
	}
	cards := pickCards(c.free, c.claim, needs)
	ids := lists.Map(cards, func(card protocol.Card) string { return card.ID })
	next.Simulated = c.claim.Simulated
	h, err := c.queue.startAttempt(c.tx, next, c.claim.ChecksLog, store.Attempt{
		TokenID: c.from.id, RunnerID: c.runnerID, Runner: c.claim.Runner, Session: c.claim.Session, ClaimKey: c.claim.Key,
		Cards: encode(ids), Environment: encode(describeMachine(c.claim.Environment, cards)),
	})
	if err != nil || c.ticket == nil {
		return h, err
	}
	c.ticket.AttemptID = h.attempt.ID
	return h, errors.Join(c.tx.SaveTokenUse(*c.ticket), c.tx.SetRunnerAbility(c.runnerID, encode(ability{})))
}

func resourcesOf(attempts []store.Attempt) (cards []string, cpu bool, err error) {
	for _, attempt := range attempts {
		ids, err := decode[[]string](attempt.Cards)
		if err != nil {
			return nil, false, err
		}
		cards, cpu = append(cards, ids...), cpu || len(ids) == 0
	}
	return cards, cpu, nil
}

// lockNextJob returns the first job that the runner can start, or store.ErrNotFound.
// A job that lacks only cards which are busy here keeps later jobs off its flavour,
// or else jobs of one card would take each as it came free.
func (c *claimant) lockNextJob() (store.Job, class, error) {
	classes, err := openClasses(c.tx)
	if err == nil && c.ticket != nil {
		err = preferShape(classes, *c.ticket)
	}
	if err != nil {
		return store.Job{}, class{}, err
	}
	offer := abilityOf(c.from.scope, c.claim, c.claim.CPUSlotFree, c.free)
	reserved := map[string]bool{}
	for _, queued := range classes {
		switch {
		case reserved[queued.Flavour]:
		case offer.serves(queued.class):
			if next, err := c.lockJobOf(queued); !errors.Is(err, store.ErrNotFound) {
				return next, queued.class, err
			}
		case queued.Cards > 1 && c.whenIdle.serves(queued.class):
			waiting, err := c.tx.CountQueued(queued.key, c.runnerID, 1)
			if err != nil {
				return store.Job{}, class{}, err
			}
			reserved[queued.Flavour] = waiting > 0
		}
	}
	return store.Job{}, class{}, store.ErrNotFound
}

func (c *claimant) lockJobOf(queued queuedClass) (next store.Job, err error) {
	for waits := true; waits && err == nil; {
		if next, err = c.lockFirstOf(queued); err == nil {
			waits, err = c.queue.waitForRoom(c.tx, next)
		}
	}
	return next, err
}

// lockFirstOf keeps to the order of runs. Among the jobs of one run it prefers one that the runner has prepared.
func (c *claimant) lockFirstOf(queued queuedClass) (store.Job, error) {
	if len(c.claim.Prepared) > 0 && queued.Cards > 0 {
		if next, err := c.tx.LockPreparedJob(queued.key, c.runnerID); !errors.Is(err, store.ErrNotFound) {
			return next, err
		}
	}
	return c.tx.LockNextJob(queued.key, c.runnerID)
}

func (q *Queue) startAttempt(tx *store.Tx, j store.Job, checksLog bool, attempt store.Attempt) (*claimedJob, error) {
	spec, err := decode[jobSpec](j.Spec)
	if err != nil {
		return nil, err
	}
	run, err := tx.RunByID(j.RunID)
	if err != nil {
		return nil, err
	}
	inputs := attemptInputs{LogChecked: checksLog}
	if inputs.Needed, err = inputsOf(tx, j, spec); err != nil {
		return nil, err
	}
	now := tx.Now()
	attempt.QueuedAt, attempt.Inputs = j.QueuedAt, encode(inputs)
	attempt.JobID, attempt.RunID, attempt.Epoch = j.ID, j.RunID, j.Epoch+1
	attempt.StartedAt, attempt.ExpiresAt, attempt.LimitAt = now, now.Add(q.options.Lease), now.Add(spec.TimeLimit+spec.Grace+overrun)
	if attempt.ID, err = tx.AddAttempt(attempt); err != nil {
		return nil, err
	}
	j.State, j.StartedAt, j.Detail, j.AvoidRunnerID = string(ci.StateRunning), now, "", 0
	j.RetryAt, j.RetrySameAt = never, never
	j.AttemptID, j.Epoch, j.Runner, j.Tries = attempt.ID, attempt.Epoch, attempt.Runner, j.Tries+1
	if err := tx.SaveJob(j); err != nil {
		return nil, err
	}
	return &claimedJob{attempt: attempt, job: j, run: run}, q.changed(tx, run, false)
}

func handOutAgain(tx *store.Tx, attempt store.Attempt) (*claimedJob, error) {
	j, err := tx.JobByID(attempt.JobID)
	if err != nil {
		return nil, err
	}
	run, err := tx.RunByID(attempt.RunID)
	return &claimedJob{attempt: attempt, job: j, run: run, again: true}, err
}
