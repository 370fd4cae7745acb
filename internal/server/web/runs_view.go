package web

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/triage"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

type runView struct {
	api.Run
	Graph  stageGraph
	Groups []failureGroup
	// Troubled are the jobs with a problem other than their failures.
	Troubled []api.JobSummary
	// Retried are the jobs with failed attempts.
	Retried  []api.JobSummary
	Compares []comparisonView
}

// failureGroup is the failures of one class that have the same standing.
type failureGroup struct {
	// Name is the class, or one of the kinds that an investigation tells apart in it.
	Name, Class, Title, Meaning string
	// Known ones are folded.
	Known       bool
	Count, More int
	Failures    []failureView
}

type failureView struct {
	api.Failure
	// History is the query of the test's history, if integration builds have one.
	History string
}

// comparisonView is what one job left for people to compare.
type comparisonView struct {
	api.JobSummary
	Rows []numberRow
	Over bool
	// Uncompared says that a number fails the run without being over its threshold.
	Uncompared bool
}

// Uncompared tells whether any job has a number that fails the run without being compared.
func (v runView) Uncompared() bool {
	return slices.ContainsFunc(v.Compares, func(c comparisonView) bool { return c.Uncompared })
}

type numberRow struct {
	api.Number
	Here, There, Change string
}

const (
	provenNew   = "proven-new"
	flakyHere   = "only-here-flaky"
	flakyInBase = "base-flaky"
)

func groupOf(f api.Failure) string {
	switch class := triage.Class(f.Class); {
	case f.Proven && class == triage.New:
		return provenNew
	case f.Proven && class == triage.Flaky && f.Known:
		return flakyInBase
	case f.Proven && class == triage.Flaky:
		return flakyHere
	}
	return f.Class
}

var classWords = map[string][2]string{
	provenNew:                 {"New, with proof", "These fail again with this change, and not without it."},
	flakyHere:                 {"Flaky with this change", "These pass and fail on the same commits, and the base was not seen to flake."},
	flakyInBase:               {"Flaky in the base too", "These pass and fail without this change too."},
	string(triage.AlsoInBase): {"Also in the base", "These fail in the same way on the commit that this change was merged onto."},
	string(triage.Machine):    {"The machine's fault", "These fail on one machine, and pass on others."},

	unclassified:            {"Failed", ""},
	string(triage.New):      {"New", "The integration build does not fail in this way."},
	string(triage.Unknown):  {"Unknown", "No integration build has a result to compare with."},
	string(triage.AlsoInIB): {"Also in the integration build", "These fail without this change too."},
	string(triage.Flaky):    {"Flaky", "These come and go in recent integration builds."},
	string(triage.Fixed):    {"Fixed", "These fail in the integration build and pass here."},
}

func runViewOf(c Call, run api.Run) (runView, error) {
	view := runView{Run: run, Graph: graphOf(run.Jobs)}
	build := run.ID
	if len(run.Baselines) > 0 {
		build = run.Baselines[0].Run
	}
	history, err := c.historyQuery(build)
	view.Groups = groupFailures(run.Failures, run.Classes, history)
	for _, job := range run.Jobs {
		explained := slices.ContainsFunc(run.Failures, func(f api.Failure) bool { return f.Job == job.ID })
		tone := toneOf(job.State)
		wentWrong := job.Detail != "" && !explained && (tone == "bad" || tone == "warn")
		if wentWrong || len(job.Problems) > 0 || job.Paused != "" || job.Unserved && job.Place > 0 {
			view.Troubled = append(view.Troubled, job)
		}
		if len(job.FailedAttempts) > 0 {
			view.Retried = append(view.Retried, job)
		}
		if compared := comparisonOf(job); compared != nil {
			view.Compares = append(view.Compares, *compared)
		}
	}
	return view, err
}

// historyQuery names the series of the integration build that a run belongs to. It is nil for any other run.
func (c Call) historyQuery(runID int64) (url.Values, error) {
	b, err := c.tx.IBOfRun(runID)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return url.Values{"repository": {b.Series.Repository}, "series": {b.Series.Name}, "arch": {b.Arch}}, err
}

func groupFailures(failures []api.Failure, counts map[string]int, history url.Values) (groups []failureGroup) {
	left := maps.Clone(counts)
	for i, f := range failures {
		if name := groupOf(f); len(groups) == 0 || groups[len(groups)-1].Name != name {
			words := classWords[name]
			groups = append(groups, failureGroup{Name: name, Class: f.Class, Title: words[0], Meaning: words[1], Known: f.Known || f.Class == string(triage.Fixed)})
		}
		view := failureView{Failure: f}
		if history != nil && f.Test != "" {
			history.Set("test", f.Test)
			history.Set("stage", f.Stage)
			view.History = "?" + history.Encode()
		}
		if strings.TrimSpace(f.Excerpt) == f.Headline {
			view.Excerpt = ""
		}
		group := &groups[len(groups)-1]
		if left[f.Class]--; i+1 == len(failures) || failures[i+1].Class != f.Class {
			group.More = left[f.Class]
		}
		group.Failures = append(group.Failures, view)
		group.Count = len(group.Failures) + group.More
	}
	return groups
}

func comparisonOf(job api.JobSummary) *comparisonView {
	if len(job.Numbers)+len(job.Differences)+len(job.Summary) == 0 {
		return nil
	}
	view := &comparisonView{JobSummary: job}
	for _, n := range job.Numbers {
		row := numberRow{Number: n, Here: figure(n.Value), There: figure(n.Baseline)}
		if n.Value != nil && n.Baseline != nil && *n.Baseline != 0 {
			row.Change = fmt.Sprintf("%+.1f%%", 100*(*n.Value-*n.Baseline)/math.Abs(*n.Baseline))
		}
		view.Rows, view.Over = append(view.Rows, row), view.Over || n.Over
		view.Uncompared = view.Uncompared || n.Rejects && !n.Over
	}
	return view
}

func figure(value *float64) string {
	if value == nil {
		return "–"
	}
	return strconv.FormatFloat(*value, 'g', 12, 64)
}

type jobView struct {
	api.Job
	// Shown is the attempt whose log is on the page, or nil. Earlier says that the results are not of it.
	Shown   *api.Attempt
	Earlier bool
	Groups  []failureGroup
	Compare *comparisonView
}

func jobViewOf(c Call, job api.Job) (jobView, error) {
	view := jobView{Job: job, Compare: comparisonOf(job.JobSummary)}
	number, err := c.chosenAttempt(job.Attempt, len(job.Attempts))
	if err != nil {
		return view, err
	}
	if number > 0 {
		view.Shown, view.Earlier = &job.Attempts[number-1], number != job.Attempt
	}
	history, err := c.historyQuery(job.Run.ID)
	_, counts := firstOfEachClass(job.Failures)
	view.Groups = groupFailures(job.Failures, counts, history)
	return view, err
}
