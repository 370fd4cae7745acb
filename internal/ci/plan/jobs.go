// Package plan works out what a run consists of: its request, its jobs and their variables.
package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
)

// Job is one job of a run that has not started.
type Job struct {
	ci.JobKey
	// Definition is the job's stage, and GPU its flavour, which is zero for a job without a card.
	Definition *config.Stage
	GPU        config.Flavour
	// Needs are positions among the run's jobs, all before this one.
	Needs []int
}

// Jobs returns a run's jobs, each after those that it needs.
func Jobs(run ci.RunSpec) (jobs []Job) {
	if run.Pipeline == nil {
		return nil
	}
	for _, stage := range stagesOf(run) {
		if !applies(stage.When, run) {
			continue
		}
		for _, flavour := range fanOut(stage, run) {
			for _, cell := range stage.Cells() {
				key := ci.JobKey{Stage: stage.Name, Flavour: flavour.Name, Cell: cell, Shards: stage.Shards}
				needs := neededJobs(run.Pipeline, key, jobs)
				for key.Shard = range max(stage.Shards, 1) {
					jobs = append(jobs, Job{JobKey: key, Definition: stage, GPU: flavour, Needs: needs})
				}
			}
		}
	}
	return jobs
}

// WhySkipped says why a run with these jobs should end without doing any, or returns "".
func WhySkipped(run ci.RunSpec, jobs []Job) string {
	if names := impossibleFlavours(run); len(names) > 0 {
		return "no stage of the pipeline runs on " + strings.Join(names, ", ")
	}
	if len(jobs) > config.MaxJobs {
		return fmt.Sprintf("the run would have %d jobs, and the limit is %d; ask for fewer flavours, or give the pipeline fewer cells or shards", len(jobs), config.MaxJobs)
	}
	if len(jobs) == 0 {
		return "no stage of the pipeline applies to this request, so nothing was run"
	}
	return ""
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
		(when.Paths.Empty() || run.IgnoresPaths() || slices.ContainsFunc(run.ChangedPaths, when.Paths.Match))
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
func neededJobs(pipeline *config.Pipeline, job ci.JobKey, earlier []Job) []int {
	var needs []int
	names := slices.Clone(pipeline.Stage(job.Stage).Needs)
	for i := 0; i < len(names); i++ {
		stage := pipeline.Stage(names[i])
		if stage == nil || slices.Index(names, names[i]) < i {
			continue
		}
		before := len(needs)
		for position, other := range earlier {
			if other.Stage == stage.Name && other.Feeds(job) {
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
		if !taken && indexFold(run.GPUs, flavour.Name) >= 0 {
			names = append(names, flavour.Name)
		}
	}
	return names
}
