package fakegithub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	maxCheckTextBytes = 65_535
	checkGoesStale    = 14 * 24 * time.Hour
)

var (
	checkStatuses    = []string{"queued", "in_progress", "completed"}
	checkConclusions = []string{"", "action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"}
)

// CheckRun is a check run at one moment.
type CheckRun struct {
	ID                     int64
	Name, Head             string
	Status, Conclusion     string
	Title, Summary, Text   string
	ExternalID, DetailsURL string
	StartedAt, CompletedAt time.Time
}

type checkRun struct {
	CheckRun
	repo *Repo
}

// CheckRuns returns the check runs on the pull request's head, oldest first.
func (t *Thread) CheckRuns() []CheckRun {
	head := gitmem.ID(t.View().Head)
	defer t.server.lock()()
	return lists.MapNonNil(t.repo.checkRunsOn(head), func(run *checkRun) CheckRun { return run.CheckRun })
}

// Rerun presses Re-run on a check run. As on GitHub, the run itself does not change.
func (r *Repo) Rerun(by string, id int64) error {
	defer r.server.lock()()
	run := r.checkRun(id)
	if run == nil {
		return fmt.Errorf("%s has no check run %d", r.fullName(), id)
	}
	run.emit(r.server.account(by), "rerequested")
	return nil
}

func (r *Repo) checkRun(id int64) *checkRun {
	return first(r.checkRuns, func(run *checkRun) bool { return run.ID == id })
}

func (r *Repo) checkRunsOn(sha gitmem.ID) []*checkRun {
	return lists.Filter(r.checkRuns, func(run *checkRun) bool { return run.Head == string(sha) })
}

func latestByName(runs []*checkRun) []*checkRun {
	latest := map[string]*checkRun{}
	for _, run := range runs {
		latest[run.Name] = run
	}
	return lists.Filter(runs, func(run *checkRun) bool { return latest[run.Name] == run })
}

type checkRequest struct {
	Name        string    `json:"name"`
	HeadSHA     gitmem.ID `json:"head_sha"`
	Status      string    `json:"status"`
	Conclusion  string    `json:"conclusion"`
	ExternalID  *string   `json:"external_id"`
	DetailsURL  *string   `json:"details_url"`
	StartedAt   time.Time `json:"started_at"`
	CompletedAt time.Time `json:"completed_at"`
	Output      *struct {
		Title   *string `json:"title"`
		Summary *string `json:"summary"`
		Text    string  `json:"text"`
	} `json:"output"`
}

// applyTo returns the run as the request leaves it.
func (q checkRequest) applyTo(run CheckRun, now time.Time) (CheckRun, error) {
	run.Name = cmp.Or(q.Name, run.Name)
	run.ExternalID, run.DetailsURL = *cmp.Or(q.ExternalID, &run.ExternalID), *cmp.Or(q.DetailsURL, &run.DetailsURL)
	run.StartedAt = cmp.Or(q.StartedAt, run.StartedAt, now).UTC().Truncate(time.Second)
	switch {
	case q.Conclusion != "":
		run.Status, run.Conclusion = "completed", q.Conclusion
		run.CompletedAt = cmp.Or(q.CompletedAt, now).UTC().Truncate(time.Second)
	case q.Status == "completed" || !q.CompletedAt.IsZero():
		return run, invalid("CheckRun", "conclusion", "missing_field", "")
	case q.Status != "":
		run.Status, run.Conclusion, run.CompletedAt = q.Status, "", time.Time{}
	}
	if output := q.Output; output != nil {
		if output.Summary == nil || output.Title == nil && run.Title == "" {
			return run, invalid("CheckRun", "output", "missing_field", "title and summary are required")
		}
		run.Title, run.Summary, run.Text = *cmp.Or(output.Title, &run.Title), *output.Summary, output.Text
	}
	return run, run.check()
}

func (run CheckRun) check() error {
	switch {
	case run.Name == "":
		return invalid("CheckRun", "name", "missing_field", "")
	case !slices.Contains(checkStatuses, run.Status):
		return invalid("CheckRun", "status", "invalid", "")
	case !slices.Contains(checkConclusions, run.Conclusion):
		return invalid("CheckRun", "conclusion", "invalid", "")
	case len(run.Summary) > maxCheckTextBytes:
		return invalid("CheckRun", "summary", "custom", "summary exceeds a maximum bytesize of 65535")
	case len(run.Text) > maxCheckTextBytes:
		return invalid("CheckRun", "text", "custom", "text exceeds a maximum bytesize of 65535")
	}
	return nil
}

func (c *call) createCheckRun(request checkRequest) (any, error) {
	s, r := c.server, c.repo
	if r.git.Commit(request.HeadSHA) == nil {
		return nil, noCommit(string(request.HeadSHA))
	}
	state, err := request.applyTo(CheckRun{ID: s.nextID(), Head: string(request.HeadSHA), Status: "queued"}, s.now())
	if err != nil {
		return nil, err
	}
	if r.suiteOn(request.HeadSHA); len(r.checkRunsOn(request.HeadSHA)) == 0 {
		s.nextID() // skipped, so that later ids match those in the saved databases of released versions
	}
	run := &checkRun{state, r}
	r.checkRuns = append(r.checkRuns, run)
	run.emit(s.bot, "created")
	run.written(request)
	c.status = http.StatusCreated
	return run.json(), nil
}

func (c *call) updateCheckRun() (any, error) {
	run := c.repo.checkRun(c.id("check_run_id"))
	if run == nil {
		return nil, errNotFound
	}
	var request checkRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	if run.Conclusion == "" && c.server.now().Sub(run.StartedAt) > checkGoesStale {
		run.Status, run.Conclusion, run.CompletedAt = "completed", "stale", run.StartedAt.Add(checkGoesStale)
	}
	if run.Conclusion == "stale" {
		// GitHub does not say what an update then does, so a client must not count on any effect.
		return run.json(), nil
	}
	state, err := request.applyTo(run.CheckRun, c.server.now())
	if err != nil {
		return nil, err
	}
	run.CheckRun = state
	run.written(request)
	return run.json(), nil
}

func (run *checkRun) written(request checkRequest) {
	bot := run.repo.server.bot
	run.repo.record(bot, Activity{Kind: Checked, ID: run.ID, Text: run.Name + ": " + cmp.Or(run.Conclusion, run.Status)})
	if request.Conclusion != "" {
		run.emit(bot, "completed")
		run.repo.completeSuite(gitmem.ID(run.Head))
		run.repo.advanceQueues()
	}
}

func noCommit(ref string) error {
	return refuse(http.StatusUnprocessableEntity, "No commit found for SHA: "+ref)
}

func (c *call) listCheckRuns() (any, error) {
	commit := c.repo.resolve(c.params["ref"])
	if commit == nil {
		return nil, noCommit(c.params["ref"])
	}
	which, err := c.choice("filter", "latest", "all")
	if err != nil {
		return nil, err
	}
	runs := c.repo.checkRunsOn(commit.ID)
	if which == "latest" {
		runs = latestByName(runs)
	}
	allows := func(param, value string) bool { return cmp.Or(c.query.Get(param), value) == value }
	runs = lists.Filter(runs, func(run *checkRun) bool {
		return allows("check_name", run.Name) && allows("status", run.Status) && allows("app_id", fmt.Sprint(c.server.AppID()))
	})
	slices.Reverse(runs)
	return struct {
		TotalCount int            `json:"total_count"`
		CheckRuns  []checkRunJSON `json:"check_runs"`
	}{len(runs), page(c, runs, (*checkRun).json)}, nil
}
