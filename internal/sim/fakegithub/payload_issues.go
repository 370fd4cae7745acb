package fakegithub

import (
	"fmt"
	"net/url"
	"time"

	"github.com/pleasetest/pleasetest/internal/text/lists"
)

type labelJSON struct {
	nodeJSON
	URL               string  `json:"url"`
	Name              string  `json:"name"`
	Color             string  `json:"color"`
	Description       *string `json:"description"`
	Default           bool    `json:"default"`
	*labelArchiveJSON         // not in webhooks
}

type labelArchiveJSON struct {
	ArchivedAt *time.Time `json:"archived_at"`
	ArchivedBy *userJSON  `json:"archived_by"`
}

func (l labelJSON) inWebhook() labelJSON {
	l.labelArchiveJSON = nil
	return l
}

func (l *label) json() labelJSON {
	return labelJSON{
		nodeJSON: node("LA", l.id), URL: l.repo.apiURL() + "/labels/" + url.PathEscape(l.Name),
		Name: l.Name, Color: l.Color, Description: nullable(l.Description), labelArchiveJSON: &labelArchiveJSON{},
	}
}

type milestoneJSON struct {
	nodeJSON
	Number       int        `json:"number"`
	Title        string     `json:"title"`
	State        string     `json:"state"`
	Description  *string    `json:"description"`
	Creator      userJSON   `json:"creator"`
	OpenIssues   int        `json:"open_issues"`
	ClosedIssues int        `json:"closed_issues"`
	HTMLURL      string     `json:"html_url"`
	URL          string     `json:"url" link:""`
	LabelsURL    string     `json:"labels_url" link:"/labels"`
	CreatedAt    time.Time  `json:"created_at"`
	UpdatedAt    time.Time  `json:"updated_at"`
	ClosedAt     *time.Time `json:"closed_at"`
	DueOn        *time.Time `json:"due_on"`
}

func (m *milestone) json() *milestoneJSON {
	if m == nil {
		return nil
	}
	payload := &milestoneJSON{
		nodeJSON: node("MI", m.id), Number: m.number, Title: m.title, State: "open", Creator: m.repo.server.admin().json,
		HTMLURL: fmt.Sprintf("%s/milestone/%d", m.repo.htmlURL(), m.number), CreatedAt: m.created, UpdatedAt: m.created,
	}
	fillLinks(payload, fmt.Sprintf("%s/milestones/%d", m.repo.apiURL(), m.number))
	return payload
}

type reactionJSON struct {
	nodeJSON
	User      userJSON  `json:"user"`
	Content   string    `json:"content"`
	CreatedAt time.Time `json:"created_at"`
}

func (r *reaction) json() reactionJSON {
	return reactionJSON{node("REA", r.id), r.by.json, r.content, r.created}
}

type reactionCountsJSON struct {
	URL        string `json:"url"`
	TotalCount int    `json:"total_count"`
	PlusOne    int    `json:"+1"`
	MinusOne   int    `json:"-1"`
	Laugh      int    `json:"laugh"`
	Confused   int    `json:"confused"`
	Heart      int    `json:"heart"`
	Hooray     int    `json:"hooray"`
	Rocket     int    `json:"rocket"`
	Eyes       int    `json:"eyes"`
}

func (all reactions) json(subjectURL string) reactionCountsJSON {
	n := map[string]int{}
	for _, r := range all {
		n[r.content]++
	}
	return reactionCountsJSON{
		subjectURL + "/reactions", len(all), n["+1"], n["-1"], n["laugh"], n["confused"], n["heart"], n["hooray"], n["rocket"], n["eyes"],
	}
}

// threadJSON is what an issue and a pull request have in common.
type threadJSON struct {
	Number            int            `json:"number"`
	Title             string         `json:"title"`
	Body              *string        `json:"body"`
	State             string         `json:"state"`
	User              userJSON       `json:"user"`
	AuthorAssociation string         `json:"author_association"`
	Labels            []labelJSON    `json:"labels"`
	Milestone         *milestoneJSON `json:"milestone"`
	HTMLURL           string         `json:"html_url"`
	CommentsURL       string         `json:"comments_url"`
	Locked            bool           `json:"locked"`
	ActiveLockReason  *string        `json:"active_lock_reason"`
	Assignee          *userJSON      `json:"assignee"`
	Assignees         emptyList      `json:"assignees"`
	CreatedAt         time.Time      `json:"created_at"`
	UpdatedAt         time.Time      `json:"updated_at"`
	ClosedAt          *time.Time     `json:"closed_at"`
}

func (t *Thread) json() threadJSON {
	return threadJSON{
		Number: t.number, Title: t.title, Body: nullable(t.body), State: t.state(), User: t.author.json,
		AuthorAssociation: t.repo.association(t.author), Labels: lists.MapNonNil(t.labels, (*label).json), Milestone: t.milestone.json(),
		HTMLURL: t.htmlURL(), CommentsURL: t.issueURL() + "/comments",
		CreatedAt: t.created, UpdatedAt: t.updated, ClosedAt: nullable(t.closed),
	}
}

func (t *Thread) issueURL() string { return fmt.Sprintf("%s/issues/%d", t.repo.apiURL(), t.number) }
func (t *Thread) pullURL() string  { return fmt.Sprintf("%s/pulls/%d", t.repo.apiURL(), t.number) }

func (t *Thread) htmlURL() string {
	if t.pull != nil {
		return fmt.Sprintf("%s/pull/%d", t.repo.htmlURL(), t.number)
	}
	return fmt.Sprintf("%s/issues/%d", t.repo.htmlURL(), t.number)
}

type issueJSON struct {
	nodeJSON
	threadJSON
	URL           string             `json:"url" link:""`
	LabelsURL     string             `json:"labels_url" link:"/labels{/name}"`
	EventsURL     string             `json:"events_url" link:"/events"`
	RepositoryURL string             `json:"repository_url"`
	Comments      int                `json:"comments"`
	Reactions     reactionCountsJSON `json:"reactions"`
	Draft         *bool              `json:"draft,omitzero"`
	PullRequest   *issuePullJSON     `json:"pull_request,omitzero"`
	*closerJSON                      // not in webhooks
}

type closerJSON struct {
	ClosedBy *userJSON `json:"closed_by"`
}

func (i issueJSON) inWebhook() *issueJSON {
	i.closerJSON, i.Labels = nil, lists.MapNonNil(i.Labels, labelJSON.inWebhook)
	return &i
}

type issuePullJSON struct {
	URL      string     `json:"url"`
	HTMLURL  string     `json:"html_url"`
	DiffURL  string     `json:"diff_url"`
	PatchURL string     `json:"patch_url"`
	MergedAt *time.Time `json:"merged_at"`
}

func (t *Thread) issueJSON() *issueJSON {
	payload := &issueJSON{
		nodeJSON: node("I", t.id), threadJSON: t.json(), RepositoryURL: t.repo.apiURL(),
		Comments: len(t.comments), closerJSON: &closerJSON{t.closedBy.jsonOrNull()}, Reactions: t.reactions.json(t.issueURL()),
	}
	fillLinks(payload, t.issueURL())
	if p := t.pull; p != nil {
		html := payload.HTMLURL
		payload.Draft = new(p.draft)
		payload.PullRequest = &issuePullJSON{URL: t.pullURL(), HTMLURL: html, DiffURL: html + ".diff", PatchURL: html + ".patch"}
		if p.merged() {
			payload.PullRequest.MergedAt = payload.ClosedAt
		}
	}
	return payload
}

type commentJSON struct {
	nodeJSON
	URL                   string             `json:"url"`
	HTMLURL               string             `json:"html_url"`
	IssueURL              string             `json:"issue_url"`
	Body                  string             `json:"body"`
	User                  userJSON           `json:"user"`
	AuthorAssociation     string             `json:"author_association"`
	PerformedViaGithubApp *appJSON           `json:"performed_via_github_app"`
	Reactions             reactionCountsJSON `json:"reactions"`
	CreatedAt             time.Time          `json:"created_at"`
	UpdatedAt             time.Time          `json:"updated_at"`
}

func (c *comment) json() commentJSON {
	t := c.thread
	self := fmt.Sprintf("%s/issues/comments/%d", t.repo.apiURL(), c.id)
	payload := commentJSON{
		nodeJSON: node("IC", c.id), URL: self, HTMLURL: fmt.Sprintf("%s#issuecomment-%d", t.htmlURL(), c.id),
		IssueURL: t.issueURL(), Body: c.body, User: c.author.json, AuthorAssociation: t.repo.association(c.author),
		Reactions: c.reactions.json(self), CreatedAt: c.created, UpdatedAt: c.updated,
	}
	if c.author == t.server.bot {
		payload.PerformedViaGithubApp = t.server.appJSON()
	}
	return payload
}
