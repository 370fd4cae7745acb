package forge

import (
	"strings"
	"time"
)

// The types here mirror GitHub's JSON, in answers and webhooks alike. They name
// only the fields in use, so that nothing else in a payload can fail to decode.

type wireUser struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	Type  string `json:"type"`
}

func (w wireUser) user() User { return User{ID: w.ID, Login: w.Login, Bot: w.Type == "Bot"} }

type wireID struct {
	ID int64 `json:"id"`
}

type wireNumber struct {
	Number int `json:"number"`
}

type wireName struct {
	Name string `json:"name"`
}

func (w wireName) name() string { return w.Name }

type wireRepository struct {
	ID            int64    `json:"id"`
	FullName      string   `json:"full_name"`
	Owner         wireUser `json:"owner"`
	Private       bool     `json:"private"`
	CloneURL      string   `json:"clone_url"`
	HTMLURL       string   `json:"html_url"`
	DefaultBranch string   `json:"default_branch"`
}

func (w wireRepository) repository() Repository {
	return Repository{
		ID: w.ID, FullName: w.FullName, Owner: w.Owner.user(), Private: w.Private,
		CloneURL: w.CloneURL, HTMLURL: w.HTMLURL, DefaultBranch: w.DefaultBranch,
	}
}

type wireMilestone struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
}

// wireThread holds what issues and pull requests have in common.
type wireThread struct {
	Number    int           `json:"number"`
	NodeID    string        `json:"node_id"`
	Title     string        `json:"title"`
	Body      string        `json:"body"`
	User      wireUser      `json:"user"`
	State     State         `json:"state"`
	Draft     bool          `json:"draft"`
	Comments  int           `json:"comments"`
	Labels    []wireName    `json:"labels"`
	Milestone wireMilestone `json:"milestone"`
	CreatedAt time.Time     `json:"created_at"`
	UpdatedAt time.Time     `json:"updated_at"`
}

func (w wireThread) common() Thread {
	return Thread{
		Number: w.Number, NodeID: w.NodeID, Title: w.Title, Body: w.Body, Author: w.User.user(), State: w.State,
		Draft: w.Draft, Comments: w.Comments, Labels: convert(w.Labels, wireName.name),
		Milestone: w.Milestone.Title, CreatedAt: w.CreatedAt, UpdatedAt: w.UpdatedAt,
	}
}

type wireIssue struct {
	wireThread
	PullRequest *struct {
		MergedAt string `json:"merged_at"`
	} `json:"pull_request"`
}

func (w wireIssue) thread() Thread {
	t := w.common()
	t.IsPullRequest = w.PullRequest != nil
	if t.IsPullRequest && w.PullRequest.MergedAt != "" {
		t.State = StateMerged
	}
	return t
}

type wirePullRequest struct {
	wireThread
	Merged       bool      `json:"merged"`
	MergedAt     time.Time `json:"merged_at"`
	Mergeable    *bool     `json:"mergeable"`
	Commits      int       `json:"commits"`
	ChangedFiles int       `json:"changed_files"`
	Head         struct {
		Ref  string         `json:"ref"`
		SHA  string         `json:"sha"`
		Repo wireRepository `json:"repo"`
	} `json:"head"`
	Base struct {
		Ref  string         `json:"ref"`
		SHA  string         `json:"sha"`
		Repo wireRepository `json:"repo"`
	} `json:"base"`
	Stack struct {
		Base struct {
			Ref string `json:"ref"`
		} `json:"base"`
	} `json:"stack"`
}

func (w wirePullRequest) thread() Thread {
	t := w.common()
	t.IsPullRequest = true
	t.HeadSHA, t.HeadRef, t.HeadRepoID, t.HeadRepoName = w.Head.SHA, w.Head.Ref, w.Head.Repo.ID, w.Head.Repo.FullName
	t.BaseRef, t.BaseSHA, t.StackBase = w.Base.Ref, w.Base.SHA, w.Stack.Base.Ref
	t.Commits, t.ChangedFiles, t.Mergeable = w.Commits, w.ChangedFiles, w.Mergeable
	if w.Merged || !w.MergedAt.IsZero() {
		t.State, t.MergedAt = StateMerged, w.MergedAt
	}
	return t
}

type wireComment struct {
	ID        int64     `json:"id"`
	NodeID    string    `json:"node_id"`
	User      wireUser  `json:"user"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	App       wireID    `json:"performed_via_github_app"`
}

func (w wireComment) comment() Comment {
	return Comment{
		ID: w.ID, NodeID: w.NodeID, Author: w.User.user(), Body: w.Body,
		CreatedAt: w.CreatedAt, UpdatedAt: w.UpdatedAt, AppID: w.App.ID,
	}
}

type wireReview struct {
	ID          int64     `json:"id"`
	User        wireUser  `json:"user"`
	State       string    `json:"state"`
	CommitID    string    `json:"commit_id"`
	SubmittedAt time.Time `json:"submitted_at"`
}

func (w wireReview) review() Review {
	return Review{
		ID: w.ID, Author: w.User.user(), State: ReviewState(strings.ToLower(w.State)),
		CommitID: w.CommitID, SubmittedAt: w.SubmittedAt,
	}
}

// convert maps a list. An empty list stays distinct from an absent one.
func convert[From, To any](items []From, each func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = each(item)
	}
	return converted
}
