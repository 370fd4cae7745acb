package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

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
	Optional      bool              `json:"optional,omitempty"`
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
}

type plannedJob struct {
	stage   string
	flavour string
	class   class
	spec    jobSpec
}

// plan returns a run's jobs, each after those that it needs.
func plan(run ci.RunSpec) []plannedJob {
	if run.Pipeline == nil {
		return nil
	}
	var jobs []plannedJob
	for _, stage := range stagesOf(run) {
		if !applies(stage.When, run) {
			continue
		}
		for _, flavour := range fanOut(stage, run) {
			deadline := stage.QueueDeadline
			if stage.GPU != nil {
				deadline = cmp.Or(flavour.QueueDeadline, deadline)
			}
			job := plannedJob{stage: stage.Name, flavour: flavour.Name, class: classOf(run, stage, flavour), spec: jobSpec{
				Script:        stage.Run,
				Env:           stage.Env,
				TimeLimit:     cmp.Or(stage.Timeout, fallbackTimeLimit),
				QueueDeadline: cmp.Or(deadline, fallbackQueueDeadline),
				Optional:      stage.Optional,
				Image:         stage.Image,
				Reports:       stage.Reports,
				Baseline:      stage.BaselineArtifacts,

				IgnoreLogFailures: stage.IgnoreLogFailures,
			}}
			if !run.Unasked() {
				job.spec.Artifacts, job.spec.Secrets = stage.Artifacts, stage.Secrets
			}
			job.spec.Needs = neededJobs(run.Pipeline, job, jobs)
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// stagesOf leaves a build-only run the build stages and those that they need.
func stagesOf(run ci.RunSpec) []*config.Stage {
	if run.Kind != ci.KindBuild {
		return run.Pipeline.Stages
	}
	var stages []*config.Stage
	var needed []string
	for _, stage := range slices.Backward(run.Pipeline.Stages) {
		if slices.Contains(needed, stage.Name) || stage.Build && applies(stage.When, run) {
			stages = append(stages, stage)
			needed = append(needed, stage.Needs...)
		}
	}
	slices.Reverse(stages)
	return stages
}

func applies(when config.Condition, run ci.RunSpec) bool {
	return when.Allows(run.Enabled, run.Target) &&
		(when.Paths.Empty() || run.Owner.IB() != 0 || slices.ContainsFunc(run.ChangedPaths, when.Paths.Match))
}

// fanOut returns a flavour for each of a stage's jobs; one without a GPU has the zero flavour.
func fanOut(stage *config.Stage, run ci.RunSpec) []config.Flavour {
	if stage.GPU == nil {
		return []config.Flavour{{}}
	}
	if run.Untrusted {
		return nil
	}
	var flavours []config.Flavour
	for _, flavour := range run.Flavours {
		if stage.GPU.Takes(flavour) && !slices.Contains(flavours, flavour) {
			flavours = append(flavours, flavour)
		}
	}
	return flavours
}

// neededJobs finds what job waits for. A needed stage that has no job for it in
// this run is looked through, to the stages that it needs in turn. So is an
// optional one, since its failure will not stop a required job.
func neededJobs(pipeline *config.Pipeline, job plannedJob, earlier []plannedJob) []int {
	var needs []int
	names := slices.Clone(pipeline.Stage(job.stage).Needs)
	for i := 0; i < len(names); i++ {
		stage := pipeline.Stage(names[i])
		if stage == nil || slices.Index(names, names[i]) < i {
			continue
		}
		before := len(needs)
		for position, other := range earlier {
			if other.stage == stage.Name && (ci.JobKey{Flavour: other.flavour}).Feeds(ci.JobKey{Flavour: job.flavour}) {
				needs = append(needs, position)
			}
		}
		if len(needs) == before || stage.Optional {
			names = append(names, stage.Needs...)
		}
	}
	slices.Sort(needs)
	return needs
}

// impossibleFlavours were asked for by name, though no stage of the pipeline would ever run on them.
func impossibleFlavours(run ci.RunSpec) (names []string) {
	if run.Kind != ci.KindTest || run.Pipeline == nil {
		return nil
	}
	for _, flavour := range run.Flavours {
		taken := slices.ContainsFunc(run.Pipeline.Stages, func(s *config.Stage) bool { return s.GPU != nil && s.GPU.Takes(flavour) })
		if !taken && containsFold(run.GPUs, flavour.Name) {
			names = append(names, flavour.Name)
		}
	}
	return names
}
