package wording

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/labels"
)

var failedRun = labels.Run{Number: 1, Kind: labels.TestRun, Phase: labels.RunFailed, Required: true, Head: "1111111", Base: "main", BaseTip: "2222222"}

func threadWith(job triage.Job) Thread {
	job.ID, job.Stage, job.Flavour, job.Decides, job.Baseline = 5, "test", "amd_mi300x", true, 9
	return Thread{
		Policy: &config.Repository{OverrideReasons: []string{"manual-override", config.IBFailure}}, Links: "https://ci.example",
		Runs: map[int]ci.Run{1: {ID: 3, Jobs: []ci.Job{
			{ID: 5, JobKey: ci.JobKey{Stage: job.Stage, Flavour: job.Flavour}, State: ci.StateEnded, Outcome: ci.OutcomeFailed, AttemptID: 8, Attempt: 2},
		}}},
		Triage: map[int]triage.Report{1: {
			Compared: true, Jobs: []triage.Job{job}, Baselines: []triage.Baseline{{Name: "nightly", RunID: 9, Commit: "3333333"}},
		}},
	}
}

func failureOf(test string, class triage.Class, text string) triage.Failure {
	return triage.Failure{Test: test, Class: class, Finding: report.Finding{Headline: text, Excerpt: text}}
}

func TestResultLeadsWithWhatIsNew(t *testing.T) {
	fresh := failureOf("fresh", triage.New, "boom")
	fresh.Line = 12
	got := threadWith(triage.Job{Fixed: []string{"mended"}, Failures: []triage.Failure{
		failureOf("old", triage.AlsoInIB, "bang"), failureOf("open", triage.Unknown, "pop"), fresh,
	}}).result(failedRun)
	rest := got
	for _, part := range []string{
		"-1\n", "integration build (IB): 1 new, 1 unknown, 1 also in the IB, 1 fixed.",
		"- `fresh` in `test` on `amd_mi300x` · [log](https://ci.example/jobs/5?attempt=2#L12)\n  `boom`", "`open`",
		"[`nightly`](https://ci.example/runs/9)", "<details><summary>1 also in the IB", "`old`", "<details><summary>1 fixed", "`mended`",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, got)
		}
	}
	if strings.Contains(got, "ignore tests-rejected") {
		t.Errorf("it offers to accept a new failure:\n%s", got)
	}
}

func TestABaselineWithPrivateCodeGivesOnlyVerdicts(t *testing.T) {
	thread := threadWith(triage.Job{
		Failures:    []triage.Failure{failureOf("old", triage.AlsoInIB, "bang")},
		Differences: []triage.Difference{{Fact: "driver", Here: "570", Baseline: "565"}},
	})
	baseline := &thread.Triage[1].Baselines[0]
	baseline.Since = &triage.Commits{Count: 1, Listed: []triage.Commit{{SHA: "4444444", Subject: "Later"}}}
	for _, baseline.Confidential = range []bool{false, true} {
		got := thread.result(failedRun) + thread.CheckText([]labels.Run{failedRun})
		for _, part := range []string{"nightly", "/runs/9", "3333333", "4444444", "565"} {
			if strings.Contains(got, part) == baseline.Confidential {
				t.Errorf("confidential is %t, which must decide whether %q is in:\n%s", baseline.Confidential, part, got)
			}
		}
		if !strings.Contains(got, "1 also in the IB") {
			t.Errorf("the verdict is missing from:\n%s", got)
		}
	}
}

func TestAThousandFailuresFit(t *testing.T) {
	long := strings.Repeat("\U0001F600", 120)
	for _, class := range []triage.Class{triage.New, triage.AlsoInIB} {
		job := triage.Job{Summary: strings.Repeat("a line of the summary\n", 1400)}
		for i := range 1000 {
			job.Failures = append(job.Failures, failureOf(fmt.Sprint(i, long), class, long))
			job.Fixed = append(job.Fixed, fmt.Sprint("fixed", i, long))
			job.Numbers = append(job.Numbers, triage.Number{Name: fmt.Sprint(i, long), Value: new(2.0), Baseline: new(1.0), Over: i%2 == 0})
		}
		thread := threadWith(job)
		comment, check := thread.result(failedRun), thread.CheckText([]labels.Run{failedRun})
		if len(comment) > 65000 || len(check) > 65000 {
			t.Errorf("%s: the comment has %d bytes, and the check %d", class, len(comment), len(check))
		}
		if !strings.Contains(comment, "`nightly`") || strings.Contains(comment, "with ib-failure") != (class == triage.AlsoInIB) {
			t.Errorf("%s: the comment has lost its baseline or its advice", class)
		}
		if !strings.Contains(check, "more failures: see the logs.") {
			t.Errorf("%s: the check does not say what it leaves out", class)
		}
	}
}

func TestCheckShortensExcerptsAroundTheHeadline(t *testing.T) {
	var job triage.Job
	noise := strings.Repeat("a line of noise\n", 60)
	for i := range 100 {
		failed := failureOf(fmt.Sprint(i), triage.New, fmt.Sprintf("error %d.", i))
		failed.Excerpt = noise + failed.Headline + "\n" + noise
		job.Failures = append(job.Failures, failed)
	}
	check := threadWith(job).CheckText([]labels.Run{failedRun})
	for i := range 100 {
		if !strings.Contains(check, fmt.Sprintf("noise\nerror %d.\na line", i)) {
			t.Fatalf("failure %d has no excerpt", i)
		}
	}
}

func TestJobsWriteOnlyText(t *testing.T) {
	const hostile = "EVIL @team\n</details>\n+1 EVIL <img src=x> [EVIL](http://x)"
	thread := threadWith(triage.Job{
		Failures: []triage.Failure{failureOf(hostile, triage.New, hostile)}, Fixed: []string{hostile},
		Gap: triage.BadReport, Problems: []string{hostile}, Summary: hostile,
		Numbers:     []triage.Number{{Name: hostile, Value: new(1.0)}},
		Differences: []triage.Difference{{Fact: hostile, Here: hostile, Baseline: hostile}},
	})
	thread.Triage[1].Baselines[0].Since = &triage.Commits{Count: 1, Listed: []triage.Commit{{SHA: "4444444", Subject: hostile}}}
	quoted := regexp.MustCompile("(?ms)^```text\n.*?\n```$|`[^`\n]+`")
	for _, text := range []string{thread.result(failedRun), thread.CheckText([]labels.Run{failedRun})} {
		if bare := quoted.ReplaceAllString(text, ""); !strings.Contains(text, "EVIL") || strings.Contains(bare, "EVIL") || strings.Contains(bare, "@") {
			t.Errorf("a job's text is missing, or not quoted:\n%s", text)
		}
	}
}

func TestAnotherCauseIsShownSideBySide(t *testing.T) {
	failed := failureOf("A.b", triage.New, "boom")
	failed.Within, failed.OtherCause = "unit", true
	failed.Contrast = []report.ContrastRow{
		{Here: "a.cc:9", Baseline: "a.cc:7"}, {Here: "7 | `x`", Baseline: "@41", Differs: true}, {Here: "more", Differs: true},
	}
	const table = "| Here | In the IB |\n|---|---|\n| `a.cc:9` | `a.cc:7` |\n| **`` 7 \\| `x` ``** | **`@41`** |\n| **`more`** |  |\n"
	thread := threadWith(triage.Job{Failures: []triage.Failure{failed}})
	for _, got := range []string{strings.ReplaceAll(thread.result(failedRun), "\n  |", "\n|"), thread.CheckText([]labels.Run{failedRun})} {
		if !strings.Contains(got, "`A.b` of `unit` in `test`") || !strings.Contains(got, "\n\n"+table+"\n") {
			t.Errorf("got:\n%s", got)
		}
	}
}
