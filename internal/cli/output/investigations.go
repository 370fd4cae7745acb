package output

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func trialSubject(r api.RunSummary) string {
	subject := fmt.Sprintf("%s, a trial for run %d", r.Repository, r.Trial.Run)
	if r.Trial.PullRequest != 0 {
		subject += fmt.Sprintf(" %s #%d", withOrWithout(r.Trial.WithPullRequest), r.Trial.PullRequest)
	}
	return subject
}

func withOrWithout(with bool) string {
	if with {
		return "with"
	}
	return "without"
}

func cardTime(seconds int64) string { return (time.Duration(seconds) * time.Second).String() }

func investigationFact(i *api.Investigation) string {
	return fmt.Sprintf("%s; trials: %d; card time: %s", Join(" by ", i.State, i.StoppedBy), i.TrialCount, cardTime(i.CardSeconds))
}

// printInvestigation prints nothing for nil.
func printInvestigation(out io.Writer, i *api.Investigation) error {
	if i == nil {
		return nil
	}
	var findings, trials [][]string
	for _, job := range i.Jobs {
		id := strconv.FormatInt(job.ID, 10)
		for _, f := range job.Findings {
			findings = append(findings, []string{f.Class, id, whatFailed(f.Tests, f.MoreTests, ""), Join(". ", f.Evidence, f.Consequence)})
		}
		if job.Done && len(job.Findings) == 0 {
			findings = append(findings, []string{"undecided", id, "", "not run again, as " + job.Limit})
		}
	}
	for _, t := range i.Trials {
		row := []string{"", "", "private", "", "", cardTime(t.CardSeconds)}
		if t.Reused {
			row[5] = "reused"
		}
		if !t.Private {
			code := strings.Join(lists.Map(t.Bases, ShortSHA), ", ")
			if len(i.Jobs) > 0 {
				code = withOrWithout(t.WithPullRequest) + " the PR"
			}
			copy(row, []string{strconv.FormatInt(t.Job, 10), t.Name, t.State, code, Join(" card ", t.Machine.Runner, strings.Join(t.Machine.Cards, ","))})
		}
		trials = append(trials, row)
	}
	return cmp.Or(
		printSection(out, findings, "FINDING", "JOB", "TESTS", "EVIDENCE"),
		printSection(out, trials, "TRIAL JOB", "NAME", "STATE", "CODE", "MACHINE", "CARD TIME"),
	)
}
