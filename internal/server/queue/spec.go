package queue

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func storedOwner(o ci.Owner) store.RunOwner {
	return store.RunOwner{Kind: string(o.Origin), RepositoryID: o.RepositoryID, Number: o.Number, Sequence: o.Sequence}
}

func ownerOf(run store.Run) ci.Owner {
	o := run.Owner
	return ci.Owner{Origin: ci.Origin(o.Kind), RepositoryID: o.RepositoryID, Number: o.Number, Sequence: o.Sequence}
}

func specOf(run store.Run) (ci.RunSpec, error) {
	spec, err := decode[ci.RunSpec](run.Spec)
	spec.Owner, spec.Requester, spec.Urgent = ownerOf(run), run.Requester, run.Urgent
	return spec, err
}

// What a stage gets if its pipeline was not loaded from a file, which has defaults of its own.
const (
	fallbackTimeLimit     = time.Hour
	fallbackQueueDeadline = 24 * time.Hour
)

// jobSpec is all that a job keeps of its stage. Its JSON form is stored data.
type jobSpec struct {
	Script        string            `json:"script"`
	Env           map[string]string `json:"env,omitempty"`
	TimeLimit     time.Duration     `json:"time_limit"`
	QueueDeadline time.Duration     `json:"queue_deadline"`
	Grace         time.Duration     `json:"grace,omitempty"`
	Cache         []string          `json:"cache,omitempty"`
	Optional      bool              `json:"optional,omitempty"`
	Retries       int               `json:"retries,omitempty"`
	Image         string            `json:"image,omitempty"`
	Artifacts     []string          `json:"artifacts,omitempty"`
	Reports       []string          `json:"reports,omitempty"`
	// IgnoreLogFailures is the stage's. A job stored without it has not opted out.
	IgnoreLogFailures bool `json:"ignore_log_failures,omitempty"`
	// Baseline names the stages whose artifacts from an integration build it gets.
	Baseline []string `json:"baseline,omitempty"`
	// Secrets are names. Their values are never stored.
	Secrets []string `json:"secrets,omitempty"`
	// Needs are positions among the run's jobs, all before this one.
	Needs []int `json:"needs,omitempty"`
	// Investigate is the stage's.
	Investigate *bool `json:"investigate,omitempty"`

	// These are set in a trial: see trialPlan. Reused are the artifacts of needed jobs that other runs have done.
	Recipe        string             `json:"recipe,omitempty"`
	Reused        []protocol.Input   `json:"reused,omitempty"`
	FixedBaseline *protocol.Baseline `json:"fixed_baseline,omitempty"`
}

func (s jobSpec) repeatable() bool {
	return (&config.Stage{Investigate: s.Investigate, Secrets: s.Secrets}).Repeatable()
}

// maxJobBytes leaves an assignment room for its tokens and cards.
const maxJobBytes = protocol.MaxMessageBytes / 4

// jobSpecOf withholds artifacts and secrets from code that nobody asked to run.
func jobSpecOf(run ci.RunSpec, job plan.Job) jobSpec {
	stage := job.Definition
	spec := jobSpec{
		Script: stage.Run, Env: stage.Env, Optional: stage.Optional, Image: stage.Image, Needs: job.Needs,
		Reports: stage.Reports, IgnoreLogFailures: stage.IgnoreLogFailures, Baseline: stage.BaselineArtifacts,
		Cache: stage.Cache, Grace: stage.Grace, Investigate: stage.Investigate, Retries: stage.Retries,
		TimeLimit:     cmp.Or(stage.Timeout, fallbackTimeLimit),
		QueueDeadline: cmp.Or(job.GPU.QueueDeadline, stage.QueueDeadline, fallbackQueueDeadline),
	}
	if !run.Unasked() {
		spec.Artifacts, spec.Secrets = stage.Artifacts, stage.Secrets
	}
	return spec
}

// checkSize refuses jobs that could not be sent to a runner.
func checkSize(run ci.RunSpec, jobs []plan.Job) error {
	size := len(encode(run))
	for _, job := range jobs {
		if size+len(encode(jobSpecOf(run, job))) > maxJobBytes {
			return fmt.Errorf("the script and variables of stage %s are over the limit of %d bytes", job.Stage, maxJobBytes)
		}
	}
	return nil
}
