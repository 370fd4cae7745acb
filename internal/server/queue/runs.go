package queue

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// ErrNothingToRetest means that no job fits a retest. Nothing has been changed.
var ErrNothingToRetest = errors.New("no failed job to run again")

// Start plans a run and queues its first jobs, or the request that hands it over. A run that has no job to do, or
// none for a flavour that it names (OutcomeSkipped), or whose values must not reach a job (OutcomeInfraError),
// ends at once and says why in its Detail. An owner's second run is store.ErrExists,
// and one in a read-only repository a *gate.Error.
func (q *Queue) Start(tx *store.Tx, spec ci.RunSpec) (runID int64, err error) {
	if err := q.mayStart(tx, spec); err != nil {
		return 0, err
	}
	if spec.External != nil && spec.Owner.Origin.Rules().Listener == ci.NoListener {
		return 0, errNotForExecutor
	}
	spec.Kind = cmp.Or(spec.Kind, ci.KindTest)
	if spec.Parent != 0 {
		parent, err := q.RunWithoutJobs(tx, spec.Parent)
		if err != nil {
			return 0, fmt.Errorf("the parent run %d: %w", spec.Parent, err)
		}
		spec = spec.LimitedTo(parent.RunSpec)
	}
	run, err := addRun(tx, spec)
	if err != nil {
		return 0, err
	}
	if spec.External != nil {
		if err = startExternal(tx, run.ID, spec.External); err == nil && spec.External.HandedOver {
			err = tx.EnqueueStart(executorLane(spec.Owner), run.ID)
		}
		return run.ID, err
	}
	if file := spec.PipelineFile; file.Broken() {
		return run.ID, q.endEmptyRun(tx, run, file.Outcome(), file.Problems[0])
	}
	jobs := plan.Jobs(spec)
	if err := cmp.Or(plan.Check(spec), checkSize(spec, jobs)); err != nil {
		return run.ID, q.endEmptyRun(tx, run, ci.OutcomeInfraError, err.Error())
	}
	if why := plan.WhySkipped(spec, jobs); why != "" {
		return run.ID, q.endEmptyRun(tx, run, ci.OutcomeSkipped, why)
	}
	return run.ID, addJobs(tx, run, jobsOf(spec, jobs))
}

func addRun(tx *store.Tx, spec ci.RunSpec) (run store.Run, err error) {
	run = store.Run{Owner: storedOwner(spec.Owner), Requester: spec.Requester, Spec: encode(spec), Urgent: spec.Urgent, Round: 1, Share: spec.Share()}
	if run.Position, err = nextPosition(tx, run.Share); err != nil {
		return run, err
	}
	if run.ID, err = tx.AddRun(run); err != nil {
		return run, fmt.Errorf("run %d of %s#%d: %w", spec.Owner.Sequence, spec.Repository.Name, spec.Owner.Number, err)
	}
	return run, nil
}

func jobsOf(spec ci.RunSpec, planned []plan.Job) []*job {
	return lists.Map(planned, func(p plan.Job) *job {
		return &job{Job: store.Job{JobKey: p.JobKey, Class: encode(classOf(spec, p))}, spec: jobSpecOf(spec, p)}
	})
}

// addJobs stores a new run's, and queues those that need no other.
func addJobs(tx *store.Tx, run store.Run, jobs []*job) error {
	for _, j := range jobs {
		j.RunID, j.Spec = run.ID, encode(j.spec)
		j.joinRound(run)
		if len(j.spec.Needs) == 0 {
			j.enqueue(tx.Now())
		}
		if err := tx.AddJob(j.Job); err != nil {
			return err
		}
	}
	tx.Notify(topicQueue)
	return nil
}

func (q *Queue) endEmptyRun(tx *store.Tx, run store.Run, outcome ci.Outcome, detail string) error {
	run.Outcome, run.Detail, run.EndedAt = string(outcome), safetext.OneLine(detail, protocol.MaxDetailBytes), tx.Now()
	if err := tx.SaveRun(run); err != nil {
		return err
	}
	return q.changed(tx, run, true)
}

// Cancel ends a run and its unfinished jobs at once. Their runners are told, and
// keep their cards until they have stopped. A run that has ended stays as it is.
func (q *Queue) Cancel(tx *store.Tx, owner ci.Owner, reason string) error {
	p, err := q.lockOwned(tx, owner)
	if err != nil || p.run.Outcome != "" {
		return err
	}
	reason = cmp.Or(safetext.OneLine(reason, protocol.MaxDetailBytes), "cancelled")
	if external, _ := externalOf(p.run); external != nil {
		return p.endExternal(ExternalEnd{Outcome: ci.OutcomeCancelled, Detail: reason})
	}
	for _, j := range p.jobs {
		if j.is(ci.StateRunning) {
			if err := requestCancel(tx, j.AttemptID, reason); err != nil {
				return err
			}
		}
		if !j.is(ci.StateEnded) {
			j.end(ci.OutcomeCancelled, reason, tx.Now())
		}
	}
	p.run.Outcome, p.run.Detail, p.run.EndedAt = string(ci.OutcomeCancelled), reason, tx.Now()
	return p.save()
}

// Retest starts a new round with the jobs that ended without passing, only those
// of the given stages and flavours where there are any, and the jobs skipped because of them alone.
// It returns ErrNothingToRetest if there is none, as in an external run. The run need not have ended.
// The jobs whose ids are in rejected count as failed, whatever their outcome.
func (q *Queue) Retest(tx *store.Tx, owner ci.Owner, stages, flavours []string, rejected ...int64) error {
	p, err := q.lockOwned(tx, owner)
	if err != nil {
		return err
	}
	err = p.newRound(func(j *job) bool {
		failed := j.endedWithoutPass() && !j.endedAs(ci.OutcomeSkipped) || j.is(ci.StateEnded) && slices.Contains(rejected, j.ID)
		return failed && (len(stages) == 0 || slices.Contains(stages, j.Stage)) && (len(flavours) == 0 || containsFold(flavours, j.Flavour))
	})
	if err != nil {
		return err
	}
	return p.save()
}

// newRound asks again for the chosen jobs, wherever they can run, and for those that they alone have kept from running.
func (p *lockedRun) newRound(chosen func(*job) bool) error {
	spec, err := specOf(p.run)
	if err == nil && spec.External != nil {
		return ErrNothingToRetest
	}
	if err := cmp.Or(err, p.queue.mayStart(p.tx, spec)); err != nil {
		return err
	}
	if p.run.Outcome != "" {
		if p.run.Position, err = nextPosition(p.tx, p.run.Share); err != nil {
			return err
		}
	}
	p.run.Round++
	found := false
	var needs []int
	for _, j := range p.jobs {
		if chosen(j) || j.endedAs(ci.OutcomeSkipped) && p.blocker(j) == nil {
			j.joinRound(p.run)
			found, needs, err = true, append(needs, j.spec.Needs...), cmp.Or(err, j.place(Placement{}))
		}
	}
	if !found {
		return ErrNothingToRetest
	}
	p.run.Outcome, p.run.Detail, p.run.EndedAt = "", "", never
	return cmp.Or(err, p.rebuild(needs))
}

// rebuild asks again for the needed jobs whose artifacts are gone, and for those built on them.
func (p *lockedRun) rebuild(needs []int) error {
	redone := map[*job]bool{}
	for _, j := range allNeeds(p.jobs, needs) {
		if !j.meetsNeeds() {
			continue
		}
		attempt, err := p.tx.AttemptByID(j.AttemptID)
		if err != nil {
			return err
		}
		if p.queue.lostArtifacts(attempt) || slices.ContainsFunc(j.spec.Needs, func(position int) bool { return redone[p.jobs[position]] }) {
			j.joinRound(p.run)
			redone[j] = true
		}
	}
	return nil
}

// SetUrgent moves the jobs of a thread's runs ahead of all ordinary ones, or back.
func (q *Queue) SetUrgent(tx *store.Tx, repositoryID int64, number int, urgent bool) error {
	return tx.SetRunsUrgent(storedOwner(ci.ThreadOwner(repositoryID, number, 0)), urgent, priorityOf(urgent))
}

const (
	// sharePenalty puts a run further back in the queue, for each unfinished run of its share.
	sharePenalty = 30 * time.Minute
	// maxCountedRuns bounds those runs, and so for how long a run can be overtaken.
	maxCountedRuns = 48
)

// nextPosition returns a new run's position in the queue: a time, in milliseconds, that is fixed once.
// So the queue's index holds the fair order, and nothing starves: no ordinary run asked for after that time goes first.
func nextPosition(tx *store.Tx, share string) (int64, error) {
	unfinished, last, err := tx.UnfinishedRuns(share, maxCountedRuns)
	return max(last, tx.Now().Add(time.Duration(unfinished)*sharePenalty).UnixMilli()), err
}

// mayStart returns a *gate.Error for work in a read-only repository.
func (q *Queue) mayStart(tx *store.Tx, spec ci.RunSpec) error {
	if spec.OnlyFollowed() {
		return nil
	}
	return gate.Check(q.options.Gate, tx, q.config(), spec.Repository.ID, spec.Repository.Name)
}

// CancelOwn cancels a repository's unfinished runs, but for those that are only followed.
func (q *Queue) CancelOwn(tx *store.Tx, repositoryID int64, reason string) error {
	runs, err := tx.RunsBefore(store.RunFilter{RepositoryID: repositoryID, Unfinished: true}, math.MaxInt64, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, run := range runs {
		spec, err := specOf(run)
		if err == nil && !spec.OnlyFollowed() {
			err = q.Cancel(tx, spec.Owner, reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
