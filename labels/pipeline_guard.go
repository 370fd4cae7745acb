package labels

import (
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// A pull request that changes the pipeline file chooses its own tests. So their pass alone lets nothing merge.

func (r *reading) changesPipelineFile() bool {
	if r.policy.PipelineFile == nil {
		return false
	}
	_, changed := slices.BinarySearchFunc(r.Content.Files, r.policy.PipelineFile.Path, func(f file, path string) int { return strings.Compare(f.Path, path) })
	return changed
}

// pipelineFileSigners returns those of the required categories whose signature covers the file.
func (r *reading) pipelineFileSigners(required []string) []string {
	owners := r.ownersOf(r.policy.PipelineFile.Path)
	return without(required, func(category string) bool { return !r.covers(category, owners) })
}

// pipelineFileUnsigned tells whether the file is changed, and no person has approved that.
func (r *reading) pipelineFileUnsigned(required []string) bool {
	return r.changesPipelineFile() && !slices.ContainsFunc(r.pipelineFileSigners(required), func(category string) bool {
		// Nobody is known to be behind some adopted ones.
		by := r.Signatures[category].By
		return r.signed(category) == Approved && by.ID != 0 && !r.isOwnWork(by) && r.signedForPipelineFile(category)
	})
}

// signedForPipelineFile keeps an assignment, which the author may make, from stretching an earlier signature over the file.
func (r *reading) signedForPipelineFile(category string) bool {
	precedes := func(assigned stamp) bool { return assigned.before(r.Signatures[category].Stamp) }
	return r.isRelease(category) || r.ownsPipelineFile(category) || slices.ContainsFunc(r.Assigned[category].Flag.SetBy, precedes)
}

func (r *reading) ownsPipelineFile(category string) bool {
	return slices.Contains(r.ownersOf(r.policy.PipelineFile.Path), category)
}

// awaitsPersonForPipelineFile keeps the tests from signing for a category that owns the file.
func (r *reading) awaitsPersonForPipelineFile(category string, required []string) bool {
	return r.pipelineFileUnsigned(required) && r.ownsPipelineFile(category)
}

func (r *reading) pipelineFileBlockers() (blockers []Blocker) {
	if r.policy.PipelineFile == nil {
		return nil
	}
	path, required := r.policy.PipelineFile.Path, r.required()
	if failure := r.PipelineFiles.Failure; failure != "" {
		blockers = append(blockers, Blocker{Kind: BlockedByRecheck, Why: whyPipelineFileUnread(path, failure)})
	}
	if r.pipelineFileUnsigned(required) {
		categories := without(r.pipelineFileSigners(required), func(category string) bool { return r.maySign(category).Empty() })
		b := Blocker{Kind: BlockedByPipelineFile, Subject: path, Why: whyPipelineFileUnsigned(path, categories)}
		for _, category := range firstSet(categories, r.policy.CategoryNames()) {
			b.Who = b.Who.Union(r.maySign(category))
		}
		blockers = append(blockers, b)
	}
	return blockers
}

// changesTestedPipeline tells whether the tests rest on a companion's change to the file, which only that companion's signers judge.
func (r *reading) changesTestedPipeline(companion ref) bool {
	return slices.ContainsFunc(r.decidingRuns(), func(ran run) bool {
		if !r.usesFile(ran) || !slices.ContainsFunc(ran.With, func(o other) bool { return o.Ref == companion && o.SameRepository }) {
			return false
		}
		version, _ := r.version(r.pinsOf(ran))
		return slices.Contains(version.ChangedBy, companion.Number)
	})
}

// droppedStages returns those that the pipeline was requires and now does not, or for fewer of a run's jobs.
func (r *reading) droppedStages(was, now *config.Pipeline, ran run) (stages []string) {
	for _, stage := range was.Stages {
		if kept := now.Stage(stage.Name); !stage.Optional && (kept == nil || kept.Optional) {
			stages = append(stages, stage.Name)
		}
	}
	kept := r.requiredJobs(now, ran)
	for _, j := range r.requiredJobs(was, ran) {
		if !slices.ContainsFunc(kept, j.isMetBy) {
			stages = append(stages, j.Stage)
		}
	}
	return distinct(stages)
}

// pinsToMeet names the version that a run's verdict has to cover: what a merge would leave, onto the newest base that was checked.
func (r *reading) pinsToMeet(ran run) filePins {
	if ran.CheckedBase != "" {
		ran.BaseTip, ran.With = ran.CheckedBase, nil
	}
	return r.pinsOf(ran)
}

// pipelineToMeet is nil if the file is broken, or has yet to be read. checkNewestPipeline reads it before any merge.
func (r *reading) pipelineToMeet(ran run) (pipeline *config.Pipeline, broken bool) {
	if !r.usesFile(ran) {
		return r.serverPipeline(ran), false
	}
	pins := r.pinsToMeet(ran)
	pipeline, file := r.pipelineAt(pins, ran)
	if _, known := r.version(pins); !known || file.Broken() {
		return nil, file.Broken()
	}
	return pipeline, false
}

func (r *reading) pipelineBroke(ran run) bool {
	_, broken := r.pipelineToMeet(ran)
	return broken
}

// checkNewestPipeline holds the verdicts against the file of the base branch as it is now, if nothing else blocks the merge.
func (j *judging) checkNewestPipeline() Need {
	// One that waits for its turn to merge is tested again then.
	if j.policy.PipelineFile == nil || j.queuedToMerge() && !j.Merge.HasSlot {
		return nil
	}
	// What an earlier check found may have been mended since.
	assumed := j.reading
	assumed.Runs = lists.Map(j.Runs, func(ran run) run {
		ran.CheckedBase = ""
		return ran
	})
	if assumed.blocked() {
		return nil
	}
	deciding := j.decidingRuns()[0].Number
	for i, ran := range j.Runs {
		counts := ran.Number == deciding || ran.isKind(PrecheckRun) && j.precheckStatus() != ""
		if !counts || !j.usesFile(ran) {
			continue
		}
		tip, stop := j.baseTip()
		if stop != nil {
			return stop.need
		}
		ran.CheckedBase = tip
		if need := j.versionNeed(j.pinsToMeet(ran)); need != nil {
			return need
		}
		j.Runs[i] = ran
	}
	return nil
}

func whyPipelineFileUnsigned(path string, categories []string) string {
	why := "It changes " + code(path) + ", which decides how it is tested, so a person has to sign for that file"
	if len(categories) == 0 {
		return why + ". No category that owns it has anyone who may, but a signer can `assign` theirs and then sign."
	}
	return why + ": a signer of " + strings.ReplaceAll(all(categories), ", ", " or ") + "."
}

func whyPipelineFileUnread(path, failure string) string {
	return "A run waits, because GitHub did not give " + code(path) + " (" + code(failure) + "). It will be asked again."
}

func whyPipelineFileBroke(path, base string) string {
	return "Merged onto " + code(base) + " as it is now, " + code(path) + " gives no pipeline. Comment `please test` to see why."
}

const whyNoJobRan = "That run started no job, because its pipeline file could not be used. Only a new run can pass."
