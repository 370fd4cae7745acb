package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/store"
)

// overrun is how long past a job's time limit its runner may take to stop it and report.
const overrun = 10 * time.Minute

var errStopping = errors.New("the server is stopping")

// handout is an attempt with all that goes into its assignment.
type handout struct {
	attempt store.Attempt
	job     store.Job
	run     store.Run
	// again marks an attempt whose first answer did not reach the runner.
	again bool
}

// awaitJob returns nil if no job came within the claim's wait.
func (q *Queue) awaitJob(ctx context.Context, from caller, claim protocol.Claim) (*handout, error) {
	if claim.Wait == 0 {
		return q.tryClaim(ctx, from, claim)
	}
	timeout := time.NewTimer(min(time.Duration(claim.Wait), protocol.MaxWait))
	defer timeout.Stop()
	// Joining before the first try leaves no gap in which a job could be missed.
	w := q.dispatcher.join(pollID{from.id, claim.Runner, claim.Session, claim.Key},
		abilityOf(from.scope, claim.Tags, claim.CPUSlotFree, freeCards(claim.Cards, nil)))
	defer q.dispatcher.leave(w)
	for {
		if h, err := q.tryClaim(ctx, from, claim); h != nil || err != nil {
			return h, err
		}
		q.dispatcher.rest(w)
		select {
		case <-w.wake:
		case <-w.replaced:
			return nil, nil
		case <-timeout.C:
			return nil, nil
		case <-q.stopped:
			return nil, errStopping
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (q *Queue) tryClaim(ctx context.Context, from caller, claim protocol.Claim) (*handout, error) {
	var h *handout
	err := q.store.Write(ctx, func(tx *store.Tx) (err error) {
		h, err = q.claim(tx, from, claim)
		return err
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (q *Queue) claim(tx *store.Tx, from caller, claim protocol.Claim) (*handout, error) {
	// The token may have been revoked while the poll waited.
	if _, err := authenticate(tx, from.hash, RoleRunner); err != nil {
		return nil, err
	}
	runnerID, known, err := tx.SeeRunner(from.id, claim.Runner, encode(reportOf(claim)))
	if err != nil {
		return nil, err
	}
	held, err := tx.LiveAttemptsOf(runnerID, claim.Session)
	if err != nil {
		return nil, err
	}
	heldCards, holdsCPU, err := resourcesOf(held)
	if err != nil {
		return nil, err
	}
	if current := encode(abilityOf(from.scope, claim.Tags, claim.CPUSlotFree || holdsCPU, healthyCards(claim.Cards))); current != known {
		if err := tx.SetRunnerAbility(runnerID, current); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(held, func(a store.Attempt) bool { return a.ClaimKey == claim.Key }); i >= 0 {
		return handOutAgain(tx, held[i])
	}
	free := freeCards(claim.Cards, heldCards)
	next, c, err := lockNextJob(tx, runnerID, abilityOf(from.scope, claim.Tags, claim.CPUSlotFree, free))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	next.Simulated = claim.Simulated
	return q.startAttempt(tx, next, store.Attempt{
		TokenID: from.id, RunnerID: runnerID, Runner: claim.Runner, Session: claim.Session, ClaimKey: claim.Key,
		Cards: encode(pickCards(free, c)),
	})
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

// lockNextJob returns the first job that the offer serves, or store.ErrNotFound.
func lockNextJob(tx *store.Tx, runnerID int64, offer ability) (store.Job, class, error) {
	keys, err := tx.QueuedClasses()
	if err != nil {
		return store.Job{}, class{}, err
	}
	for _, key := range keys {
		c, err := decode[class](key)
		if err != nil {
			return store.Job{}, class{}, err
		}
		if !offer.serves(c) {
			continue
		}
		if next, err := tx.LockNextJob(key, runnerID); !errors.Is(err, store.ErrNotFound) {
			return next, c, err
		}
	}
	return store.Job{}, class{}, store.ErrNotFound
}

func (q *Queue) startAttempt(tx *store.Tx, j store.Job, attempt store.Attempt) (*handout, error) {
	spec, err := decode[jobSpec](j.Spec)
	if err != nil {
		return nil, err
	}
	now := tx.Now()
	attempt.JobID, attempt.RunID, attempt.Epoch = j.ID, j.RunID, j.Epoch+1
	attempt.StartedAt, attempt.ExpiresAt, attempt.LimitAt = now, now.Add(q.options.Lease), now.Add(spec.TimeLimit+overrun)
	if attempt.ID, err = tx.AddAttempt(attempt); err != nil {
		return nil, err
	}
	j.State, j.StartedAt, j.Detail, j.AvoidRunnerID = string(StateRunning), now, "", 0
	j.AttemptID, j.Epoch, j.Runner, j.Tries = attempt.ID, attempt.Epoch, attempt.Runner, j.Tries+1
	if err := tx.SaveJob(j); err != nil {
		return nil, err
	}
	run, err := tx.RunByID(j.RunID)
	if err != nil {
		return nil, err
	}
	return &handout{attempt: attempt, job: j, run: run}, q.changed(tx, run, false)
}

func handOutAgain(tx *store.Tx, attempt store.Attempt) (*handout, error) {
	j, err := tx.JobByID(attempt.JobID)
	if err != nil {
		return nil, err
	}
	run, err := tx.RunByID(attempt.RunID)
	return &handout{attempt: attempt, job: j, run: run, again: true}, err
}

// assign prepares the answer to a claim. If it fails the runner asks again with
// the same key, until the lease runs out and the job is retried.
func (q *Queue) assign(ctx context.Context, from caller, h *handout) (protocol.Assignment, error) {
	run, runErr := specOf(h.run)
	spec, specErr := decode[jobSpec](h.job.Spec)
	cards, cardsErr := decode[[]string](h.attempt.Cards)
	if err := errors.Join(runErr, specErr, cardsErr); err != nil {
		return protocol.Assignment{}, err
	}
	assignment := protocol.Assignment{
		Lease: protocol.Lease{Attempt: h.attempt.ID, Epoch: h.attempt.Epoch},
		Run:   h.run.ID, Job: h.job.ID, Stage: h.job.Stage, Flavour: h.job.Flavour, Kind: run.Kind,
		Cards: cards, Script: spec.Script, Env: environment(run, h.job, spec), Untrusted: run.Untrusted,
		TimeLimit: protocol.Duration(spec.TimeLimit), LeaseDuration: protocol.Duration(q.options.Lease),
	}
	if !h.again {
		q.removeStaleLog(h.attempt.ID)
	}
	for _, checkout := range run.Checkouts {
		wire, err := q.wireCheckout(ctx, checkout)
		if err != nil {
			problem := "the server could not get a token to clone " + checkout.Repository.Name
			return protocol.Assignment{}, errors.Join(fmt.Errorf("%s: %w", problem, err), q.noteProblem(ctx, h.attempt.ID, problem))
		}
		assignment.Checkouts = append(assignment.Checkouts, wire)
	}
	if h.again {
		// Not ErrLeaseLost, which would tell the runner never to send this claim again.
		if _, err := q.extendLease(ctx, from, assignment.Lease); err != nil {
			return protocol.Assignment{}, errors.New("handing a job out again: " + err.Error())
		}
	}
	return assignment, nil
}

func (q *Queue) wireCheckout(ctx context.Context, checkout Checkout) (wire protocol.Checkout, err error) {
	wire = protocol.Checkout{
		Repository: checkout.Repository.Name, CloneURL: checkout.CloneURL, BaseBranch: checkout.BaseBranch, BaseSHA: checkout.BaseSHA,
	}
	for _, head := range checkout.Heads {
		wire.Heads = append(wire.Heads, protocol.Head(head))
	}
	if checkout.Private && q.options.CloneToken != nil {
		wire.CloneToken, err = q.options.CloneToken(ctx, checkout)
	}
	return wire, err
}
