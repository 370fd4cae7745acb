package ci

import (
	"fmt"
	"testing"
)

func ended(flavour string, outcome Outcome, optional bool) Job {
	return Job{JobKey: JobKey{Stage: "unit", Flavour: flavour}, State: StateEnded, Outcome: outcome, Optional: optional}
}

func TestTheWorstDecidingJobGivesTheOutcome(t *testing.T) {
	for want, jobs := range map[Outcome][]Job{
		OutcomePassed:   {ended("", OutcomePassed, false), ended("amd", OutcomeFailed, true)},
		OutcomeFailed:   {ended("", OutcomeNoRunner, false), ended("amd", OutcomeFailed, false)},
		OutcomeTimedOut: {ended("", OutcomePassed, true), ended("amd", OutcomeTimedOut, true)},
		OutcomeSkipped:  {ended("", OutcomePassed, false), ended("amd", OutcomeSkipped, false)},
	} {
		if got, _ := (Run{Jobs: jobs}).Conclude(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestARejectedJobOverturnsOnlyAPass(t *testing.T) {
	jobs := []Job{ended("amd", OutcomeFailed, true), ended("intel", OutcomeSkipped, true), ended("nvidia", OutcomePassed, false)}
	for outcome, want := range map[Outcome]string{
		OutcomePassed: "true false rejected [amd nvidia]",
		OutcomeFailed: "false false failed [amd nvidia]",
		"":            "false false running [amd nvidia]",
	} {
		before := Run{Outcome: outcome, Jobs: jobs}.Verdict()
		after := before.Reject(3, jobs[2].JobKey)
		if got := fmt.Sprint(before.Passed(), after.Passed(), " ", after.State(), " ", after.FailedFlavours); got != want {
			t.Errorf("%q: got %s, want %s", outcome, got, want)
		}
	}
}
