package labels

import (
	"slices"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func (j *judging) retest() *outcome {
	if stop := j.mayRunOnHead(); stop != nil {
		return stop
	}
	chosen := j.runToRetest()
	switch {
	case chosen == nil:
		return &outcome{verdict: Refused, why: whyNothingFailed(j.Head.SHA), retry: "please test"}
	case chosen.Adopted:
		return &outcome{verdict: Refused, why: whyAdoptedRetest, retry: "please test"}
	case chosen.Pruned:
		return &outcome{verdict: Refused, why: whyPrunedRetest, retry: "please test"}
	case chosen.FileBroken:
		return &outcome{verdict: Refused, why: whyNoJobRan, retry: "please test"}
	case chosen.External:
		return &outcome{verdict: Refused, why: whyExternalRetest, retry: "please test"}
	}
	asked := j.command.Flavours
	flavours := without(asked, func(flavour string) bool { return !slices.Contains(chosen.FailedFlavours, flavour) })
	if len(asked) > 0 && len(flavours) == 0 {
		return refuse(whyFlavourDidNotFail(asked, chosen.FailedFlavours))
	}
	pipeline, _ := j.pipelineOf(*chosen)
	stages, whyNot := j.stagesIn(pipeline, j.command.Options.Stages)
	if whyNot != "" {
		return refuse(whyNot)
	}
	cards := firstSet(flavours, chosen.FailedFlavours)
	// A run that an older release stored does not say which of its stages failed.
	if len(stages) > 0 && len(chosen.Failed) > 0 {
		named := j.namedFailures(*chosen)
		if len(named) == 0 {
			return refuse(whyStageDidNotFail(stages, asked, chosen.Failed))
		}
		cards = lists.Filter(cards, func(name string) bool {
			return slices.ContainsFunc(named, func(p part) bool { return p.Flavour == name })
		})
	}
	if gone := j.goneGPUs(cards); len(gone) > 0 {
		return &outcome{verdict: Refused, why: whyFlavourGone(gone), retry: "please test"}
	}
	if j.stamp().before(j.Aborted) {
		return done()
	}
	chosen.beginRound()
	chosen.Stamp = j.stamp()
	j.emit(RetestRun{Run: chosen.Number, Round: chosen.Round, Stages: stages, Flavours: flavours})
	return done()
}

// runToRetest returns the latest failed run, or nil. One that has failed where the command says comes first,
// and a partial one last, since only the others can lead to a merge.
func (j *judging) runToRetest() (chosen *run) {
	best := 0
	for i := range j.Runs {
		r := &j.Runs[i]
		if r.isKind(PrecheckRun) || !j.failedBefore(*r) {
			continue
		}
		rank := 0
		if !r.isKind(PartialRun) && r.Override.Reason == "" {
			rank++
		}
		if len(j.namedFailures(*r)) > 0 || len(r.Failed) == 0 {
			rank += 2
		}
		if rank >= best {
			chosen, best = r, rank
		}
	}
	return chosen
}

// namedFailures returns those of a run that the command's stages and flavours leave.
func (j *judging) namedFailures(r run) []part {
	stages, flavours := j.command.Options.Stages, j.command.Flavours
	return lists.Filter(r.Failed, func(p part) bool {
		return (len(stages) == 0 || containsFold(stages, p.Stage)) && (len(flavours) == 0 || slices.Contains(flavours, p.Flavour))
	})
}
