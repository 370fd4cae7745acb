package queue

import (
	"context"
	"errors"
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// The reasons why a job has no recipe.
var (
	ErrExternalJob = errors.New("this job is carried out by " + ci.Executor + ", so it has no script to repeat")
	ErrNoInputs    = errors.New("this job cannot be repeated, as the jobs that it needs have not all passed")
)

// Recipe describes an attempt at a job from what was stored with it, whatever the configuration
// says since. With attemptID 0 it describes a job that has not started, without a baseline.
func (q *Queue) Recipe(ctx context.Context, jobID, attemptID int64) (recipe api.Recipe, err error) {
	var j *job
	var run ci.Run
	var inputs attemptInputs
	err = q.store.Read(ctx, func(tx *store.Tx) error {
		row, err := tx.JobByID(jobID)
		if err != nil {
			return err
		} else if row.Class == "" {
			return ErrExternalJob
		}
		if j, err = decodeJob(row); err != nil {
			return err
		}
		if run, err = q.RunByID(tx, j.RunID); err != nil {
			return err
		}
		if inputs, err = givenInputs(tx, run, j, attemptID); err != nil {
			return err
		}
		recipe.Archives, err = store.Convert(inputs.all(), nil, func(input protocol.Input) (api.RecipeArchive, error) { return q.findArchive(tx, input) })
		return err
	})
	if err != nil {
		return recipe, err
	}
	needs, err := decode[class](j.Class)
	if err != nil {
		return recipe, err
	}
	recipe.JobKey, recipe.Cards, recipe.Secrets = j.JobKey, needs.Cards, q.secretNames(run.RunSpec, j.spec.Secrets)
	recipe.Omissions = run.Omissions()
	assignment, err := q.describe(ctx, j.Job, run, j.spec, inputs)
	if err == nil {
		// The reader may not see the builds of other repositories.
		for i, checkout := range assignment.Checkouts {
			assignment.Checkouts[i].SkipTags = q.buildTags(checkout.Repository)
		}
		recipe.Assignment = []byte(encode(assignment))
	}
	return recipe, err
}

func givenInputs(tx *store.Tx, run ci.Run, j *job, attemptID int64) (inputs attemptInputs, err error) {
	if attemptID != 0 {
		attempt, err := tx.AttemptByID(attemptID)
		if err != nil {
			return inputs, err
		}
		inputs, err = decode[attemptInputs](attempt.Inputs)
		return inputs, err
	}
	if slices.ContainsFunc(j.spec.Needs, func(position int) bool { return run.Jobs[position].Outcome != ci.OutcomePassed }) {
		return inputs, ErrNoInputs
	}
	if len(j.spec.Baseline) > 0 {
		inputs.Baseline = &protocol.Baseline{Stages: j.spec.Baseline}
	}
	inputs.Needed, err = inputsOf(tx, j.Job, j.spec)
	return inputs, err
}

func (q *Queue) findArchive(tx *store.Tx, input protocol.Input) (api.RecipeArchive, error) {
	attempt, err := tx.AttemptByID(input.Attempt)
	if err != nil {
		return api.RecipeArchive{Input: input.Attempt, Pruned: true}, store.IgnoreNotFound(err)
	}
	attempts, err := tx.AttemptsOfJob(attempt.JobID)
	number := 1 + slices.IndexFunc(attempts, func(other store.Attempt) bool { return other.ID == attempt.ID })
	return api.RecipeArchive{Input: attempt.ID, Job: attempt.JobID, Attempt: number, Pruned: q.lostArtifacts(attempt)}, err
}

// secretNames leaves out those that the run does not get.
func (q *Queue) secretNames(run ci.RunSpec, names []string) []string {
	return lists.Filter(names, func(name string) bool {
		secret, defined := lists.Find(q.config().Secrets, func(s config.Secret) bool { return s.Name == name })
		return run.Secrets() == ci.AllSecrets || run.Secrets() == ci.PullRequestSecrets && (secret.PullRequests || !defined)
	})
}
