package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestVerifySignature(t *testing.T) {
	// GitHub's published test vector.
	const secret, digest = "It's a Secret to Everybody", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	body := []byte("Hello, World!")
	must.Equal(t, VerifySignature(secret, "sha256="+digest, body), true)
	must.Equal(t, VerifySignature(secret, "sha256="+digest, append(body, '\n')), false)
	for _, header := range []string{"", "sha256=", digest, "sha1=" + digest, "sha256=" + digest[:62], "sha256=" + digest + "z"} {
		must.Equal(t, VerifySignature(secret, header, body), false)
	}
	keyless := hmac.New(sha256.New, nil)
	keyless.Write(body)
	must.Equal(t, VerifySignature("", "sha256="+hex.EncodeToString(keyless.Sum(nil)), body), false)
}

func TestPayload(t *testing.T) {
	const text, form = `{"body":"+1 & 100%"}`, "application/x-www-form-urlencoded"
	must.Equal(t, string(must.Get(Payload("application/json", []byte(text)))), text)
	must.Equal(t, string(must.Get(Payload(form+"; charset=utf-8", []byte("payload="+url.QueryEscape(text))))), text)
	must.Equal(t, string(must.Get(Payload(form, []byte(text)))), text)
	for _, body := range []string{"other=1", "payload=%zz"} {
		if _, err := Payload(form, []byte(body)); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}

func TestTrimKeepsTheEventAndDropsTheRest(t *testing.T) {
	padding := `{"commits":["` + strings.Repeat("x", 10_000) + `"],`
	for _, c := range eventCases {
		trimmed := Trim(c.event, []byte(padding+common+","+c.fields+"}"))
		must.Equal(t, must.Get(ParseEvent(c.event, trimmed)), c.want)
		if len(trimmed) > 5000 {
			t.Errorf("%d bytes are left of %s", len(trimmed), c.fields)
		}
	}
	malformed := padding + `"action":"opened","issue":7}`
	must.Equal(t, string(Trim("issues", []byte(malformed))), malformed)
}

const common = `"installation":{"id":5},"repository":{"id":7,"created_at":1557933565},"sender":{"id":2,"login":"ci[bot]","type":"Bot"}`

func header(action string) EventHeader {
	return EventHeader{Action: action, InstallationID: 5, Repository: Repository{ID: 7}, Sender: User{2, "ci[bot]", true}}
}

var eventCases = []struct {
	event, fields string
	number        int
	want          Event
}{
	{"pull_request", `"action":"edited","changes":{"base":{"ref":{"from":"old"}},"body":{"from":null}},
		"pull_request":{"number":3,"state":"open","body":null,"user":null,"head":{"sha":"abc","repo":null},"base":{"ref":"new"},"assignees":7}`, 3,
		ThreadEvent{EventHeader: header("edited"), PreviousBase: new("old"), PreviousBody: new(""),
			Thread: Thread{Number: 3, IsPullRequest: true, State: StateOpen, HeadSHA: "abc", BaseRef: "new"}}},
	{"pull_request", `"action":"closed","pull_request":{"number":3,"state":"closed","merged":true,"head":{"sha":"abc"},"base":{"ref":"main"}}`, 3,
		ThreadEvent{EventHeader: header("closed"), Thread: Thread{Number: 3, IsPullRequest: true, State: StateMerged, HeadSHA: "abc", BaseRef: "main"}}},
	{"issues", `"action":"milestoned","issue":{"number":3,"pull_request":{}}`, 3, HeadlessEvent{header("milestoned"), 3}},
	{"issues", `"action":"labeled","label":{"name":"hold"},"issue":{"number":4,"labels":[{"name":"hold"}],"milestone":{"title":"v1"}}`, 4,
		ThreadEvent{EventHeader: header("labeled"), Label: "hold", Thread: Thread{Number: 4, Labels: []string{"hold"}, Milestone: "v1"}}},
	{"issue_comment", `"action":"edited","changes":{"body":{"from":"-1"}},"comment":{"id":8,"body":"+1","user":{"id":3},"performed_via_github_app":{"id":1}},
		"issue":{"number":3,"state":"closed","pull_request":{"merged_at":"2026-03-01T12:00:00Z"}}`, 3,
		CommentEvent{header("edited"), Thread{Number: 3, IsPullRequest: true, State: StateMerged}, Comment{ID: 8, Body: "+1", Author: User{ID: 3}, AppID: 1}, new("-1")}},
	{"pull_request_review", `"action":"submitted","pull_request":{"number":3},
		"review":{"id":6,"state":"approved","body":null,"commit_id":"abc","submitted_at":"2026-03-01T12:00:00Z"}`, 3,
		ReviewEvent{header("submitted"), Thread{Number: 3, IsPullRequest: true}, Review{ID: 6, State: ReviewApproved, CommitID: "abc", SubmittedAt: epoch}}},
	{"check_run", `"action":"rerequested","check_run":{"head_sha":"abc","external_id":"pr-12","app":{"id":1},"pull_requests":[]}`, 12,
		CheckRerunEvent{header("rerequested"), "abc", "pr-12", 12, 1}},
	{"check_run", `"action":"rerequested","check_run":{"head_sha":"abc","external_id":"12"}`, 0,
		CheckRerunEvent{header("rerequested"), "abc", "12", 0, 0}},
	{"check_suite", `"action":"rerequested","check_suite":{"head_sha":"abc","app":{"id":1}}`, 0,
		CheckRerunEvent{header("rerequested"), "abc", "", 0, 1}},
	{"installation", `"action":"created","repositories":[{"id":9}]`, 0,
		InstallationEvent{EventHeader: header("created"), Added: []Repository{{ID: 9}}}},
	{"installation", `"action":"deleted","repositories":[{"id":9}]`, 0,
		InstallationEvent{EventHeader: header("deleted"), Removed: []Repository{{ID: 9}}}},
	{"installation_repositories", `"action":"removed","repositories_removed":[{"id":9}]`, 0,
		InstallationEvent{EventHeader: header("removed"), Removed: []Repository{{ID: 9}}}},
	{"repository", `"action":"renamed"`, 0, RepositoryEvent{header("renamed")}},
	{"membership", `"action":"added","organization":{"login":"acme"},"team":{"slug":"core"},"member":{"id":3}`, 0,
		MembershipEvent{header("added"), "acme", "core", User{ID: 3}}},
	{"push", `"ref":"refs/heads/main","after":"abc"`, 0, PushEvent{header(""), "refs/heads/main", "abc", false}},
}

func delivery(fields string) []byte { return []byte("{" + fields + "," + common + "}") }

func TestEvents(t *testing.T) {
	for _, c := range eventCases {
		must.Equal(t, must.Get(ParseEvent(c.event, delivery(c.fields))), c.want)
		must.Equal(t, must.Get(Route(c.event, delivery(c.fields))),
			Routing{Used: true, Action: c.want.Header().Action, InstallationID: 5, RepoID: 7, Number: c.number, ActingBot: actingBot(c.want)})
	}
}

func TestUnusedAndMalformedDeliveries(t *testing.T) {
	for event, payload := range map[string]string{
		"ping":          `{"zen":"Keep it simple"}`,
		"issue_comment": `{"action":"pinned","comment":[]}`,
		"pull_request":  `{"action":"stacked"}`,
		"new_event":     `[1]`,
	} {
		must.Equal(t, must.Get(Route(event, []byte(payload))), Routing{})
		if _, err := ParseEvent(event, []byte(payload)); !errors.Is(err, ErrUnusedEvent) {
			t.Errorf("%s: got %v", event, err)
		}
	}
	for _, text := range []string{"", "Hello", `{"action":"opened"`} {
		if _, err := Route("ping", []byte(text)); err == nil {
			t.Errorf("%q passes as JSON", text)
		}
	}
	for cause, fields := range map[string]string{
		"comment.id":   `"action":"created","issue":{"number":1}`,
		"number":       `"action":"created","comment":{"id":1}`,
		"comment.body": `"action":"created","issue":{"number":1},"comment":{"id":1,"body":7}`,
	} {
		must.Equal(t, must.Get(Route("issue_comment", delivery(fields))).Used, true)
		if _, err := ParseEvent("issue_comment", delivery(fields)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error about %s", err, cause)
		}
	}
}

func TestPullRequestEventNeedsHeadAndBase(t *testing.T) {
	for cause, fields := range map[string]string{"head.sha": `"base":{"ref":"main"}`, "base.ref": `"head":{"sha":"abc"}`} {
		_, err := ParseEvent("pull_request", delivery(`"action":"edited","pull_request":{"number":3,`+fields+`}`))
		must.Fail(t, err, cause)
	}
}

func TestAPushIsAboutItsOwnCommit(t *testing.T) {
	for _, shown := range []string{"earlier", "before", "pushed", "later"} {
		event := must.Get(ParseEvent("pull_request", delivery(`"action":"synchronize","before":"before","after":"pushed",`+
			`"pull_request":{"number":3,"base":{"ref":"main"},"head":{"sha":"`+shown+`"}}`)))
		must.Equal(t, threadOf(event).HeadSHA, "pushed")
	}
}

func threadOf(event Event) Thread {
	switch e := event.(type) {
	case ThreadEvent:
		return e.Thread
	case CommentEvent:
		return e.Thread
	case ReviewEvent:
		return e.Thread
	case HeadlessEvent:
		return Thread{Number: e.Number}
	case CheckRerunEvent:
		return Thread{Number: e.Number}
	}
	return Thread{}
}

// checkAgreement fails unless intake and reconcile put a delivery in the same place.
func checkAgreement(t *testing.T, name string, payload []byte, event Event) {
	h := event.Header()
	must.Equal(t, must.Get(Route(name, payload)), Routing{true, h.Action, h.InstallationID, h.Repository.ID, threadOf(event).Number, actingBot(event)})
}

func TestGitHubsOwnExamples(t *testing.T) {
	unused := []string{"check_run.completed", "check_run.created", "check_run.requested_action", "check_suite.requested",
		"ping.with-app_id", "workflow_run.completed"}
	paths := must.Get(filepath.Glob(must.Sample(t, "webhooks", "*.json")))
	if len(paths) == 0 {
		t.Fatal("the samples hold no webhooks")
	}
	for _, path := range paths {
		sample := strings.TrimSuffix(filepath.Base(path), ".json")
		t.Run(sample, func(t *testing.T) {
			name, _, _ := strings.Cut(sample, ".")
			payload := must.Get(os.ReadFile(path))
			event, err := ParseEvent(name, payload)
			if slices.Contains(unused, sample) {
				must.Equal(t, errors.Is(err, ErrUnusedEvent), true)
				must.Equal(t, must.Get(Route(name, payload)).Used, false)
				return
			}
			must.OK(t, err)
			checkAgreement(t, name, payload, event)
			if event.Header().Sender.ID == 0 {
				t.Error("no sender")
			}
			if thread := threadOf(event); thread.Number != 0 && (thread.Author.ID == 0 || thread.Title == "" || thread.UpdatedAt.IsZero()) {
				t.Errorf("incomplete thread: %+v", thread)
			}
		})
	}
}

func FuzzDeliveries(f *testing.F) {
	for _, c := range eventCases {
		f.Add(c.event, delivery(c.fields))
	}
	f.Fuzz(func(t *testing.T, name string, payload []byte) {
		if event, err := ParseEvent(name, payload); err == nil {
			checkAgreement(t, name, payload, event)
		}
	})
}

func BenchmarkDelivery(b *testing.B) {
	payload := must.Get(os.ReadFile(must.Sample(b, "webhooks", "issue_comment.created.with-installation.json")))
	b.Run("Route", func(b *testing.B) {
		b.SetBytes(int64(len(payload)))
		for b.Loop() {
			must.Get(Route("issue_comment", payload))
		}
	})
	b.Run("ParseEvent", func(b *testing.B) {
		b.SetBytes(int64(len(payload)))
		for b.Loop() {
			must.Get(ParseEvent("issue_comment", payload))
		}
	})
}

func actingBot(event Event) string {
	h := event.Header()
	comment, isComment := event.(CommentEvent)
	ownEdit := isComment && h.Action == "edited" && comment.Comment.Author.ID == h.Sender.ID
	if h.Sender.Bot && (ownEdit || h.Action == "labeled" || h.Action == "unlabeled") {
		return h.Sender.Login
	}
	return ""
}
