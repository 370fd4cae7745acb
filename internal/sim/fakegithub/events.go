package fakegithub

import (
	"cmp"
	"net/url"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	maxPushCommits           = 2048
	noObject       gitmem.ID = "0000000000000000000000000000000000000000"
)

// envelope is what the webhooks of an installed App have in common.
type envelope struct {
	Action       string            `json:"action,omitzero"`
	Changes      *changesJSON      `json:"changes,omitzero"`
	Repository   *repoJSON         `json:"repository,omitzero"`
	Organization *organizationJSON `json:"organization,omitzero"`
	Installation nodeJSON          `json:"installation"`
	Sender       userJSON          `json:"sender"`
}

type event interface{ common() *envelope }

func (e *envelope) common() *envelope { return e }

type fromJSON struct {
	From string `json:"from"`
}

type changesJSON struct {
	Title      *fromJSON         `json:"title,omitzero"`
	Body       *fromJSON         `json:"body,omitzero"`
	Base       *baseChangesJSON  `json:"base,omitzero"`
	Repository *repoChangesJSON  `json:"repository,omitzero"`
	Owner      *ownerChangesJSON `json:"owner,omitzero"`
}

type ownerChangesJSON struct {
	From struct {
		Organization *organizationJSON `json:"organization,omitzero"`
		User         *userJSON         `json:"user,omitzero"`
	} `json:"from"`
}

type baseChangesJSON struct {
	Ref fromJSON `json:"ref"`
	SHA fromJSON `json:"sha"`
}

type repoChangesJSON struct {
	Name fromJSON `json:"name"`
}

// listening reports whether there is an installation, and it gets webhooks.
func (i *Installation) listening() bool { return i != nil && i.suspendedBy == nil }

func (i *Installation) send(name string, by *account, payload event) {
	e := payload.common()
	e.Organization, e.Sender = i.server.organizationJSON(i.owner), by.json
	e.Installation = node("IN", i.id)
	i.server.enqueue(name, e.Action, payload)
}

func (r *Repo) emit(name string, by *account, payload event) {
	if i := r.installation(); i.listening() {
		payload.common().Repository = new(r.json())
		i.send(name, by, payload)
	}
}

// Ping queues the event that GitHub sends when a webhook is set up.
func (s *Server) Ping() {
	defer s.lock()()
	type config struct {
		ContentType string `json:"content_type"`
	}
	type hook struct {
		ID        int64     `json:"id"`
		AppID     int64     `json:"app_id"`
		Type      string    `json:"type"`
		Name      string    `json:"name"`
		Active    bool      `json:"active"`
		Events    []string  `json:"events"`
		Config    config    `json:"config"`
		CreatedAt time.Time `json:"created_at"`
		UpdatedAt time.Time `json:"updated_at"`
	}
	s.enqueue("ping", "", struct {
		Zen    string `json:"zen"`
		HookID int64  `json:"hook_id"`
		Hook   hook   `json:"hook"`
	}{"Test what you ship.", appID, hook{appID, appID, "App", "web", true, s.appEvents(), config{"json"}, s.started, s.started}})
}

func (i *Installation) emit(action string) {
	i.updated = i.server.now()
	i.server.enqueue("installation", action, struct {
		Action       string            `json:"action"`
		Installation installationJSON  `json:"installation"`
		Repositories []repoSummaryJSON `json:"repositories"`
		Sender       userJSON          `json:"sender"`
	}{action, i.json(), lists.MapNonNil(i.repos(), (*Repo).summaryJSON), i.server.admin().json})
}

func (i *Installation) emitRepos(action string, added, removed []*Repo) {
	i.updated = i.server.now()
	if !i.listening() {
		return
	}
	i.server.enqueue("installation_repositories", action, struct {
		Action              string            `json:"action"`
		Installation        installationJSON  `json:"installation"`
		RepositorySelection string            `json:"repository_selection"`
		RepositoriesAdded   []repoSummaryJSON `json:"repositories_added"`
		RepositoriesRemoved []repoSummaryJSON `json:"repositories_removed"`
		Requester           *userJSON         `json:"requester"`
		Sender              userJSON          `json:"sender"`
	}{
		action, i.json(), selection(i.all),
		lists.MapNonNil(added, (*Repo).summaryJSON), lists.MapNonNil(removed, (*Repo).summaryJSON), nil, i.server.admin().json,
	})
}

func (s *Server) emitMembership(action string, t *team, member *account) {
	if i := s.installationOn(t.org); i.listening() && i.permissions.allow("members", "read") {
		i.send("membership", s.admin(), &struct {
			envelope
			Scope  string   `json:"scope"`
			Member userJSON `json:"member"`
			Team   teamJSON `json:"team"`
		}{envelope{Action: action}, "team", member.json, s.teamJSON(t)})
	}
}

// threadEvent is an issues or a pull_request event.
type threadEvent struct {
	envelope
	Number      int            `json:"number,omitzero"`
	Issue       *issueJSON     `json:"issue,omitzero"`
	PullRequest *pullJSON      `json:"pull_request,omitzero"`
	Label       *labelJSON     `json:"label,omitzero"`
	Milestone   *milestoneJSON `json:"milestone,omitzero"`
	Before      gitmem.ID      `json:"before,omitzero"`
	After       gitmem.ID      `json:"after,omitzero"`
	Reason      string         `json:"reason,omitzero"`
}

func (t *Thread) emitAsIssue(by *account, e threadEvent) {
	e.Issue = t.issueJSON().inWebhook()
	t.repo.emit("issues", by, &e)
}

func (t *Thread) emit(by *account, e threadEvent) {
	if t.pull == nil {
		t.emitAsIssue(by, e)
		return
	}
	e.Number, e.PullRequest = t.number, t.pullJSON()
	e.PullRequest.simplePullJSON = e.PullRequest.inWebhook()
	t.repo.emit("pull_request", by, &e)
}

func (c *comment) emit(by *account, e envelope) {
	c.thread.repo.emit("issue_comment", by, &struct {
		envelope
		Issue   *issueJSON  `json:"issue"`
		Comment commentJSON `json:"comment"`
	}{e, c.thread.issueJSON().inWebhook(), c.json()})
}

func (r *review) emit(by *account, action string) {
	payload := r.json()
	payload.State, payload.Body = fold(payload.State), nullable(r.body) // unlike over REST
	r.thread.repo.emit("pull_request_review", by, &struct {
		envelope
		Review      reviewJSON     `json:"review"`
		PullRequest simplePullJSON `json:"pull_request"`
	}{envelope{Action: action}, payload, r.thread.simplePullJSON().inWebhook()})
}

func (run *checkRun) emit(by *account, action string) {
	run.repo.emit("check_run", by, &struct {
		envelope
		CheckRun checkRunJSON `json:"check_run"`
	}{envelope{Action: action}, run.json().inWebhook()})
}

type pushEvent struct {
	envelope
	Ref        string           `json:"ref"`
	Before     gitmem.ID        `json:"before"`
	After      gitmem.ID        `json:"after"`
	Created    bool             `json:"created"`
	Deleted    bool             `json:"deleted"`
	Forced     bool             `json:"forced"`
	BaseRef    *string          `json:"base_ref"`
	Compare    string           `json:"compare"`
	Commits    []pushCommitJSON `json:"commits"`
	HeadCommit pushCommitJSON   `json:"head_commit"`
	Pusher     signatureJSON    `json:"pusher"`
}

// eventCommitJSON is a commit in a push or a check suite.
type eventCommitJSON struct {
	ID        gitmem.ID     `json:"id"`
	TreeID    gitmem.ID     `json:"tree_id"`
	Message   string        `json:"message"`
	Timestamp time.Time     `json:"timestamp"`
	Author    signatureJSON `json:"author"`
	Committer signatureJSON `json:"committer"`
}

type pushCommitJSON struct {
	eventCommitJSON
	Distinct bool     `json:"distinct"`
	URL      string   `json:"url"`
	Added    []string `json:"added"`
	Removed  []string `json:"removed"`
	Modified []string `json:"modified"`
}

func (r *Repo) emitPush(by *account, branch string, from, to gitmem.ID) {
	if !r.installation().listening() {
		return
	}
	commits := r.git.Between(cmp.Or(from, r.branches[r.defaultBranch]), to)
	before := cmp.Or(from, noObject)
	r.emit("push", by, &pushEvent{
		Ref: "refs/heads/" + branch, Before: before, After: to, Created: from == "", Forced: len(r.git.Between(to, from)) > 0,
		Compare: r.htmlURL() + "/compare/" + string(before) + "..." + string(to),
		Commits: lists.MapNonNil(commits[:min(len(commits), maxPushCommits)], r.pushCommitJSON), HeadCommit: r.pushCommitJSON(r.git.Commit(to)),
		Pusher: signatureJSON{Name: by.login, Email: by.email()},
	})
}

// emitTag sends the push of a new tag. Its object is the commit, unless the tag is annotated.
func (r *Repo) emitTag(by *account, name string, object gitmem.ID) {
	r.emit("push", by, &pushEvent{
		Ref: tagPrefix + name, Before: noObject, After: object, Created: true, Compare: r.htmlURL() + "/compare/" + url.PathEscape(name),
		Commits: []pushCommitJSON{}, HeadCommit: r.pushCommitJSON(r.git.Commit(r.tags[name])),
		Pusher: signatureJSON{Name: by.login, Email: by.email()},
	})
}

func (r *Repo) pushCommitJSON(c *gitmem.Commit) pushCommitJSON {
	signature := signatureJSON{Name: c.Name, Email: c.Email, Username: c.Name}
	payload := pushCommitJSON{
		eventCommitJSON: eventCommitJSON{c.ID, c.Tree, c.Message, c.Time, signature, signature},
		Distinct:        true, URL: r.htmlURL() + "/commit/" + string(c.ID), Added: []string{}, Removed: []string{}, Modified: []string{},
	}
	var before gitmem.ID
	if len(c.Parents) > 0 {
		before = r.treeOf(c.Parents[0])
	}
	for _, change := range r.git.Diff(before, c.Tree) {
		switch {
		case change.Old.ID == "":
			payload.Added = append(payload.Added, change.Path)
		case change.New.ID == "":
			payload.Removed = append(payload.Removed, change.Path)
		default:
			payload.Modified = append(payload.Modified, change.Path)
		}
	}
	return payload
}
