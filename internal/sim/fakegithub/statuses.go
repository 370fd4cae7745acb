package fakegithub

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub/gitmem"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const (
	maxStatusDescription  = 140
	maxStatusesPerContext = 1000
)

// Status is a commit status. State is "pending", "success", "error" or "failure".
type Status struct {
	Context, State   string
	Description, URL string
}

type status struct {
	Status
	id      int64
	repo    *Repo
	sha     gitmem.ID
	creator *account
	created time.Time
}

// SetStatus gives a commit a status in somebody's name. The earlier ones of its context stay listed.
func (r *Repo) SetStatus(by, sha string, given Status) error {
	defer r.server.lock()()
	given.Context = cmp.Or(given.Context, "default")
	commit := r.git.Commit(gitmem.ID(sha))
	earlier := lists.Filter(r.statusesOn(gitmem.ID(sha)), func(s *status) bool { return fold(s.Context) == fold(given.Context) })
	switch {
	case commit == nil:
		return fmt.Errorf("%s has no commit %s", r.fullName(), sha)
	case !slices.Contains([]string{"pending", "success", "error", "failure"}, given.State):
		return fmt.Errorf("%q is not the state of a commit status", given.State)
	case utf8.RuneCountInString(given.Description) > maxStatusDescription:
		return fmt.Errorf("the description is longer than %d characters", maxStatusDescription)
	case len(earlier) >= maxStatusesPerContext:
		return fmt.Errorf("%s has %d statuses for %s, which is the limit", sha, len(earlier), given.Context)
	}
	s := &status{Status: given, id: r.server.nextID(), repo: r, sha: commit.ID, creator: r.server.account(by), created: r.server.now()}
	r.statuses = append(r.statuses, s)
	r.emit("status", s.creator, &struct {
		envelope
		statusFieldsJSON
		SHA      gitmem.ID        `json:"sha"`
		Name     string           `json:"name"`
		Commit   statusCommitJSON `json:"commit"`
		Branches []struct{}       `json:"branches"`
	}{statusFieldsJSON: s.json().statusFieldsJSON, SHA: s.sha, Name: r.fullName(), Commit: r.statusCommitJSON(commit), Branches: []struct{}{}})
	return nil
}

// SetStatus gives the pull request's head a status.
func (t *Thread) SetStatus(by string, given Status) error {
	return t.repo.SetStatus(by, t.View().Head, given)
}

func (r *Repo) statusesOn(sha gitmem.ID) []*status {
	return lists.Filter(r.statuses, func(s *status) bool { return s.sha == sha })
}

// statusCommitJSON has what the webhook's commit must have beyond the API's.
type statusCommitJSON struct {
	commitJSON
	Commit struct {
		commitDetailJSON
		Verification struct {
			Verified   bool    `json:"verified"`
			Reason     string  `json:"reason"`
			Signature  *string `json:"signature"`
			Payload    *string `json:"payload"`
			VerifiedAt *string `json:"verified_at"`
		} `json:"verification"`
	} `json:"commit"`
	Parents []parentJSON `json:"parents"`
}

type parentJSON struct {
	objectJSON
	HTMLURL string `json:"html_url"`
}

func (r *Repo) statusCommitJSON(c *gitmem.Commit) statusCommitJSON {
	payload := statusCommitJSON{commitJSON: r.commitJSON(c)}
	payload.Commit.commitDetailJSON, payload.Commit.Verification.Reason = payload.commitJSON.Commit, "unsigned"
	payload.Parents = lists.MapNonNil(payload.commitJSON.Parents, func(parent objectJSON) parentJSON {
		return parentJSON{parent, r.htmlURL() + "/commit/" + string(parent.SHA)}
	})
	return payload
}

type statusFieldsJSON struct {
	ID          int64     `json:"id"`
	Context     string    `json:"context"`
	State       string    `json:"state"`
	Description *string   `json:"description"`
	TargetURL   *string   `json:"target_url"`
	AvatarURL   *string   `json:"avatar_url"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
}

type statusJSON struct {
	statusFieldsJSON
	NodeID  string   `json:"node_id"`
	URL     string   `json:"url"`
	Creator userJSON `json:"creator"`
}

func (s *status) json() statusJSON {
	return statusJSON{
		statusFieldsJSON: statusFieldsJSON{
			ID: s.id, Context: s.Context, State: s.State, Description: nullable(s.Description), TargetURL: nullable(s.URL),
			CreatedAt: s.created, UpdatedAt: s.created,
		},
		NodeID: nodeID("SC", s.id), URL: s.repo.apiURL() + "/statuses/" + string(s.sha), Creator: s.creator.json,
	}
}

func (c *call) listStatuses() (any, error) {
	commit := c.repo.resolve(c.params["ref"])
	if commit == nil {
		return nil, errNotFound
	}
	statuses := c.repo.statusesOn(commit.ID)
	slices.Reverse(statuses)
	return page(c, statuses, (*status).json), nil
}
