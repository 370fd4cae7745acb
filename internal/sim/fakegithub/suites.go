package fakegithub

import (
	"fmt"
	"slices"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

type fullSuiteJSON struct {
	checkSuiteJSON
	NodeID               string          `json:"node_id"`
	URL                  string          `json:"url" link:""`
	CheckRunsURL         string          `json:"check_runs_url" link:"/check-runs"`
	Status               string          `json:"status"`
	Conclusion           *string         `json:"conclusion"`
	Before               *gitmem.ID      `json:"before"`
	After                *gitmem.ID      `json:"after"`
	App                  *appJSON        `json:"app"`
	LatestCheckRunsCount int             `json:"latest_check_runs_count"`
	HeadCommit           eventCommitJSON `json:"head_commit"`
	CreatedAt            time.Time       `json:"created_at"`
	UpdatedAt            time.Time       `json:"updated_at"`
}

// RerunAll presses "Re-run all checks" on a commit. The runs themselves do not change.
func (r *Repo) RerunAll(by, sha string) error {
	defer r.server.lock()()
	if len(r.checkRunsOn(gitmem.ID(sha))) == 0 {
		return fmt.Errorf("%s has no check run on %s", r.fullName(), sha)
	}
	r.emitSuite(r.server.account(by), "rerequested", gitmem.ID(sha), "")
	return nil
}

// suite is the App's check suite on a commit.
type suite struct {
	id      int64
	branch  string // empty if the commit was not pushed to this repository
	created time.Time
}

// suiteOn finds or creates a commit's suite.
func (r *Repo) suiteOn(sha gitmem.ID) *suite {
	if r.checkSuites[sha] == nil {
		// Not nextID: other objects' ids must not depend on the App's permissions.
		r.checkSuites[sha] = &suite{id: r.id<<32 + int64(len(r.checkSuites)), created: r.server.now()}
	}
	return r.checkSuites[sha]
}

// requestSuite asks an App that may write checks for those of a commit that is pushed for the first time.
func (r *Repo) requestSuite(by *account, branch string, sha gitmem.ID) {
	if i := r.installation(); i.listening() && i.permissions.allow("checks", "write") && r.checkSuites[sha] == nil {
		r.suiteOn(sha).branch = branch
		r.emitSuite(by, "requested", sha, "")
	}
}

// suiteConclusions has the worst first: it is the suite's.
var suiteConclusions = []string{"action_required", "cancelled", "timed_out", "failure", "stale", "success", "neutral"}

// completeSuite sends the suite's conclusion, if all of its runs have one.
func (r *Repo) completeSuite(sha gitmem.ID) {
	conclusions := lists.MapNonNil(latestByName(r.checkRunsOn(sha)), func(run *checkRun) string { return run.Conclusion })
	if slices.Contains(conclusions, "") {
		return
	}
	worst := slices.IndexFunc(suiteConclusions, func(c string) bool { return slices.Contains(conclusions, c) || c == "neutral" })
	r.emitSuite(r.server.bot, "completed", sha, suiteConclusions[worst])
}

func (r *Repo) emitSuite(by *account, action string, sha gitmem.ID, conclusion string) {
	commit, s := r.git.Commit(sha), r.checkSuites[sha]
	head := &suiteHeadJSON{HeadSHA: string(sha), HeadBranch: nullable(s.branch), PullRequests: r.checkPullsJSON(sha)}
	author := signatureJSON{Name: commit.Name, Email: commit.Email}
	payload := fullSuiteJSON{
		checkSuiteJSON: checkSuiteJSON{s.id, head}, NodeID: nodeID("CS", s.id), Status: "queued", Conclusion: nullable(conclusion),
		App: r.server.appJSON(), LatestCheckRunsCount: len(latestByName(r.checkRunsOn(sha))), CreatedAt: s.created, UpdatedAt: r.server.now(),
		HeadCommit: eventCommitJSON{commit.ID, commit.Tree, commit.Message, commit.Time, author, author},
	}
	if conclusion != "" {
		payload.Status = "completed"
	}
	fillLinks(&payload, fmt.Sprintf("%s/check-suites/%d", r.apiURL(), s.id))
	r.emit("check_suite", by, &struct {
		envelope
		CheckSuite fullSuiteJSON `json:"check_suite"`
	}{envelope{Action: action}, payload})
}
