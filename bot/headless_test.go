package bot

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const signedAndTested = "core-approved fully-signed tests-approved"

// issuesEvent sets a milestone, loses its webhooks, and returns the issues event with another action.
func (t thread) issuesEvent(action string) fakegithub.Delivery {
	w := t.w
	w.advance(time.Minute)
	title := fmt.Sprint("v", w.serial.Add(1))
	w.repo.AddMilestone(title)
	w.ok(t.SetMilestone("core-signer", title))
	deliveries := w.github.TakeDeliveries()
	d := deliveries[slices.IndexFunc(deliveries, func(d fakegithub.Delivery) bool { return d.Name() == "issues.milestoned" })]
	var payload map[string]any
	w.ok(json.Unmarshal(d.Body, &payload))
	payload["action"] = action
	d.Body = must(json.Marshal(payload))
	mac := hmac.New(sha256.New, w.options.WebhookSecret)
	mac.Write(d.Body)
	d.Signature = fmt.Sprintf("sha256=%x", mac.Sum(nil))
	return d
}

func TestMilestonesLeaveSignaturesAndTestsAlone(t *testing.T) {
	w := newWorld(t, manual+"branches: {main: {milestone: next}}\n")
	w.repo.AddMilestone("next")
	w.repo.AddMilestone("later")
	pull := w.propose(w.repo, fakegithub.NewPull{})
	pull.write("core-signer", "please test")
	pull.write("core-signer", "+1")
	w.reconcileOnly()
	w.wait(time.Minute) // the bot's own write comes after the signature
	w.equal("milestone", pull.View().Milestone, "next")
	w.endJob("")
	w.settle()
	pull.expectLabels(signedAndTested)
	mark := w.mark()
	for _, title := range []string{"later", ""} {
		w.advance(time.Minute)
		w.ok(pull.SetMilestone("core-signer", title))
		w.settle()
		pull.expectLabels(signedAndTested)
	}
	w.equal("requests", w.mark()-mark, 0)
}

func TestNoIssuesEventIsTakenForAPullRequest(t *testing.T) {
	w := newWorld(t, manual)
	known := w.openTested()
	known.say("core-signer", "+1")
	for _, action := range []string{"milestoned", "demilestoned", "opened", "edited", "closed", "reopened", "labeled", "unlabeled", "deleted", "transferred"} {
		w.equal(action, w.post(known.issuesEvent(action)), http.StatusAccepted)
		w.settle()
		known.expectLabels(signedAndTested)

		unseen := w.propose(w.repo, fakegithub.NewPull{})
		w.post(unseen.issuesEvent(action))
		w.settle()
		unseen.expectLabels("core-pending pending-signatures tests-pending")
	}
}

func TestPullRequestStoredWithoutItsHeadIsReadBeforeACommand(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.ok(w.bot.store.Write(t.Context(), func(tx *store.Tx) error {
		stored := must(tx.Thread(store.ThreadID{RepositoryID: w.repo.ID(), Number: pull.Number()}))
		var state map[string]any
		w.ok(json.Unmarshal([]byte(stored.State), &state))
		state["head"] = map[string]any{"epoch": 2}
		stored.State, stored.Head = string(must(json.Marshal(state))), ""
		return tx.SaveThread(stored)
	}))
	pull.say("core-signer", "hold")
	pull.expectLabels("core-pending hold pending-signatures tests-pending")
	pull.say("core-signer", "+1")
	pull.expectLabels("core-approved hold pending-signatures tests-pending")
}

func TestLabelDeletedFromTheRepositoryIsPutBack(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	pull.say("core-signer", "hold")
	w.advance(time.Minute)
	w.repo.DeleteLabel("hold")
	w.settle()
	pull.expectLabels("core-pending hold pending-signatures tests-pending")
}
