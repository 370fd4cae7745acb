package thread_test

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
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const signedAndTested = "core-approved fully-signed tests-approved"

// issuesEvent sets a milestone, loses its webhooks, and returns the issues event with another action.
func issuesEvent(t harness.Thread, action string) fakegithub.Delivery {
	w := t.W
	w.Advance(time.Minute)
	title := fmt.Sprint("v", w.Serial.Add(1))
	w.Repo.AddMilestone(title)
	w.OK(t.SetMilestone("core-signer", title))
	deliveries := w.GitHub.TakeDeliveries()
	d := deliveries[slices.IndexFunc(deliveries, func(d fakegithub.Delivery) bool { return d.Name() == "issues.milestoned" })]
	var payload map[string]any
	w.OK(json.Unmarshal(d.Body, &payload))
	payload["action"] = action
	d.Body = must.Get(json.Marshal(payload))
	mac := hmac.New(sha256.New, w.Options.WebhookSecret)
	mac.Write(d.Body)
	d.Signature = fmt.Sprintf("sha256=%x", mac.Sum(nil))
	return d
}

func TestMilestonesLeaveSignaturesAndTestsAlone(t *testing.T) {
	w := harness.New(t, harness.Manual+"branches: {main: {milestone: next}}\n")
	w.Repo.AddMilestone("next")
	w.Repo.AddMilestone("later")
	pull := w.Propose(w.Repo, fakegithub.NewPull{})
	pull.Write("core-signer", "please test")
	pull.Write("core-signer", "+1")
	w.ReconcileOnly()
	w.Wait(time.Minute) // the bot's own write comes after the signature
	w.Equal("milestone", pull.View().Milestone, "next")
	w.EndJob("")
	w.RunUntilIdle()
	pull.ExpectLabels(signedAndTested)
	mark := w.RequestCount()
	for _, title := range []string{"later", ""} {
		w.Advance(time.Minute)
		w.OK(pull.SetMilestone("core-signer", title))
		w.RunUntilIdle()
		pull.ExpectLabels(signedAndTested)
	}
	w.Equal("requests", w.RequestCount()-mark, 0)
}

func TestNoIssuesEventIsTakenForAPullRequest(t *testing.T) {
	w := harness.New(t, harness.Manual)
	known := w.OpenTested()
	known.Say("core-signer", "+1")
	for _, action := range []string{"milestoned", "demilestoned", "opened", "edited", "closed", "reopened", "labeled", "unlabeled", "deleted", "transferred"} {
		w.Equal(action, w.PostWebhook(issuesEvent(known, action)), http.StatusAccepted)
		w.RunUntilIdle()
		known.ExpectLabels(signedAndTested)

		unseen := w.Propose(w.Repo, fakegithub.NewPull{})
		w.PostWebhook(issuesEvent(unseen, action))
		w.RunUntilIdle()
		unseen.ExpectLabels("core-pending pending-signatures tests-pending")
	}
	mark := w.RequestCount()
	for _, action := range []string{"assigned", "unassigned", "locked", "unlocked", "pinned", "unpinned", "typed", "untyped"} {
		w.PostWebhook(issuesEvent(known, action))
		w.RunUntilIdle()
		known.ExpectLabels(signedAndTested)
	}
	w.Equal("requests for the actions that no rule reads", w.RequestCount()-mark, 0)
}

func TestPullRequestStoredWithoutItsHeadIsReadBeforeACommand(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.WriteStore(func(tx *store.Tx) error {
		stored := must.Get(tx.Thread(store.ThreadID{RepositoryID: w.Repo.ID(), Number: pull.Number()}))
		var state map[string]any
		w.OK(json.Unmarshal([]byte(stored.State), &state))
		state["head"] = map[string]any{"epoch": 2}
		stored.State, stored.Head = string(must.Get(json.Marshal(state))), ""
		return tx.SaveThread(stored)
	})
	pull.Say("core-signer", "hold")
	pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
	pull.Say("core-signer", "+1")
	pull.ExpectLabels("core-approved hold pending-signatures tests-pending")
}

func TestLabelDeletedFromTheRepositoryIsPutBack(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	pull.Say("core-signer", "hold")
	w.Advance(time.Minute)
	w.Repo.DeleteLabel("hold")
	w.RunUntilIdle()
	pull.ExpectLabels("core-pending hold pending-signatures tests-pending")
}
