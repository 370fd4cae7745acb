package queue

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/digest"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Trial asks for one job of a run to be done again, in a run of its own. That job is the new run's last.
type Trial struct {
	Job int64
	// Checkouts, if set, replace those of the job's run.
	Checkouts []ci.Checkout
	// Pipeline, if set, gives the stages in place of those that the run stored, and File says where it is from.
	Pipeline *config.Pipeline
	File     ci.PipelineFile

	Tests []string
	// Unsharded does the work of all shards in one job.
	Unsharded bool
	Placement
	// ExpectedTime is the card time that it will probably take.
	ExpectedTime time.Duration
}

// ErrNoSuchJob means that a trial's Pipeline does not have its job.
var ErrNoSuchJob = errors.New("the pipeline has no such job")

// NotRepeatableError names a stage that a trial would have to run, and may not.
type NotRepeatableError struct{ Stage string }

func (e *NotRepeatableError) Error() string { return "the stage " + e.Stage + " may not be run again" }

// trialPlan is a trial's request, with every job of its pipeline.
type trialPlan struct {
	parent ci.Run
	spec   ci.RunSpec
	jobs   []*job
	target *job
	code   string
	toRun  []*job
}

// CheckTrial returns the digests under which a trial would be stored, or the error of StartTrial.
func (q *Queue) CheckTrial(tx *store.Tx, t Trial) (code, recipe string, err error) {
	p, err := q.planTrial(tx, t)
	if err != nil {
		return "", "", err
	}
	return p.code, p.target.spec.Recipe, nil
}

// TrialNeeds returns the jobs that a trial would have to do before its own, or the error of StartTrial.
func (q *Queue) TrialNeeds(tx *store.Tx, t Trial) ([]ci.JobKey, error) {
	p, err := q.planTrial(tx, t)
	if err != nil {
		return nil, err
	}
	return lists.Map(p.toRun[:len(p.toRun)-1], func(j *job) ci.JobKey { return j.JobKey }), nil
}

// StartTrial queues a trial with those of the jobs that it needs that have not been done on its commits.
// It changes nothing if it returns ErrNoSuchJob, a *NotRepeatableError or a *gate.Error.
func (q *Queue) StartTrial(tx *store.Tx, t Trial) (runID int64, err error) {
	p, err := q.planTrial(tx, t)
	if err != nil {
		return 0, err
	}
	last, err := tx.LatestRunsOf(storedOwner(p.spec.Owner), 1)
	if err != nil {
		return 0, err
	}
	if p.spec.Owner.Sequence = 1; len(last) > 0 {
		p.spec.Owner.Sequence += last[0].Owner.Sequence
	}
	run, err := addRun(tx, p.spec)
	if err != nil {
		return 0, err
	}
	if err := addJobs(tx, run, p.toRun); err != nil {
		return 0, err
	}
	return run.ID, tx.AddTrial(store.Trial{
		RunID: run.ID, RepeatsJob: t.Job, Code: p.code, Recipe: p.target.spec.Recipe,
		Flavour: flavourKey(p.target.Flavour), ExpectedTime: t.ExpectedTime.Milliseconds(),
	})
}

func (q *Queue) planTrial(tx *store.Tx, t Trial) (p trialPlan, err error) {
	failed, err := tx.JobByID(t.Job)
	if err != nil {
		return p, err
	}
	if p.parent, err = q.RunWithoutJobs(tx, failed.RunID); err != nil {
		return p, err
	}
	rows, err := tx.JobsOfRun(failed.RunID)
	stored, err := store.Convert(rows, err, decodeJob)
	if err != nil {
		return p, err
	}
	p.spec, p.jobs = trialSpec(p.parent, failed.Stage, t), stored
	if p.code = codeOf(p.spec.Checkouts); t.Pipeline != nil {
		p.jobs = jobsOf(p.spec, plan.Jobs(p.spec))
	}
	for _, j := range p.jobs {
		j.spec.Recipe = p.recipeOf(j)
		if j.JobKey == failed.JobKey || p.target == nil && j.Unsharded() == failed.Unsharded() {
			p.target = j
		}
	}
	if p.target == nil {
		return p, ErrNoSuchJob
	}
	if err := cmp.Or(q.mayStart(tx, p.spec), keepBaselines(tx, p.jobs, stored), p.target.narrow(t)); err != nil {
		return p, err
	}
	p.toRun, err = q.jobsToRun(tx, p)
	return p, err
}

func trialSpec(parent ci.Run, stage string, t Trial) ci.RunSpec {
	spec := parent.RunSpec
	spec.Owner = ci.Owner{Origin: ci.OriginInvestigation, RepositoryID: parent.Repository.ID, Number: int(parent.ID)}
	spec.Parent, spec.Requester, spec.Urgent, spec.PrivateSubmodules = parent.ID, "", false, nil
	spec.Stages, spec.Tests, spec.Variables = []string{stage}, t.Tests, maps.Clone(spec.Variables)
	delete(spec.Variables, ci.VariableIB)
	if t.Checkouts != nil {
		spec.Checkouts, spec.With = t.Checkouts, nil
	}
	if t.Pipeline != nil {
		spec.Pipeline, spec.PipelineFile = t.Pipeline, t.File
	}
	return spec.LimitedTo(parent.RunSpec)
}

func codeOf(checkouts []ci.Checkout) string {
	return digest.Of(lists.Map(checkouts, func(c ci.Checkout) string { return encode(c.Repository.ID) + c.BaseSHA + encode(c.Heads) })...)
}

// recipeOf is equal for jobs that do the same to the same code, on any shard. Those that it needs have theirs already.
func (p trialPlan) recipeOf(j *job) string {
	request := p.spec
	request.Tests = nil
	env := plan.Environment(ci.Run{RunSpec: request}, ci.Job{JobKey: j.Unsharded()}, j.spec.Env)
	needs := lists.Map(j.spec.Needs, func(position int) string { return p.jobs[position].spec.Recipe })
	s := j.spec
	return digest.Of(p.code, encode(request.Secrets()), encode(env), s.Script, s.Image, encode([][]string{s.Artifacts, s.Reports, s.Secrets, s.Baseline, needs}))
}

// keepBaselines gives each job the baseline artifacts that it had, since a build must not be compared with itself.
func keepBaselines(tx *store.Tx, jobs, stored []*job) error {
	for _, j := range jobs {
		first, ran := lists.Find(stored, func(s *job) bool {
			return s.Unsharded() == j.Unsharded() && s.AttemptID != 0 && slices.Equal(s.spec.Baseline, j.spec.Baseline)
		})
		if !ran || len(j.spec.Baseline) == 0 {
			continue
		}
		attempt, err := tx.AttemptByID(first.AttemptID)
		inputs, decodeErr := decode[attemptInputs](attempt.Inputs)
		if err := errors.Join(err, decodeErr); err != nil {
			return err
		}
		j.spec.FixedBaseline = inputs.Baseline
	}
	return nil
}

// narrow makes a job the one that a trial is about.
func (j *job) narrow(t Trial) error {
	c, err := decode[class](j.Class)
	if t.Unsharded && j.Shards > 1 {
		more := time.Duration(j.Shards-1) * j.spec.TimeLimit
		j.JobKey, c.TimeLimit, j.spec.TimeLimit = j.Unsharded(), c.TimeLimit+more, j.spec.TimeLimit+more
	}
	c.Placement = t.Placement
	j.Class = encode(c)
	return err
}

// jobsToRun returns the trial's job after those that it still needs. The others become inputs.
func (q *Queue) jobsToRun(tx *store.Tx, p trialPlan) (jobs []*job, _ error) {
	done, err := q.doneJobs(tx, p)
	if err != nil {
		return nil, err
	}
	reused := map[*job]store.Attempt{}
	for _, j := range append(allNeeds(p.jobs, p.target.spec.Needs), p.target) {
		fresh := job{Job: store.Job{JobKey: j.JobKey, Class: j.Class}, spec: j.spec}
		fresh.spec.Needs = nil
		for _, need := range allNeeds(p.jobs, j.spec.Needs) {
			if attempt, isReused := reused[need]; isReused && attempt.ArtifactBytes > 0 && need.Feeds(j.JobKey) {
				fresh.spec.Reused = append(fresh.spec.Reused, inputOf(need.JobKey, attempt))
			} else if !isReused && slices.Contains(j.spec.Needs, slices.Index(p.jobs, need)) {
				fresh.spec.Needs = append(fresh.spec.Needs, slices.IndexFunc(jobs, func(other *job) bool { return other.JobKey == need.JobKey }))
			}
		}
		if attempt, isDone := done[doneJob{j.JobKey, j.spec.Recipe}]; isDone && j != p.target && len(fresh.spec.Needs) == 0 {
			reused[j] = attempt
		} else if !j.spec.repeatable() {
			return nil, &NotRepeatableError{j.Stage}
		} else {
			jobs = append(jobs, &fresh)
		}
	}
	return jobs, nil
}

type doneJob struct {
	key    ci.JobKey
	recipe string
}

// doneJobs finds the attempts that a trial can build on. None is older than the run in question, so that a change of the machines shows.
func (q *Queue) doneJobs(tx *store.Tx, p trialPlan) (map[doneJob]store.Attempt, error) {
	trials, err := tx.TrialsOfCode(p.code, p.parent.CreatedAt)
	if err != nil {
		return nil, err
	}
	var jobs []*job
	for _, t := range trials {
		rows, err := tx.JobsOfRun(t.RunID)
		// A trial's own job may have left out tests.
		more, err := store.Convert(rows[:max(len(rows)-1, 0)], err, decodeJob)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, more...)
	}
	if p.code == codeOf(p.parent.Checkouts) {
		jobs = append(jobs, p.jobs...)
	}
	done := map[doneJob]store.Attempt{}
	for _, j := range jobs {
		if j.endedWithoutPass() && j.spec.Optional {
			done[doneJob{j.JobKey, j.spec.Recipe}] = store.Attempt{}
		} else if j.endedAs(ci.OutcomePassed) {
			attempt, err := tx.AttemptByID(j.AttemptID)
			if err != nil {
				return nil, err
			} else if !q.lostArtifacts(attempt) {
				done[doneJob{j.JobKey, j.spec.Recipe}] = attempt
			}
		}
	}
	return done, nil
}
