package culprit

import (
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Investigation is the searches for what one integration build newly fails. Its JSON form is stored data.
type Investigation struct {
	Ranges []Range `json:"ranges"`
	Groups []Group `json:"groups"`
}

// Group is the failures of one job that last passed in the same build. They share their trials.
type Group struct {
	// JobKey has no shard.
	ci.JobKey
	// Range is its place among the investigation's Ranges.
	Range    int       `json:"range"`
	Failures []Failure `json:"failures"`
	Trials   []Trial   `json:"trials,omitempty"`
	// Changes are those of the machines since the last good build. They are read for an Environment finding.
	Changes []Change `json:"changes,omitempty"`
}

// Failure is a test that fails or, without a Test, a job that fails outside any.
type Failure struct {
	Test string `json:"test,omitempty"`
	// Job is the id of the build's job in which it failed.
	Job int64 `json:"job"`
	// Added says that the last good build ran the job without the test.
	Added   bool    `json:"added,omitempty"`
	History History `json:"history,omitzero"`
	// Old says that an earlier build had failed it before this one began, and did not search it.
	Old bool `json:"old,omitempty"`
	// Finding is nil while it is searched.
	Finding *Finding `json:"finding,omitempty"`
}

// Trial is one run of a search.
type Trial struct {
	// RunID is 0 if the commit's own pipeline does not have the job.
	RunID    int64 `json:"run_id,omitempty"`
	Position int   `json:"position"`
}

// Change is a fact about the machine of a job, then and now.
type Change struct {
	ci.JobKey
	Fact   string `json:"fact"`
	Before string `json:"before,omitempty"`
	Now    string `json:"now,omitempty"`
}

// Finding is how a search ended.
type Finding struct {
	Answer
	// Unbuilt marks an Environment finding for which the last good commit no longer builds.
	Unbuilt bool `json:"unbuilt,omitempty"`
	// Absent says that the culprit's parent does not have the test.
	Absent bool `json:"absent,omitempty"`
	// Logs are the ids of the jobs that At counts, and ParentLogs of those that Parent does.
	Logs       []int64 `json:"logs,omitempty"`
	ParentLogs []int64 `json:"parent_logs,omitempty"`
	// Machines counts the cards, or else the runners, of the failures that At counts.
	Machines int `json:"machines,omitempty"`
	// OnlyOn is the machine of all the failures, for a None that is no flake.
	OnlyOn ci.Machine `json:"only_on,omitzero"`
	// Limit is what stopped the search, and LimitOf the stage or the flavour that it is of.
	Limit   Limit  `json:"limit,omitempty"`
	LimitOf string `json:"limit_of,omitempty"`
	// PassesAgain says that a newer build had passed the test when its culprit was found.
	PassesAgain bool `json:"passes_again,omitempty"`
}

// Limit is why a search ended undecided.
type Limit string

// The limits.
const (
	LimitBudget Limit = "budget"
	// LimitStage is a stage that may not be run again.
	LimitStage      Limit = "stage"
	LimitUntestable Limit = "untestable"
	// LimitNoResult is trials that found no runner, lost it, or were cancelled.
	LimitNoResult Limit = "no-result"
	LimitRuns     Limit = "runs"
	LimitUnlisted Limit = "unlisted"
	// LimitOff is a configuration under which no trial may start.
	LimitOff Limit = "off"
)

// Range is the commits from a good build to the bad one.
type Range struct {
	// Good is the id of that build, and GoodRun that of its run.
	Good    int64 `json:"good"`
	GoodRun int64 `json:"good_run"`
	// Start is position 0, in the repositories of the bad build. It is nil until GitHub has been asked for the suspects.
	Start    []ci.Checkout `json:"start,omitempty"`
	Suspects []Suspect     `json:"suspects,omitempty"`
	// Unlisted says that the way between the builds is not known. The search then runs only its two ends.
	Unlisted bool `json:"unlisted,omitempty"`
	// These say what else is not as it was in the good build.
	OtherPipeline     bool `json:"other_pipeline,omitempty"`
	OtherRepositories bool `json:"other_repositories,omitempty"`
}

// Suspect is one move of a branch: a merge or, without a PullRequest, a commit that was pushed.
type Suspect struct {
	RepositoryID int64     `json:"repository_id"`
	Repository   string    `json:"repository"`
	SHA          string    `json:"sha"`
	At           time.Time `json:"at"`
	PullRequest  int       `json:"pull_request,omitempty"`
	Title        string    `json:"title,omitempty"`
	Author       string    `json:"author,omitempty"`
}

// Last is the position of the bad build.
func (r Range) Last() int {
	if r.Unlisted {
		return 1
	}
	return len(r.Suspects)
}

// Checkouts returns the commits at a position before the last.
func (r Range) Checkouts(position int) []ci.Checkout {
	checkouts := slices.Clone(r.Start)
	for _, s := range r.Suspects[:position] {
		checkouts[slices.IndexFunc(checkouts, func(c ci.Checkout) bool { return c.Repository.ID == s.RepositoryID })].BaseSHA = s.SHA
	}
	return checkouts
}

// Open lists the failures that are still searched.
func (g Group) Open() []Failure {
	return lists.Filter(g.Failures, func(f Failure) bool { return f.Finding == nil })
}

// Open tells whether any search goes on.
func (i Investigation) Open() bool {
	return slices.ContainsFunc(i.Cases(), func(c Case) bool { return c.Finding == nil })
}

// Case is one failure, with all that it takes to describe its search.
type Case struct {
	Failure
	Group *Group
	Range *Range
}

// Cases lists the failures of all groups.
func (i Investigation) Cases() (cases []Case) {
	for g := range i.Groups {
		group := &i.Groups[g]
		for _, f := range group.Failures {
			cases = append(cases, Case{f, group, &i.Ranges[group.Range]})
		}
	}
	return cases
}

// Is tells whether the search has ended with that kind of answer.
func (c Case) Is(kind Kind) bool { return c.Finding != nil && c.Finding.Kind == kind }

// IsFlake tells whether there is no culprit, and the failures do not keep to one machine.
func (c Case) IsFlake() bool { return c.Is(None) && c.Finding.OnlyOn.IsZero() }

// Culprit returns the suspect that was found to have broken it, if one was.
func (c Case) Culprit() (Suspect, bool) {
	if !c.Is(Culprit) {
		return Suspect{}, false
	}
	return c.Range.Suspects[c.Finding.Suspect-1], true
}

// Remaining lists the suspects that an undecided search has not ruled out.
func (c Case) Remaining() []Suspect {
	if !c.Is(Undecided) || c.Finding.First == 0 || c.Range.Unlisted {
		return nil
	}
	return c.Range.Suspects[c.Finding.First-1 : c.Finding.Last]
}
