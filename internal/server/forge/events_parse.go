package forge

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// ErrUnusedEvent is ParseEvent's answer to a delivery that Route calls unused.
var ErrUnusedEvent = errors.New("the event is not one that is used")

// ParseEvent decodes a delivery, given its X-GitHub-Event header.
func ParseEvent(event string, payload []byte) (Event, error) {
	wire := newWireEvent(event)
	if wire == nil {
		return nil, ErrUnusedEvent
	}
	err := json.Unmarshal(payload, wire)
	action := wire.action()
	if (err == nil || action != "") && !slices.Contains(usedActions[event], action) {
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

func newWireEvent(event string) wireEvent {
	switch event {
	case "pull_request":
		return new(wirePullRequestEvent)
	case "issues":
		return new(wireIssuesEvent)
	case "issue_comment":
		return new(wireCommentEvent)
	case "pull_request_review":
		return new(wireReviewEvent)
	case "check_run", "check_suite":
		return new(wireCheckEvent)
	case "installation", "installation_repositories":
		return new(wireInstallationEvent)
	case "repository":
		return new(wireRepositoryEvent)
	case "membership":
		return new(wireMembershipEvent)
	case "push":
		return new(wirePushEvent)
	case "status":
		return new(wireStatusEvent)
	}
	return nil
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
	Title *wireChange `json:"title"`
	Body  *wireChange `json:"body"`
	Base  struct {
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
		PreviousBase:  w.Changes.Base.Ref.previous(),
		PreviousTitle: w.Changes.Title.previous(),
		PreviousBody:  w.Changes.Body.previous(),
	}, w.requireThread(thread)
}

type wirePullRequestEvent struct {
	wireThreadEvent
	PullRequest wirePullRequest `json:"pull_request"`
}

func (w wirePullRequestEvent) event() (Event, error) {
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
	check := w.Run
	if check.HeadSHA == "" {
		check = w.Suite
	}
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
	return InstallationEvent{
		EventHeader: w.header(), Account: w.Installation.Account.user(),
		Added: convert(w.Added, owned), Removed: convert(w.Removed, owned),
	}, require(w.Installation.ID != 0, "installation.id")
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
