package forge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// ErrUnusedEvent is ParseEvent's answer to a delivery that Route calls unused.
var ErrUnusedEvent = errors.New("the event is not one that is used")

// ParseEvent decodes a delivery, given its X-GitHub-Event header.
func ParseEvent(event string, payload []byte) (Event, error) {
	kind, used := usedEvents[event]
	if !used {
		return nil, ErrUnusedEvent
	}
	wire, err := kind.decode(payload)
	action := wire.action()
	if (err == nil || action != "") && !slices.Contains(kind.actions, action) {
		return nil, ErrUnusedEvent
	}
	var parsed Event
	if err == nil {
		parsed, err = wire.event()
	}
	if err != nil {
		return nil, fmt.Errorf("malformed %s event: %w", event, err)
	}
	return parsed, nil
}

type wireEvent interface {
	action() string
	event() (Event, error)
}

// decodeAs returns what it could decode, also with an error.
func decodeAs[W wireEvent](payload []byte) (wireEvent, error) {
	var wire W
	err := json.Unmarshal(payload, &wire)
	return wire, err
}

// usedEvents lists the events that ParseEvent understands. A push and a status have no action.
var usedEvents = map[string]struct {
	decode  func(payload []byte) (wireEvent, error)
	actions []string
}{
	"pull_request": {decodeAs[wirePullRequestEvent], []string{
		"opened", "reopened", "closed", "edited", "synchronize", "ready_for_review", "converted_to_draft",
		"labeled", "unlabeled", "milestoned", "demilestoned", "enqueued", "dequeued",
	}},
	"issues": {decodeAs[wireIssuesEvent], []string{
		"opened", "reopened", "closed", "edited", "deleted", "transferred",
		"labeled", "unlabeled", "milestoned", "demilestoned",
	}},
	"issue_comment":             {decodeAs[wireCommentEvent], []string{"created", "edited", "deleted"}},
	"pull_request_review":       {decodeAs[wireReviewEvent], []string{"submitted", "edited", "dismissed"}},
	"check_run":                 {decodeAs[wireCheckEvent], []string{"rerequested"}},
	"check_suite":               {decodeAs[wireCheckEvent], []string{"rerequested"}},
	"installation":              {decodeAs[wireInstallationEvent], []string{"created", "deleted", "suspend", "unsuspend", "new_permissions_accepted"}},
	"installation_repositories": {decodeAs[wireInstallationEvent], []string{"added", "removed"}},
	"repository":                {decodeAs[wireRepositoryEvent], []string{"renamed", "transferred", "privatized", "publicized", "deleted"}},
	"membership":                {decodeAs[wireMembershipEvent], []string{"added", "removed"}},
	"merge_group":               {decodeAs[wireMergeGroupEvent], []string{"checks_requested", "destroyed"}},
	"push":                      {decodeAs[wirePushEvent], []string{""}},
	"status":                    {decodeAs[wireStatusEvent], []string{""}},
}

type wireHeader struct {
	Action       string `json:"action"`
	Installation struct {
		ID      int64    `json:"id"`
		Account wireUser `json:"account"`
	} `json:"installation"`
	Repository wireRepository `json:"repository"`
	Sender     wireUser       `json:"sender"`
}

func (w wireHeader) action() string { return w.Action }

func (w wireHeader) header() EventHeader {
	return EventHeader{
		Action: w.Action, InstallationID: w.Installation.ID,
		Repository: w.Repository.repository(), Sender: w.Sender.user(),
	}
}

// require reports a field without which the event means nothing.
func require(present bool, field string) error {
	if !present {
		return fmt.Errorf("it has no %s", field)
	}
	return nil
}

func (w wireHeader) requireRepository() error { return require(w.Repository.ID != 0, "repository.id") }

func (w wireHeader) requireThread(t Thread) error {
	return errors.Join(w.requireRepository(), require(t.Number > 0, "thread number"))
}

type wireChange struct {
	From string `json:"from"`
}

// previous tells a field that was empty (null) from one that did not change.
func (w *wireChange) previous() *string {
	if w == nil {
		return nil
	}
	return &w.From
}

type wireEdits struct {
	Body *wireChange `json:"body"`
	Base struct {
		Ref *wireChange `json:"ref"`
	} `json:"base"`
}

type wireThreadEvent struct {
	wireHeader
	Changes wireEdits `json:"changes"`
	Label   wireName  `json:"label"`
	Before  string    `json:"before"`
}

func (w wireThreadEvent) about(thread Thread) (Event, error) {
	return ThreadEvent{
		EventHeader: w.header(), Thread: thread, Before: w.Before, Label: w.Label.Name,
		PreviousBase: w.Changes.Base.Ref.previous(),
		PreviousBody: w.Changes.Body.previous(),
	}, w.requireThread(thread)
}

type wirePullRequestEvent struct {
	wireThreadEvent
	PullRequest wirePullRequest `json:"pull_request"`
	After       string          `json:"after"`
}

func (w wirePullRequestEvent) event() (Event, error) {
	// The pull request in a push's payload may lag, or show a later push by someone else.
	w.PullRequest.Head.SHA = cmp.Or(w.After, w.PullRequest.Head.SHA)
	event, err := w.about(w.PullRequest.thread())
	return event, errors.Join(err,
		require(w.PullRequest.Head.SHA != "", "pull_request.head.sha"), require(w.PullRequest.Base.Ref != "", "pull_request.base.ref"))
}

type wireIssuesEvent struct {
	wireThreadEvent
	Issue wireIssue `json:"issue"`
}

func (w wireIssuesEvent) event() (Event, error) {
	thread := w.Issue.thread()
	if thread.IsPullRequest {
		return HeadlessEvent{w.header(), thread.Number}, w.requireThread(thread)
	}
	return w.about(thread)
}

type wireCommentEvent struct {
	wireHeader
	Issue   wireIssue   `json:"issue"`
	Comment wireComment `json:"comment"`
	Changes wireEdits   `json:"changes"`
}

func (w wireCommentEvent) event() (Event, error) {
	event := CommentEvent{
		EventHeader: w.header(), Thread: w.Issue.thread(),
		Comment: w.Comment.comment(), PreviousBody: w.Changes.Body.previous(),
	}
	return event, errors.Join(w.requireThread(event.Thread), require(w.Comment.ID != 0, "comment.id"))
}

type wireReviewEvent struct {
	wireHeader
	PullRequest wirePullRequest `json:"pull_request"`
	Review      wireReview      `json:"review"`
}

func (w wireReviewEvent) event() (Event, error) {
	event := ReviewEvent{EventHeader: w.header(), Thread: w.PullRequest.thread(), Review: w.Review.review()}
	return event, errors.Join(w.requireThread(event.Thread), require(w.Review.ID != 0, "review.id"))
}

type wireCheck struct {
	HeadSHA    string `json:"head_sha"`
	ExternalID string `json:"external_id"`
	App        wireID `json:"app"`
}

type wireCheckEvent struct {
	wireHeader
	Run   wireCheck `json:"check_run"`
	Suite wireCheck `json:"check_suite"`
}

func (w wireCheckEvent) event() (Event, error) {
	check := cmp.Or(w.Run, w.Suite)
	return CheckRerunEvent{
		EventHeader: w.header(), HeadSHA: check.HeadSHA, ExternalID: check.ExternalID,
		Number: numberInExternalID(check.ExternalID), AppID: check.App.ID,
	}, errors.Join(w.requireRepository(), require(check.HeadSHA != "", "head_sha"))
}

type wireInstallationEvent struct {
	wireHeader
	All     []wireRepository `json:"repositories"`
	Added   []wireRepository `json:"repositories_added"`
	Removed []wireRepository `json:"repositories_removed"`
}

func (w wireInstallationEvent) event() (Event, error) {
	switch w.Action {
	case "created":
		w.Added = w.All
	case "deleted":
		w.Removed = w.All
	}
	owned := func(r wireRepository) Repository {
		r.Owner = w.Installation.Account
		return r.repository()
	}
	event := InstallationEvent{EventHeader: w.header(), Added: convert(w.Added, owned), Removed: convert(w.Removed, owned)}
	return event, require(w.Installation.ID != 0, "installation.id")
}

type wireRepositoryEvent struct{ wireHeader }

func (w wireRepositoryEvent) event() (Event, error) {
	return RepositoryEvent{w.header()}, w.requireRepository()
}

type wireMembershipEvent struct {
	wireHeader
	Organization wireUser `json:"organization"`
	Member       wireUser `json:"member"`
	Team         struct {
		Slug string `json:"slug"`
	} `json:"team"`
}

func (w wireMembershipEvent) event() (Event, error) {
	return MembershipEvent{
		EventHeader: w.header(), Org: w.Organization.Login, TeamSlug: w.Team.Slug, Member: w.Member.user(),
	}, require(w.Organization.Login != "", "organization.login")
}

type wirePushEvent struct {
	wireHeader
	Ref     string `json:"ref"`
	After   string `json:"after"`
	Deleted bool   `json:"deleted"`
}

func (w wirePushEvent) event() (Event, error) {
	return PushEvent{EventHeader: w.header(), Ref: w.Ref, After: w.After, Deleted: w.Deleted},
		errors.Join(w.requireRepository(), require(w.Ref != "", "ref"))
}
