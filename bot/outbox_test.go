package bot

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

func TestCommentWhoseAnswerIsLostIsNotDoubled(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		w.troubled = true
		// One for the welcome, and one for the status comment.
		for range 2 {
			w.github.FailNext("POST", "/comments", fakegithub.Fault{Status: http.StatusGatewayTimeout, AfterEffect: true})
		}
		pull := w.openPull()
		w.restart(manual)
		pull.say("core-signer", "+1")
		w.wait(time.Minute)
		pull.only("welcome")
		w.contains(pull.status(), "`core-signer`")
	})
}

func TestCopiedKeyIsNotBelieved(t *testing.T) {
	w := newWorld(t, manual)
	w.troubled = true
	pull := w.propose(w.repo, fakegithub.NewPull{})
	copied := map[string]bool{}
	w.github.Intercept(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		body := string(must(io.ReadAll(r.Body)))
		r.Body = io.NopCloser(strings.NewReader(body))
		if key := regexp.MustCompile(`pleasetest:[\w-]+:\w+`).FindString(body); key != "" && !copied[key] {
			copied[key] = true
			must(pull.Comment("contributor", "<!-- "+key+" -->"))
			must(pull.Comment("other-app[bot]", "<!-- "+key+" -->"))
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		next.ServeHTTP(rw, r)
	})
	for range 3 {
		w.wait(time.Minute)
	}
	w.equal("keys copied", len(copied), 2)
	pull.only("welcome")
	pull.only("status")
}

func TestDesiredStateCollapses(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		mark := w.mark()
		var ids []int64
		for _, text := range []string{"-1", "+1", "hold", "unhold", "-1"} {
			ids = append(ids, pull.write("core-signer", text))
			w.reconcileOnly()
		}
		w.settle()
		pull.expectLabels("core-rejected pending-signatures tests-pending")
		w.equal("label additions", w.requests(mark, "POST", "/labels"), 1)
		w.equal("status edits", w.requests(mark, "PATCH", "{comment_id}"), 1)
		w.equal("check writes", w.requests(mark, "PATCH", "{check_run_id}")+w.requests(mark, "POST", "/check-runs"), 1)
		for _, id := range ids {
			pull.expectReaction(id, "+1")
		}
	})
}

func TestPacingKeepsTheLimitAndSendsStatusCommentsLast(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		paced(w)
		w.restart(manual + "pacing: {per_minute: 10}\n")
		var pulls []thread
		for range 6 {
			pulls = append(pulls, w.propose(w.repo, fakegithub.NewPull{}))
		}
		from := len(w.github.Activities(0))
		for minute := range 5 {
			mark := w.mark()
			w.wait(62 * time.Second)
			w.wait(0)
			if writes := w.mark() - mark - w.requests(mark, "GET", "") - w.requests(mark, "POST", "/access_tokens"); writes > 10 {
				w.Fatalf("%d writes in minute %d", writes, minute)
			}
		}
		writes := w.github.BotWrites(from)
		status := slices.IndexFunc(writes, func(a fakegithub.Activity) bool { return strings.Contains(a.Text, "pleasetest:status") })
		if slices.ContainsFunc(writes[status:], func(a fakegithub.Activity) bool { return a.Kind == fakegithub.Labeled }) {
			w.Error("a status comment went before some labels")
		}
		for _, pull := range pulls {
			pull.only("status")
		}
	})
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.troubled = true
	w.github.FailNext("POST", "/reactions", fakegithub.Fault{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"120"}}})
	id := pull.say("core-signer", "hold")
	mark := w.mark()
	w.wait(time.Minute)
	w.equal("requests while limited", w.mark()-mark, 0)
	w.wait(2 * time.Minute)
	pull.expectReaction(id, "+1")
}

func TestRefusedWriteHoldsUpNothing(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.github.FailNext("POST", "/comments", fakegithub.Fault{Status: http.StatusUnprocessableEntity})
	pull.say("core-signer", "hold")
	pull.expectLabels("core-pending hold pending-signatures tests-pending")
}

func TestLabelsAreDefinedAndRestored(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	pull.say("core-signer", "allow @contributor test rights")
	defined := w.repo.Labels()
	for _, name := range []string{"gpu-rejected", "hold", "allow-contributor"} {
		i := slices.IndexFunc(defined, func(l fakegithub.Label) bool { return l.Name == name })
		if i < 0 || defined[i].Description == "" || defined[i].Color == "ededed" {
			t.Errorf("%s is not defined among %v", name, defined)
		}
	}
	for _, w.deaf = range []bool{false, true} {
		w.advance(time.Minute)
		w.ok(pull.AddLabels("writer", "core-approved", "question"))
		w.ok(pull.RemoveLabel("writer", "core-pending"))
		if w.settle(); w.deaf {
			w.sweep()
		}
		pull.expectLabels("allow-contributor core-pending pending-signatures question tests-pending")
	}
}

func TestDeletedLabelIsDefinedAgain(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.repo.DeleteLabel("core-pending")
	w.sweep()
	pull.expectLabels("core-pending pending-signatures tests-pending")
	defined := w.repo.Labels()
	w.equal("it has a description", defined[len(defined)-1].Description != "", true)
}

func TestStatusCommentIsRestored(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	original := pull.only("status")
	w.ok(pull.EditComment("writer", original.ID, "Ready to merge"))
	w.wait(time.Second)
	w.equal("after an edit", pull.status(), original.Body)
	w.ok(pull.DeleteComment("writer", original.ID))
	w.wait(time.Second)
	w.equal("after a deletion", pull.status(), original.Body)

	w.deaf = true
	for range 2 {
		w.advance(time.Minute)
		w.ok(pull.EditComment("writer", pull.only("status").ID, "Ready to merge"))
		w.sweep()
		w.equal("after an edit that only a sweep finds", pull.status(), original.Body)
		w.sweep()
	}
}

func TestProgressIsShownAtMostOnceAMinute(t *testing.T) {
	w := newWorld(t, manual+"      lint: make lint\n      docs: make docs\n")
	pull := w.openPull()
	pull.say("core-signer", "please test")
	mark := w.mark()
	for range 2 {
		w.endJob("")
		w.wait(20 * time.Second)
	}
	w.equal("edits in the first minute", w.requests(mark, "PATCH", "{comment_id}"), 0)
	w.wait(20 * time.Second)
	w.equal("edits after it", w.requests(mark, "PATCH", "{comment_id}"), 1)
	w.equal("jobs shown as passed", strings.Count(pull.status(), "passed in"), 2)
	w.endJob("")
	w.settle()
	w.equal("the result does not wait", strings.Count(pull.status(), "passed in"), 3)
}
