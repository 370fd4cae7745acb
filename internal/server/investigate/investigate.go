// Package investigate runs failed jobs again, to learn whose fault a failure is. It starts the trials and keeps
// what they show; ci/fault decides for a pull request, and ci/culprit for an integration build.
package investigate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/ib"
	"github.com/pleasetest/pleasetest/internal/server/lane"
	"github.com/pleasetest/pleasetest/internal/server/metrics"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/repos"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/wording"
)

// recheckEvery is how often one is looked at while its trials wait, since nothing announces that a machine is gone.
const recheckEvery = 5 * time.Minute

// Investigator takes each investigation from one trial to the next. All its state is in the store.
type Investigator struct {
	Store   *store.Store
	Queue   *queue.Queue
	Repos   *repos.Directory
	Config  func() *config.Config
	Gate    gate.Gate
	Links   wording.Links
	Metrics *metrics.Set
	Log     *zap.Logger
	// OnFindings commits with each new finding about a build.
	OnFindings func(*store.Tx, ib.Build) error
	// Off starts none, whatever the configuration says.
	Off bool
}

func (v *Investigator) enabled() bool { return !v.Off && v.Config().Investigations.Enabled }

// Lane works on one repository's investigations at a time, so that each sees the trials that the others have started.
func (v *Investigator) Lane() lane.Handler {
	return lane.Handler{Kind: store.InvestigationLane, Workers: 4, Handle: v.handle}
}

// handle lets one that fails hold up no other.
func (v *Investigator) handle(ctx context.Context, claim *lane.Claim) error {
	repositoryID := claim.Thread.RepositoryID
	due, err := store.Get(ctx, v.Store, func(tx *store.Tx) ([]store.Investigation, error) { return tx.DueInvestigations(repositoryID) })
	working, stop := claim.KeepAlive(ctx)
	defer stop()
	for _, row := range due {
		if failure := v.advance(working, step{v, claim, row}); failure != nil {
			err = errors.Join(err, fmt.Errorf("run %d: %w", row.RunID, failure))
		}
	}
	if stop(); err != nil {
		return err
	}
	return claim.Commit(ctx, func(tx *store.Tx) error {
		next, err := tx.NextInvestigationDue(repositoryID)
		return errors.Join(err, claim.Release(tx, store.Ending{DueAt: next, Priority: store.Ordinary}))
	})
}

func (v *Investigator) advance(ctx context.Context, s step) error {
	run, err := store.Get(ctx, v.Store, func(tx *store.Tx) (ci.Run, error) { return v.Queue.RunByID(tx, s.row.RunID) })
	if err != nil {
		return err
	}
	if run.Owner.IB() != 0 {
		return s.advanceBuild(ctx, run)
	}
	return s.advancePull(ctx, run)
}

// step is one look at an investigation. It decides outside any write, and then commits if nothing has changed meanwhile.
type step struct {
	*Investigator
	claim *lane.Claim
	row   store.Investigation
}

// commit tells whether work was done. If not, the investigation has ended or is due again.
func (s step) commit(ctx context.Context, work func(*store.Tx) error) (done bool, err error) {
	begun := false
	err = s.claim.Commit(ctx, func(tx *store.Tx) error {
		if done = false; begun {
			return nil // work changes the step, so after a deadlock it takes a new one
		}
		// Budgets and drains are shared by all repositories.
		if _, err := tx.ClaimPeriod("investigations", 0); err != nil {
			return err
		}
		now, err := tx.LockInvestigation(s.row.RunID)
		if done = err == nil && now.Version == s.row.Version; !done {
			return err
		}
		begun = true
		return work(tx)
	})
	return done && err == nil, err
}

// countJob logs and counts what was found of one of a run's jobs.
func (s step) countJob(run ci.Run, job ci.JobKey, findings []string, more ...zap.Field) {
	for _, finding := range findings {
		s.Metrics.Findings.WithLabelValues(run.Owner.Origin.Rules().Name, finding).Inc()
	}
	s.Log.With(more...).Info("investigated", zap.String("repository", run.Repository.Name), zap.Int64("run", run.ID), zap.String("job", job.Name()),
		zap.Strings("findings", findings))
}

// save stores a state. With a zero dueAt the investigation has ended.
func save[State any](tx *store.Tx, row store.Investigation, state State, dueAt time.Time) error {
	text, err := json.Marshal(state)
	row.State, row.DueAt = string(text), dueAt
	return errors.Join(err, tx.SaveInvestigation(row))
}

func stateOf[State any](row store.Investigation) (state State, err error) {
	if err := json.Unmarshal([]byte(row.State), &state); err != nil {
		return state, fmt.Errorf("the investigation of run %d: %w", row.RunID, err)
	}
	return state, nil
}
