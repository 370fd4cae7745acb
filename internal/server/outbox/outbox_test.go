package outbox_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/forge"
	"github.com/pleasetest/pleasetest/internal/server/outbox"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestCommentWhoseAnswerIsLostIsNotDoubled(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		w.AllowErrors = true
		// One for the welcome, and one for the status comment.
		for range 2 {
			w.GitHub.FailNext("POST", "/comments", fakegithub.Fault{Status: http.StatusGatewayTimeout, AfterEffect: true})
		}
		pull := w.OpenPull()
		w.Restart(harness.Manual)
		pull.Say("core-signer", "+1")
		w.Wait(time.Minute)
		pull.OnlyComment("welcome")
		w.Contains(pull.StatusComment(), "`core-signer`")
	})
}

func TestCopiedKeyIsNotBelieved(t *testing.T) {
	w := harness.New(t, harness.Manual)
	w.AllowErrors = true
	pull := w.Propose(w.Repo, fakegithub.NewPull{})
	copied := map[string]bool{}
	w.GitHub.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		body := string(must.Get(io.ReadAll(r.Body)))
		r.Body = io.NopCloser(strings.NewReader(body))
		if key := regexp.MustCompile(`pleasetest:[\w-]+:\w+`).FindString(body); key != "" && !copied[key] {
			copied[key] = true
			must.Get(pull.Comment("contributor", "<!-- "+key+" -->"))
			must.Get(pull.Comment("other-app[bot]", "<!-- "+key+" -->"))
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(rw, r)
	})
	for range 3 {
		w.Wait(time.Minute)
	}
	w.Equal("keys copied", len(copied), 2)
	pull.OnlyComment("welcome")
	pull.OnlyComment("status")
}

func TestDesiredStateCollapses(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		pull := w.OpenPull()
		mark := w.RequestCount()
		var ids []int64
		for _, text := range []string{"-1", "+1", "hold", "unhold", "-1"} {
			ids = append(ids, pull.Write("core-signer", text))
			w.ReconcileOnly()
		}
		w.RunUntilIdle()
		pull.ExpectLabels("core-rejected pending-signatures tests-pending")
		w.Equal("label writes", w.CountRequests(mark, "POST", "/labels")+w.CountRequests(mark, "POST", fakegithub.GraphQLRoute), 1)
		w.Equal("status edits", w.CountRequests(mark, "PATCH", "{comment_id}"), 1)
		w.Equal("check writes", w.CountRequests(mark, "PATCH", "{check_run_id}")+w.CountRequests(mark, "POST", "/check-runs"), 1)
		for _, id := range ids {
			pull.ExpectReaction(id, "+1")
		}
	})
}

func TestPacingKeepsTheLimitAndSendsStatusCommentsLast(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		harness.Paced(w)
		w.Restart(harness.Manual + "pacing: {per_minute: 10}\n")
		var pulls []harness.Thread
		for range 6 {
			pulls = append(pulls, w.Propose(w.Repo, fakegithub.NewPull{}))
		}
		from := len(w.GitHub.Activities(0))
		for minute := range 5 {
			mark := w.RequestCount()
			w.Wait(62 * time.Second)
			w.Wait(0)
			if writes := w.RequestCount() - mark - w.CountRequests(mark, "GET", "") - w.CountRequests(mark, "POST", "/access_tokens"); writes > 10 {
				w.Fatalf("%d writes in minute %d", writes, minute)
			}
		}
		writes := w.GitHub.BotWrites(from)
		status := slices.IndexFunc(writes, func(a fakegithub.Activity) bool { return strings.Contains(a.Text, "pleasetest:status") })
		if slices.ContainsFunc(writes[status:], func(a fakegithub.Activity) bool { return a.Kind == fakegithub.Labeled }) {
			w.Error("a status comment went before some labels")
		}
		for _, pull := range pulls {
			pull.OnlyComment("status")
		}
	})
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.AllowErrors = true
	w.GitHub.FailNext("POST", "/reactions", fakegithub.Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"120"}}})
	id := pull.Say("core-signer", "hold")
	mark := w.RequestCount()
	w.Wait(time.Minute)
	w.Equal("requests while limited", w.RequestCount()-mark, 0)
	w.Wait(2 * time.Minute)
	pull.ExpectReaction(id, "+1")
}

func TestRefusedWriteHoldsUpNothing(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.GitHub.FailNext("POST", "/comments", fakegithub.Fault{Status: http.StatusUnprocessableEntity})
	pull.Say("core-signer", "hold")
	pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
}

func TestLabelsAreDefinedAndRestored(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	pull.Say("core-signer", "allow @contributor test rights")
	defined := w.Repo.Labels()
	for _, name := range []string{"gpu-rejected", "hold", "allow-contributor"} {
		i := slices.IndexFunc(defined, func(l fakegithub.Label) bool { return l.Name == name })
		if i < 0 || defined[i].Description == "" || defined[i].Color == "ededed" {
			t.Errorf("%s is not defined among %v", name, defined)
		}
	}
	for _, w.DropWebhooks = range []bool{false, true} {
		w.Advance(time.Minute)
		w.OK(pull.AddLabels("writer", "core-approved", "question"))
		w.OK(pull.RemoveLabel("writer", "core-pending"))
		if w.RunUntilIdle(); w.DropWebhooks {
			w.Sweep()
		}
		pull.ExpectLabels("allow-contributor core-pending pending-signatures question tests-pending")
	}
}

func TestDeletedLabelIsDefinedAgain(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.Repo.DeleteLabel("core-pending")
	w.Sweep()
	pull.ExpectLabels("core-pending pending-signatures tests-pending")
	defined := w.Repo.Labels()
	w.Equal("it has a description", defined[len(defined)-1].Description != "", true)
}

func TestStatusCommentIsRestored(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	original := pull.OnlyComment("status")
	w.OK(pull.EditComment("writer", original.ID, "Ready to merge"))
	w.Wait(time.Second)
	w.Equal("after an edit", pull.StatusComment(), original.Body)
	w.OK(pull.DeleteComment("writer", original.ID))
	w.Wait(time.Second)
	w.Equal("after a deletion", pull.StatusComment(), original.Body)

	w.DropWebhooks = true
	for range 2 {
		w.Advance(time.Minute)
		w.OK(pull.EditComment("writer", pull.OnlyComment("status").ID, "Ready to merge"))
		w.Sweep()
		w.Equal("after an edit that only a sweep finds", pull.StatusComment(), original.Body)
		w.Sweep()
	}
}

func TestProgressIsShownAtMostOnceAMinute(t *testing.T) {
	w := harness.New(t, harness.Manual+"      lint: make lint\n      docs: make docs\n")
	pull := w.OpenStarted()
	mark := w.RequestCount()
	for range 2 {
		w.EndJob("")
		w.Wait(20 * time.Second)
	}
	w.Equal("edits in the first minute", w.CountRequests(mark, "PATCH", "{comment_id}"), 0)
	w.Wait(20 * time.Second)
	w.Equal("edits after it", w.CountRequests(mark, "PATCH", "{comment_id}"), 1)
	w.Equal("jobs shown as passed", strings.Count(pull.StatusComment(), "passed in"), 2)
	w.EndJob("")
	w.RunUntilIdle()
	w.Equal("the result does not wait", strings.Count(pull.StatusComment(), "passed in"), 3)
}

// descriptionKind is added as CONTRIBUTING.md shows.
var descriptionKind = outbox.Kind[string]{
	Rules: outbox.Rules{Name: "description", Latest: true, WaitsFor: outbox.ThreadPermission},
	Send: func(ctx context.Context, s *outbox.Sender, text string) error {
		return s.Call(ctx, func(ctx context.Context) error {
			return s.Client.EditIssue(ctx, s.Thread.Number, text, forge.StateOpen)
		})
	},
}

func TestANewKindOfWriteWaitsUntilItIsRegistered(t *testing.T) {
	w := harness.New(t, harness.Manual)
	issue := w.OpenIssue("Slow build")
	for _, text := range []string{"old", "new"} {
		w.WriteStore(func(tx *store.Tx) error { return descriptionKind.Enqueue(tx, issue.ID(), store.Ordinary, text) })
	}
	_, err := w.Bot.Step(t.Context())
	w.Equal("the error", err, "description: a newer pleasetest enqueued this write: upgrade this replica")

	w.Bot.Parts().Outbox.Register(descriptionKind)
	w.Advance(time.Minute)
	w.RunUntilIdle()
	w.Equal("the description", issue.View().Body, "new")
}

func TestAWriteNeverOutlastsAClaimThatWasSlowToRenew(t *testing.T) {
	w := harness.New(t, harness.Manual, func(w *harness.World) { w.Options.ThreadLease = 9 * time.Second })
	pull := w.OpenPull()
	pull.Write("core-signer", "hold")
	w.ReconcileOnly()
	s := outbox.UnpacedSender()
	w.OK(w.Bot.Parts().Store.Write(t.Context(), func(tx *store.Tx) (err error) {
		s.Claim, err = w.Bot.Parts().Lanes.Claim(tx, store.OutboxLane, store.ThreadID{RepositoryID: w.Repo.ID(), Number: pull.Number()})
		return err
	}))
	w.OK(s.Call(t.Context(), func(ctx context.Context) error {
		deadline, _ := ctx.Deadline()
		w.Equal("the time from the renewal's start to the write's end", deadline.Sub(*s.RenewedAt()), 6*time.Second)
		return nil
	}))

	// The renewal's transaction waits for longer than the claim lasts.
	*s.RenewedAt() = s.RenewedAt().Add(-10 * time.Second)
	w.Advance(10 * time.Second)
	err := s.CallReserved(t.Context(), func(context.Context) error { return errors.New("it was sent") })
	must.FailWith(t, err, store.ErrClaimLost)
}
