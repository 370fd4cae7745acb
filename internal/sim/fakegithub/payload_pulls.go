package fakegithub

import (
	"cmp"
	"fmt"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

type hrefJSON struct {
	Href string `json:"href"`
}

type branchJSON struct {
	Label string    `json:"label"`
	Ref   string    `json:"ref"`
	SHA   gitmem.ID `json:"sha"`
	User  userJSON  `json:"user"`
	Repo  repoJSON  `json:"repo"`
}

func (r *Repo) branchJSON(branch string, sha gitmem.ID) branchJSON {
	return branchJSON{r.owner.login + ":" + branch, branch, sha, r.owner.json, r.json()}
}

// simplePullJSON is a pull request without what GitHub has to compute.
type simplePullJSON struct {
	nodeJSON
	threadJSON
	Draft              bool                `json:"draft"`
	Head               branchJSON          `json:"head"`
	Base               branchJSON          `json:"base"`
	MergedAt           *time.Time          `json:"merged_at"`
	MergeCommitSHA     *gitmem.ID          `json:"merge_commit_sha"`
	Stack              *stackJSON          `json:"stack,omitzero"`
	AutoMerge          *string             `json:"auto_merge"`
	RequestedReviewers emptyList           `json:"requested_reviewers"`
	RequestedTeams     emptyList           `json:"requested_teams"`
	URL                string              `json:"url" link:""`
	CommitsURL         string              `json:"commits_url" link:"/commits"`
	ReviewCommentsURL  string              `json:"review_comments_url" link:"/comments"`
	ReviewCommentURL   string              `json:"review_comment_url"`
	IssueURL           string              `json:"issue_url"`
	StatusesURL        string              `json:"statuses_url"`
	DiffURL            string              `json:"diff_url"`
	PatchURL           string              `json:"patch_url"`
	Links              map[string]hrefJSON `json:"_links"`
}

func (t *Thread) simplePullJSON() simplePullJSON {
	p, api, html := t.pull, t.repo.apiURL(), t.htmlURL()
	payload := simplePullJSON{
		nodeJSON: node("PR", p.id), threadJSON: t.json(), Draft: p.draft, Stack: t.stackJSON(),
		Head: p.headRepo.branchJSON(p.headBranch, t.shownHead()), Base: t.repo.branchJSON(p.baseBranch, p.base),
		MergeCommitSHA: nullable(p.mergeCommit), ReviewCommentURL: api + "/pulls/comments{/number}", IssueURL: t.issueURL(),
		StatusesURL: api + "/statuses/" + string(p.head), DiffURL: html + ".diff", PatchURL: html + ".patch",
	}
	fillLinks(&payload, t.pullURL())
	payload.Links = map[string]hrefJSON{
		"self": {payload.URL}, "html": {html}, "issue": {payload.IssueURL}, "comments": {payload.CommentsURL},
		"review_comments": {payload.ReviewCommentsURL}, "review_comment": {payload.ReviewCommentURL},
		"commits": {payload.CommitsURL}, "statuses": {payload.StatusesURL},
	}
	if p.merged() {
		payload.MergedAt = payload.ClosedAt
	}
	return payload
}

func (p simplePullJSON) inWebhook() simplePullJSON {
	p.Labels = lists.MapNonNil(p.Labels, labelJSON.inWebhook)
	p.Stack = nil // GitHub describes it only in answers
	return p
}

// listedPullJSON is for the list of pull requests, where a label's description is never null.
func (t *Thread) listedPullJSON() simplePullJSON {
	payload := t.simplePullJSON()
	for i, l := range t.labels {
		payload.Labels[i].Description = new(l.Description)
	}
	return payload
}

type pullJSON struct {
	simplePullJSON
	Merged              bool      `json:"merged"`
	MergedBy            *userJSON `json:"merged_by"`
	Mergeable           *bool     `json:"mergeable"`
	MergeableState      string    `json:"mergeable_state"`
	MaintainerCanModify bool      `json:"maintainer_can_modify"`
	Comments            int       `json:"comments"`
	ReviewComments      int       `json:"review_comments"`
	Commits             int       `json:"commits"`
	Additions           int       `json:"additions"`
	Deletions           int       `json:"deletions"`
	ChangedFiles        int       `json:"changed_files"`
}

// pullJSON leaves mergeable null: only a GET of the pull request computes it.
func (t *Thread) pullJSON() *pullJSON {
	p := t.pull
	payload := &pullJSON{
		simplePullJSON: t.simplePullJSON(), Merged: p.merged(), MergeableState: "unknown", Comments: len(t.comments),
		Commits: len(p.diff.commits), Additions: p.diff.additions, Deletions: p.diff.deletions, ChangedFiles: len(p.diff.files),
	}
	if p.merged() {
		payload.MergedBy = t.closedBy.jsonOrNull()
	}
	return payload
}

type reviewJSON struct {
	nodeJSON
	User              userJSON            `json:"user"`
	AuthorAssociation string              `json:"author_association"`
	State             string              `json:"state"`
	Body              *string             `json:"body"`
	CommitID          gitmem.ID           `json:"commit_id"`
	SubmittedAt       time.Time           `json:"submitted_at"`
	HTMLURL           string              `json:"html_url"`
	PullRequestURL    string              `json:"pull_request_url"`
	Links             map[string]hrefJSON `json:"_links"`
}

func (r *review) json() reviewJSON {
	t := r.thread
	html := fmt.Sprintf("%s#pullrequestreview-%d", t.htmlURL(), r.id)
	return reviewJSON{
		nodeJSON: node("PRR", r.id), User: r.author.json, AuthorAssociation: t.repo.association(r.author),
		State: string(r.state), Body: new(r.body), CommitID: r.commit, SubmittedAt: r.submitted, HTMLURL: html, PullRequestURL: t.pullURL(),
		Links: map[string]hrefJSON{"html": {html}, "pull_request": {t.pullURL()}},
	}
}

type checkRunJSON struct {
	nodeJSON
	Name         string          `json:"name"`
	HeadSHA      string          `json:"head_sha"`
	Status       string          `json:"status"`
	Conclusion   *string         `json:"conclusion"`
	ExternalID   string          `json:"external_id"`
	URL          string          `json:"url"`
	HTMLURL      string          `json:"html_url"`
	DetailsURL   string          `json:"details_url"`
	StartedAt    time.Time       `json:"started_at"`
	CompletedAt  *time.Time      `json:"completed_at"`
	Output       checkOutputJSON `json:"output"`
	CheckSuite   checkSuiteJSON  `json:"check_suite"`
	App          *appJSON        `json:"app"`
	PullRequests []checkPullJSON `json:"pull_requests"`
}

type checkOutputJSON struct {
	Title            *string `json:"title"`
	Summary          *string `json:"summary"`
	Text             *string `json:"text"`
	AnnotationsCount int     `json:"annotations_count"`
	AnnotationsURL   string  `json:"annotations_url"`
}

type checkSuiteJSON struct {
	ID             int64 `json:"id"`
	*suiteHeadJSON       // only in webhooks
}

type suiteHeadJSON struct {
	HeadSHA      string          `json:"head_sha"`
	HeadBranch   *string         `json:"head_branch"`
	PullRequests []checkPullJSON `json:"pull_requests"`
}

type checkPullJSON struct {
	ID     int64           `json:"id"`
	Number int             `json:"number"`
	URL    string          `json:"url"`
	Head   checkBranchJSON `json:"head"`
	Base   checkBranchJSON `json:"base"`
}

type checkBranchJSON struct {
	Ref  string        `json:"ref"`
	SHA  gitmem.ID     `json:"sha"`
	Repo checkRepoJSON `json:"repo"`
}

type checkRepoJSON struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	URL  string `json:"url"`
}

func (run *checkRun) json() checkRunJSON {
	r, head := run.repo, gitmem.ID(run.Head)
	self, app := fmt.Sprintf("%s/check-runs/%d", r.apiURL(), run.ID), r.server.appJSON()
	return checkRunJSON{
		nodeJSON: node("CR", run.ID), Name: run.Name, HeadSHA: run.Head, Status: run.Status, Conclusion: nullable(run.Conclusion),
		ExternalID: run.ExternalID, URL: self, HTMLURL: fmt.Sprintf("%s/runs/%d", r.htmlURL(), run.ID),
		DetailsURL: cmp.Or(run.DetailsURL, app.ExternalURL), CheckSuite: checkSuiteJSON{ID: r.checkSuites[head].id},
		StartedAt: run.StartedAt, CompletedAt: nullable(run.CompletedAt), App: app, PullRequests: r.checkPullsJSON(head),
		Output: checkOutputJSON{nullable(run.Title), nullable(run.Summary), nullable(run.Text), 0, self + "/annotations"},
	}
}

func (run checkRunJSON) inWebhook() checkRunJSON {
	run.CheckSuite.suiteHeadJSON = &suiteHeadJSON{HeadSHA: run.HeadSHA, PullRequests: run.PullRequests}
	if len(run.PullRequests) > 0 {
		run.CheckSuite.HeadBranch = &run.PullRequests[0].Head.Ref
	}
	return run
}

// checkPullsJSON lists the open pull requests at a commit. As on GitHub, those from forks are missing.
func (r *Repo) checkPullsJSON(head gitmem.ID) []checkPullJSON {
	threads := lists.Filter(r.sortedThreads(), func(t *Thread) bool {
		return t.pull != nil && t.isOpen() && t.pull.head == head && t.pull.headRepo == r
	})
	repo := checkRepoJSON{r.id, r.name, r.apiURL()}
	return lists.MapNonNil(threads, func(t *Thread) checkPullJSON {
		p := t.pull
		return checkPullJSON{p.id, t.number, t.pullURL(), checkBranchJSON{p.headBranch, p.head, repo}, checkBranchJSON{p.baseBranch, p.base, repo}}
	})
}
