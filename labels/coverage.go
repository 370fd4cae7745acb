package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A run's verdict covers the jobs that decided it, and no job that the policy has come to require since.

// jobsNeed asks for the jobs of each ended run, once.
func (st *step) jobsNeed() Need {
	for i, r := range st.Runs {
		switch {
		case r.JobsKnown || !r.ended() || r.isKind(BuildRun) || r.isKind(PartialRun) || !st.onHead(r) || st.standing() != Ready || !st.contentCurrent():
		case r.Adopted || st.policy.Shadow:
			// Another bot's run stands for the pipeline as it is when the run is taken over.
			st.Runs[i].Jobs, st.Runs[i].JobsKnown = st.requiredJobs(st.serverPipeline(r), r), true
		default:
			return NeedJobs{Run: r.Number}
		}
	}
	return nil
}

func (f Jobs) apply(st *step) {
	for i, r := range st.Runs {
		if r.Number == f.Run && r.ended() {
			st.Runs[i].Jobs = lists.Map(f.Covered, func(j Job) job { return job{Stage: j.Stage, Flavour: j.Flavour, Cell: string(j.Cell)} })
			st.Runs[i].JobsKnown = true
		}
	}
}

// requiredJobs returns those of a pipeline that could fail a run if it were asked for now.
func (r *reading) requiredJobs(pipeline *config.Pipeline, ran run) (jobs []job) {
	if pipeline == nil {
		return nil
	}
	enabled := ran.Enabled
	if ran.isKind(TestRun) && !ran.EnablesNone && !r.Settings.Enable.None {
		enabled = slices.Concat(enabled, sortedKeys(r.enabledByPath()))
	}
	for _, stage := range pipeline.Stages {
		if stage.Optional || !stage.When.Allows(enabled, config.Target(ran.Target)) {
			continue
		}
		if _, touched := r.touches(stage.When.Paths); !touched && !stage.When.Paths.Empty() {
			continue
		}
		for _, cell := range stage.Cells() {
			if j := (job{Stage: stage.Name, Cell: string(cell)}); stage.GPU == nil {
				jobs = append(jobs, j)
			} else if slices.Contains(enabled, config.GPUTest) {
				jobs = append(jobs, r.requiredGPUJobs(stage, j.Cell, ran)...)
			}
		}
	}
	return jobs
}

// anyFlavour stands for the flavours that a run did not have: a new flavour is no new stage.
const anyFlavour = "*"

func (r *reading) requiredGPUJobs(stage *config.Stage, cell string, ran run) (jobs []job) {
	takes := func(name string) bool {
		flavour, ok := r.policy.GPUs.Flavour(name)
		return ok && stage.GPU.Takes(flavour)
	}
	for _, name := range ran.Flavours {
		if takes(name) {
			jobs = append(jobs, job{Stage: stage.Name, Flavour: name, Cell: cell})
		}
	}
	if now := r.policy.GPUs.Expand(ran.GPUs); len(now) == 0 || slices.ContainsFunc(now, takes) {
		jobs = append(jobs, job{Stage: stage.Name, Flavour: anyFlavour, Cell: cell})
	}
	return jobs
}

func (j job) isMetBy(ran job) bool {
	return j == ran || j.Flavour == anyFlavour && j.Stage == ran.Stage && j.Cell == ran.Cell && ran.Flavour != ""
}

// uncovered returns the stages that are required now, and that a run's verdict does not speak for.
func (r *reading) uncovered(ran run) (stages []string) {
	if !ran.JobsKnown {
		return nil
	}
	pipeline, _ := r.pipelineToMeet(ran)
	for _, j := range r.requiredJobs(pipeline, ran) {
		if !slices.ContainsFunc(ran.Jobs, j.isMetBy) {
			stages = append(stages, j.Stage)
		}
	}
	return distinct(stages)
}
