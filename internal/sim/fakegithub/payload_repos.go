package fakegithub

import (
	"cmp"
	"net/url"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

type repoSummaryJSON struct {
	nodeJSON
	Name     string `json:"name"`
	FullName string `json:"full_name"`
	Private  bool   `json:"private"`
}

func (r *Repo) summaryJSON() repoSummaryJSON {
	return repoSummaryJSON{node("R", r.id), r.name, r.fullName(), r.private}
}

type repoJSON struct {
	repoSummaryJSON
	Owner         userJSON  `json:"owner"`
	Fork          bool      `json:"fork"`
	Visibility    string    `json:"visibility"`
	DefaultBranch string    `json:"default_branch"`
	HTMLURL       string    `json:"html_url"`
	CloneURL      string    `json:"clone_url"`
	GitURL        string    `json:"git_url"`
	SSHURL        string    `json:"ssh_url"`
	SVNURL        string    `json:"svn_url"`
	CreatedAt     time.Time `json:"created_at"`
	UpdatedAt     time.Time `json:"updated_at"`
	PushedAt      time.Time `json:"pushed_at"`

	Description     *string   `json:"description"`
	Homepage        *string   `json:"homepage"`
	Language        *string   `json:"language"`
	License         *string   `json:"license"`
	MirrorURL       *string   `json:"mirror_url"`
	Topics          emptyList `json:"topics"`
	Archived        bool      `json:"archived"`
	Disabled        bool      `json:"disabled"`
	HasIssues       bool      `json:"has_issues"`
	HasProjects     bool      `json:"has_projects"`
	HasWiki         bool      `json:"has_wiki"`
	HasPages        bool      `json:"has_pages"`
	HasDownloads    bool      `json:"has_downloads"`
	HasDiscussions  bool      `json:"has_discussions"`
	Size            int       `json:"size"`
	Forks           int       `json:"forks"`
	ForksCount      int       `json:"forks_count"`
	OpenIssues      int       `json:"open_issues"`
	OpenIssuesCount int       `json:"open_issues_count"`
	Watchers        int       `json:"watchers"`
	WatchersCount   int       `json:"watchers_count"`
	StargazersCount int       `json:"stargazers_count"`

	URL              string `json:"url" link:""`
	ArchiveURL       string `json:"archive_url" link:"/{archive_format}{/ref}"`
	AssigneesURL     string `json:"assignees_url" link:"/assignees{/user}"`
	BlobsURL         string `json:"blobs_url" link:"/git/blobs{/sha}"`
	BranchesURL      string `json:"branches_url" link:"/branches{/branch}"`
	CollaboratorsURL string `json:"collaborators_url" link:"/collaborators{/collaborator}"`
	CommentsURL      string `json:"comments_url" link:"/comments{/number}"`
	CommitsURL       string `json:"commits_url" link:"/commits{/sha}"`
	CompareURL       string `json:"compare_url" link:"/compare/{base}...{head}"`
	ContentsURL      string `json:"contents_url" link:"/contents/{+path}"`
	ContributorsURL  string `json:"contributors_url" link:"/contributors"`
	DeploymentsURL   string `json:"deployments_url" link:"/deployments"`
	DownloadsURL     string `json:"downloads_url" link:"/downloads"`
	EventsURL        string `json:"events_url" link:"/events"`
	ForksURL         string `json:"forks_url" link:"/forks"`
	GitCommitsURL    string `json:"git_commits_url" link:"/git/commits{/sha}"`
	GitRefsURL       string `json:"git_refs_url" link:"/git/refs{/sha}"`
	GitTagsURL       string `json:"git_tags_url" link:"/git/tags{/sha}"`
	HooksURL         string `json:"hooks_url" link:"/hooks"`
	IssueCommentURL  string `json:"issue_comment_url" link:"/issues/comments{/number}"`
	IssueEventsURL   string `json:"issue_events_url" link:"/issues/events{/number}"`
	IssuesURL        string `json:"issues_url" link:"/issues{/number}"`
	KeysURL          string `json:"keys_url" link:"/keys{/key_id}"`
	LabelsURL        string `json:"labels_url" link:"/labels{/name}"`
	LanguagesURL     string `json:"languages_url" link:"/languages"`
	MergesURL        string `json:"merges_url" link:"/merges"`
	MilestonesURL    string `json:"milestones_url" link:"/milestones{/number}"`
	NotificationsURL string `json:"notifications_url" link:"/notifications{?since,all,participating}"`
	PullsURL         string `json:"pulls_url" link:"/pulls{/number}"`
	ReleasesURL      string `json:"releases_url" link:"/releases{/id}"`
	StargazersURL    string `json:"stargazers_url" link:"/stargazers"`
	StatusesURL      string `json:"statuses_url" link:"/statuses/{sha}"`
	SubscribersURL   string `json:"subscribers_url" link:"/subscribers"`
	SubscriptionURL  string `json:"subscription_url" link:"/subscription"`
	TagsURL          string `json:"tags_url" link:"/tags"`
	TeamsURL         string `json:"teams_url" link:"/teams"`
	TreesURL         string `json:"trees_url" link:"/git/trees{/sha}"`
}

func (r *Repo) json() repoJSON {
	html := r.htmlURL()
	payload := repoJSON{
		repoSummaryJSON: r.summaryJSON(), Owner: r.owner.json, Fork: r.parent != nil, Visibility: "public",
		DefaultBranch: r.defaultBranch, HTMLURL: html, CloneURL: html + ".git", GitURL: html + ".git", SSHURL: html + ".git", SVNURL: html,
		CreatedAt: r.created, UpdatedAt: r.created, PushedAt: r.pushed, HasIssues: true,
	}
	if r.private {
		payload.Visibility = "private"
	}
	fillLinks(&payload, r.apiURL())
	return payload
}

type objectJSON struct {
	Type string    `json:"type,omitzero"`
	SHA  gitmem.ID `json:"sha"`
	URL  string    `json:"url"`
}

type refJSON struct {
	Ref    string     `json:"ref"`
	NodeID string     `json:"node_id"`
	URL    string     `json:"url"`
	Object objectJSON `json:"object"`
}

type treeJSON struct {
	SHA       gitmem.ID       `json:"sha"`
	URL       string          `json:"url"`
	Tree      []treeEntryJSON `json:"tree"`
	Truncated bool            `json:"truncated"`
}

type treeEntryJSON struct {
	Path string      `json:"path"`
	Mode gitmem.Mode `json:"mode"`
	Type string      `json:"type"`
	SHA  gitmem.ID   `json:"sha"`
	Size *int        `json:"size,omitzero"`
	URL  string      `json:"url,omitzero"`
}

func (r *Repo) treeEntryJSON(path string, entry gitmem.Entry) treeEntryJSON {
	payload := treeEntryJSON{Path: path, Mode: entry.Mode, SHA: entry.ID}
	switch entry.Mode {
	case gitmem.Submodule:
		payload.Type = "commit"
		return payload
	case gitmem.Directory:
		payload.Type = "tree"
	default:
		payload.Type, payload.Size = "blob", new(len(r.git.Content(entry)))
	}
	payload.URL = r.objectJSON(payload.Type, entry.ID).URL
	return payload
}

type signatureJSON struct {
	Name     string    `json:"name"`
	Email    string    `json:"email"`
	Date     time.Time `json:"date,omitzero"`
	Username string    `json:"username,omitzero"`
}

type commitDetailJSON struct {
	URL          string        `json:"url"`
	Author       signatureJSON `json:"author"`
	Committer    signatureJSON `json:"committer"`
	Message      string        `json:"message"`
	Tree         objectJSON    `json:"tree"`
	CommentCount int           `json:"comment_count"`
}

type commitJSON struct {
	SHA         gitmem.ID        `json:"sha"`
	NodeID      string           `json:"node_id"`
	URL         string           `json:"url"`
	HTMLURL     string           `json:"html_url"`
	CommentsURL string           `json:"comments_url"`
	Commit      commitDetailJSON `json:"commit"`
	Author      *userJSON        `json:"author"`
	Committer   *userJSON        `json:"committer"`
	Parents     []objectJSON     `json:"parents"`
}

func (r *Repo) commitJSON(c *gitmem.Commit) commitJSON {
	api, sha := r.apiURL(), string(c.ID)
	signature := signatureJSON{Name: c.Name, Email: c.Email, Date: c.Time}
	person := r.server.accounts[fold(c.Name)].jsonOrNull()
	return commitJSON{
		SHA: c.ID, NodeID: nodeID("C", sha), Author: person, Committer: person,
		URL: api + "/commits/" + sha, HTMLURL: r.htmlURL() + "/commit/" + sha, CommentsURL: api + "/commits/" + sha + "/comments",
		Commit: commitDetailJSON{
			URL: api + "/git/commits/" + sha, Author: signature, Committer: signature, Message: c.Message,
			Tree: objectJSON{SHA: c.Tree, URL: api + "/git/trees/" + string(c.Tree)},
		},
		Parents: lists.MapNonNil(c.Parents, func(id gitmem.ID) objectJSON { return objectJSON{SHA: id, URL: api + "/commits/" + string(id)} }),
	}
}

type compareJSON struct {
	URL             string       `json:"url"`
	HTMLURL         string       `json:"html_url" link:""`
	PermalinkURL    string       `json:"permalink_url" link:""`
	DiffURL         string       `json:"diff_url" link:".diff"`
	PatchURL        string       `json:"patch_url" link:".patch"`
	BaseCommit      commitJSON   `json:"base_commit"`
	MergeBaseCommit commitJSON   `json:"merge_base_commit"`
	Status          string       `json:"status"`
	AheadBy         int          `json:"ahead_by"`
	BehindBy        int          `json:"behind_by"`
	TotalCommits    int          `json:"total_commits"`
	Commits         []commitJSON `json:"commits"`
	Files           []fileJSON   `json:"files,omitzero"`
}

type fileJSON struct {
	SHA              *gitmem.ID `json:"sha"`
	Filename         string     `json:"filename"`
	PreviousFilename string     `json:"previous_filename,omitzero"`
	Status           string     `json:"status"`
	Additions        int        `json:"additions"`
	Deletions        int        `json:"deletions"`
	Changes          int        `json:"changes"`
	BlobURL          *string    `json:"blob_url"`
	RawURL           *string    `json:"raw_url"`
	ContentsURL      string     `json:"contents_url"`
	Patch            string     `json:"patch,omitzero"`
}

func (c *comparison) fileJSON(file changedFile) fileJSON {
	entry, path := cmp.Or(file.New, file.Old), url.PathEscape(file.Path)
	payload := fileJSON{
		SHA: &entry.ID, Filename: file.Path, PreviousFilename: file.OldPath, Status: "modified",
		Additions: file.Additions, Deletions: file.Deletions, Changes: file.Additions + file.Deletions, Patch: file.Text,
		ContentsURL: c.repo.apiURL() + "/contents/" + path + "?ref=" + string(c.head),
	}
	if entry.Mode != gitmem.Submodule {
		payload.BlobURL = new(c.repo.htmlURL() + "/blob/" + string(c.head) + "/" + path)
		payload.RawURL = new(c.repo.htmlURL() + "/raw/" + string(c.head) + "/" + path)
	}
	switch {
	case file.OldPath != "":
		payload.Status = "renamed"
	case file.Old.ID == "":
		payload.Status = "added"
	case file.New.ID == "":
		payload.Status = "removed"
	case file.Old.ID == file.New.ID: // only the mode changed
		payload.SHA = nil
	}
	return payload
}
