package forge

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
)

// maxHistoryPages bounds the requests for one range of commits, and for its pull requests.
const maxHistoryPages = 10

// Commit is a commit with the first line of its message.
type Commit struct {
	SHA, Title string
}

// MergedPullRequest is a pull request with the commit that its merge moved the branch to.
type MergedPullRequest struct {
	Number        int
	Title, Author string
	SHA           string
}

// History is what one commit has and an older one lacks, oldest first.
type History struct {
	// MergeBase is the older commit itself if the newer descends from it.
	MergeBase string
	// Total counts the commits, of which Commits holds at most 1,000.
	Total        int
	Commits      []Commit
	PullRequests []MergedPullRequest
	// Partial says that the range was too long for all to be listed, or its diff too large for any.
	Partial bool

	earliest time.Time
	bySHA    map[string]wireListedCommit
}

type wireListedCommit struct {
	SHA     string    `json:"sha"`
	NodeID  string    `json:"node_id"`
	Parents []wireSHA `json:"parents"`
	Commit  struct {
		Message   string `json:"message"`
		Committer struct {
			Date time.Time `json:"date"`
		} `json:"committer"`
	} `json:"commit"`
}

func (c wireListedCommit) commit() Commit {
	title, _, _ := strings.Cut(c.Commit.Message, "\n")
	return Commit{SHA: c.SHA, Title: strings.TrimSpace(title)}
}

// CommitsBetween returns a History without its PullRequests.
func (r *Repo) CommitsBetween(ctx context.Context, older, newer string) (History, error) {
	return r.commitsBetween(ctx, older, newer, maxHistoryPages*pageSize)
}

// FirstCommitsBetween is as much of CommitsBetween as one request gives.
func (r *Repo) FirstCommitsBetween(ctx context.Context, older, newer string) (History, error) {
	return r.commitsBetween(ctx, older, newer, 0)
}

func (r *Repo) commitsBetween(ctx context.Context, older, newer string, enough int) (History, error) {
	type page struct {
		Total   int                `json:"total_commits"`
		Base    wireListedCommit   `json:"merge_base_commit"`
		Commits []wireListedCommit `json:"commits"`
	}
	if older == newer {
		return History{MergeBase: older}, nil
	}
	h := History{bySHA: map[string]wireListedCommit{}}
	_, err := eachPage(ctx, r, get("compare commits", "compare/%s...%s", refPath(older), refPath(newer)), func(p page) (int, bool) {
		h.MergeBase, h.Total, h.earliest = p.Base.SHA, p.Total, p.Base.Commit.Committer.Date
		for _, c := range p.Commits {
			h.Commits, h.bySHA[c.SHA] = append(h.Commits, c.commit()), c
		}
		return len(p.Commits), len(h.Commits) >= enough
	})
	if errors.Is(err, ErrSlowDiff) {
		// The first commits come on the page that has the files.
		var compared comparison
		compared, err = r.compareBare(ctx, older, newer)
		h = History{MergeBase: compared.MergeBase.SHA, Total: compared.Commits}
	}
	h.Partial = len(h.Commits) < h.Total
	return h, err
}

// HistoryBetween is CommitsBetween with the pull requests that were merged into a
// branch by those commits. It goes by GitHub's record, since anyone can write a message.
func (r *Repo) HistoryBetween(ctx context.Context, branch, older, newer string) (History, error) {
	h, err := r.OnBranch(branch).CommitsBetween(ctx, older, newer)
	if err != nil || len(h.Commits) == 0 {
		return h, err
	}
	merged, err := r.mergesIn(ctx, branch, &h)
	for _, c := range h.Commits {
		if p, found := merged[c.SHA]; found {
			h.PullRequests = append(h.PullRequests, p.merged())
		}
	}
	return h, err
}

type wireMergedPull struct {
	Number    int       `json:"number"`
	Title     string    `json:"title"`
	User      wireUser  `json:"user"`
	Head      wireSHA   `json:"head"`
	MergedAt  time.Time `json:"merged_at"`
	SHA       string    `json:"merge_commit_sha"`
	UpdatedAt time.Time `json:"updated_at"`
}

func (p wireMergedPull) merged() MergedPullRequest {
	return MergedPullRequest{Number: p.Number, Title: p.Title, Author: p.User.Login, SHA: p.SHA}
}

// mergesIn returns the pull requests that a history's commits merged into a branch, by the commit that
// each moved it to. It marks the history as Partial if some may be missing.
func (r *Repo) mergesIn(ctx context.Context, branch string, h *History) (map[string]wireMergedPull, error) {
	// A merge follows the commit that it builds on; the day allows for a committer's wrong clock.
	since := h.earliest.Add(-24 * time.Hour)
	merged, pages := map[string]wireMergedPull{}, 0
	c := get("list merged pull requests", "pulls?state=closed&sort=updated&direction=desc&base=%s", url.QueryEscape(branch))
	_, err := eachPage(ctx, r, c, func(page []wireMergedPull) (int, bool) {
		for _, p := range page {
			commit, inRange := h.bySHA[p.SHA]
			// A pull request whose commits came in with another counts as merged too. The merge is that of its parent.
			_, taken := merged[p.SHA]
			if inRange && !p.MergedAt.IsZero() && (!taken || slices.Contains(commit.Parents, p.Head)) {
				merged[p.SHA] = p
			}
		}
		pages++
		reached := slices.ContainsFunc(page, func(p wireMergedPull) bool { return p.UpdatedAt.Before(since) })
		h.Partial = h.Partial || !reached && pages == maxHistoryPages
		return len(page), reached || pages == maxHistoryPages
	})
	return merged, err
}
