package labels

import (
	"errors"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/commands"
	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A partial run is one of stages that were asked for by name. No label follows it, so it grants nothing.
// But what fails in it contradicts a full run of the same commit, and blocks the merge until it has passed again.

// narrow returns the pipeline that a run gets, or why there is none. It gives a partial run's stages their
// pipeline's spelling, and enables the tests that they depend on.
func (r *reading) narrow(planned *run) (_ *config.Pipeline, whyNot string) {
	whole, file := r.pipelineOf(*planned)
	// With a broken file the run itself says what is wrong.
	if !planned.isKind(PartialRun) || file.Broken() {
		return whole, ""
	}
	if whole == nil || whole.Jenkins != nil || r.policy.Shadow {
		return nil, whyNoPartialRuns
	}
	stages, whyNot := r.stagesIn(whole, planned.Stages)
	if whyNot != "" {
		return nil, whyNot
	}
	spec := ci.RunSpec{Target: config.Target(planned.Target), Enabled: slices.Clone(planned.Enabled)}
	err := plan.SetStages(&spec, whole, stages)
	planned.Stages, planned.Enabled = stages, spec.Enabled
	planned.EnablesNone = planned.EnablesNone && len(spec.Enabled) == 0
	if r.fitToPolicy(planned); err == nil {
		spec.AddFlavours(r.policy.GPUs, planned.Flavours)
		err = plan.CheckStageFlavours(spec, r.policy.GPUs)
	}
	if left, ok := errors.AsType[*plan.StageError](err); ok {
		return nil, whyStageLeftOut(left)
	}
	return spec.Pipeline, ""
}

// stagesIn finds the stages that a command names, in their pipeline's order.
func (r *reading) stagesIn(pipeline *config.Pipeline, asked []string) (stages []string, whyNot string) {
	known := plan.StageNames(pipeline)
	for _, name := range asked {
		if !containsFold(known, name) {
			return nil, whyNoSuchStage(name, known, containsFold(r.policy.TestNames(), name))
		}
	}
	return lists.Filter(known, func(name string) bool { return containsFold(asked, name) }), ""
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// checkPartial refuses a partial run that cannot be had as it was asked for.
func (j *judging) checkPartial(planned *run) *outcome {
	pipeline, whyNot := j.narrow(planned)
	if whyNot != "" {
		return refuse(whyNot)
	}
	if _, file := j.pipelineOf(*planned); file.Broken() {
		return nil
	}
	for _, gpu := range j.command.Options.GPUs {
		takes := func(stage *config.Stage) bool {
			return stage.GPU != nil && slices.ContainsFunc(j.policy.GPUs.Expand([]string{gpu}), func(name string) bool {
				flavour, _ := j.policy.GPUs.Flavour(name)
				return stage.GPU.Takes(flavour)
			})
		}
		if !slices.ContainsFunc(pipeline.Stages, takes) {
			return refuse(whyNoStageOn(gpu))
		}
	}
	return nil
}

// asksSame tells whether two requests are for the same run, so that the newer replaces the older.
func (r run) asksSame(other run) bool {
	return r.Kind == other.Kind && r.Target == other.Target &&
		(!r.isKind(PartialRun) || slices.Equal(r.Stages, other.Stages) && slices.Equal(r.Flavours, other.Flavours))
}

// isSpentBy tells whether a run is a partial one that has had its say, and that a newer test of its target follows.
func (r run) isSpentBy(newer run) bool {
	return r.isKind(PartialRun) && r.ended() && !r.ResultUnannounced && r.Target == newer.Target &&
		(newer.isKind(PartialRun) || newer.isKind(TestRun))
}

func partsOf(jobs []Job) []part {
	return lists.Map(jobs, func(j Job) part { return part{j.Stage, j.Flavour, string(j.Cell), j.Shard, j.Shards} })
}

// weighAgainstFullRun keeps the full run's Contradicted up to date with a run that has just ended.
func (st *step) weighAgainstFullRun(ended run, passed []part) {
	i := slices.IndexFunc(st.Runs, func(r run) bool { return r.isKind(TestRun) && r.Target == ended.Target && st.onHead(r) })
	if i < 0 || st.branch() == nil {
		return
	}
	full := &st.Runs[i]
	if ended.isKind(PartialRun) {
		full.Contradicted = without(full.Contradicted, func(p part) bool { return slices.Contains(passed, p) })
		if ended.is(RunFailed) && ended.Override.Reason == "" {
			full.Contradicted = append(full.Contradicted, without(ended.Failed, func(p part) bool { return st.isOptional(*full, p.Stage) })...)
		}
	}
	// What the full run has failed too is for its own retest or override to settle.
	full.Contradicted = distinct(without(full.Contradicted, func(p part) bool { return full.is(RunFailed) && slices.Contains(full.Failed, p) }))
}

func (r *reading) isOptional(ran run, stage string) bool {
	pipeline, _ := r.pipelineOf(ran)
	return pipeline != nil && pipeline.Stage(stage) != nil && pipeline.Stage(stage).Optional
}

// partialRuns returns those of the present head.
func (r *reading) partialRuns() []run {
	return lists.Filter(r.Runs, func(run run) bool { return run.isKind(PartialRun) && r.onHead(run) })
}

// requestFor returns the comment that runs some parts again.
func requestFor(parts []part) string {
	flavours := without(lists.Map(parts, func(p part) string { return p.Flavour }), func(name string) bool { return name == "" })
	return commands.Command{Kind: commands.Test, Options: commands.Options{Stages: stagesOf(parts), GPUs: distinct(flavours)}}.Line("")
}

func stagesOf(parts []part) []string {
	return distinct(lists.Map(parts, func(p part) string { return p.Stage }))
}
