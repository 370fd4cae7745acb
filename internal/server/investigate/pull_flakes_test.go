package investigate_test

import (
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/test/harness"
)

// flakyTests is each test on the page, with the source and the headline of its evidence.
func (l *lab) flakyTests() (tests []string) {
	for _, test := range harness.Decode[api.FlakyTests](l.Visitor(), "flaky").Items {
		for _, e := range test.Evidence {
			tests = append(tests, fmt.Sprint(test.Test, " ", e.Source, " ", e.Headline))
		}
	}
	return tests
}

func TestAFlakeOfThePullRequestAloneIsNoEvidence(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = func(j job) string { return when(j.WithPR() && l.runs[true] == 1, wrongOrder) }
	l.Contains(l.test().ResultComment(), "1 flaky")
	l.Equal("flaky tests", l.flakyTests(), []string(nil))
}

func TestAFlakeOfTheBaseIsEvidenceForAQuarantine(t *testing.T) {
	l := start(t, gpuPolicy)
	l.sort = func(j job) string {
		return when(j.WithPR() && l.runs[true] == 1 || !j.WithPR() && l.runs[false] == 3, wrongOrder)
	}
	pr := l.test()
	l.Equal("flaky tests", l.flakyTests(), []string{"sort investigation " + wrongOrder})
	l.Equal("its runs", harness.Decode[api.FlakyTests](l.Visitor(), "flaky").Items[0].Runs, l.runs[true]+l.runs[false])

	pr.Say("core-signer", "quarantine `sort` until 2026-04-01 because it races")
	l.sort, l.runs = withPR, map[bool]int{}
	l.test().ExpectLabel("tests-approved")
	l.Equal("runs of a quarantined failure", l.runs, map[bool]int{true: 1})
}

func TestABaseJobWithTooManyFailuresIsNoEvidence(t *testing.T) {
	w := harness.New(t, gpuPolicy, harness.Investigating)
	l := &lab{World: w, runs: map[bool]int{}}
	l.Fleet = w.NewFleet(func(j job) harness.Outcome {
		if j.Stage != "test" {
			return harness.Outcome{}
		}
		l.runs[j.WithPR()]++
		tests := map[string]string{}
		for i := range 51 {
			tests[fmt.Sprint("test", i)] = when(j.WithPR() && l.runs[true] == 1 || !j.WithPR() && l.runs[false] == 2, wrongOrder)
		}
		return harness.Outcome{Tests: tests}
	}, "a", "b")
	l.Contains(l.test().ResultComment(), "51 flaky", offer)
	l.Equal("flaky tests", l.flakyTests(), []string(nil))
}
