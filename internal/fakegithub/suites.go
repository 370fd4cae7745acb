package fakegithub

import (
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/fakegithub/gitmem"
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
	HeadCommit           suiteCommitJSON `json:"head_commit"`
	CreatedAt            time.Time       `json:"created_at"`
	UpdatedAt            time.Time       `json:"updated_at"`
}

type suiteCommitJSON struct {
	ID        gitmem.ID     `json:"id"`
	TreeID    gitmem.ID     `json:"tree_id"`
	Message   string        `json:"message"`
	Timestamp time.Time     `json:"timestamp"`
	Author    signatureJSON `json:"author"`
	Committer signatureJSON `json:"committer"`
}

// RerunAll presses "Re-run all checks" on a commit. The runs themselves do not change.
func (r *Repo) RerunAll(by, sha string) error {
	defer r.server.lock()()
	runs := r.checkRunsOn(gitmem.ID(sha))
	if len(runs) == 0 {
		return fmt.Errorf("%s has no check run on %s", r.fullName(), sha)
	}
	commit, suite := r.git.Commit(gitmem.ID(sha)), runs[0].json().inWebhook().CheckSuite
	author := signatureJSON{Name: commit.Name, Email: commit.Email}
	payload := fullSuiteJSON{
		checkSuiteJSON: suite, NodeID: nodeID("CS", suite.ID), Status: "queued", App: r.server.appJSON(),
		LatestCheckRunsCount: len(latestByName(runs)), CreatedAt: runs[0].StartedAt, UpdatedAt: r.server.now(),
		HeadCommit: suiteCommitJSON{commit.ID, commit.Tree, commit.Message, commit.Time, author, author},
	}
	fillLinks(&payload, fmt.Sprintf("%s/check-suites/%d", r.apiURL(), suite.ID))
	r.emit("check_suite", r.server.account(by), &struct {
		envelope
		CheckSuite fullSuiteJSON `json:"check_suite"`
	}{envelope{Action: "rerequested"}, payload})
	return nil
}
