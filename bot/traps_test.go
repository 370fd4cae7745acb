package bot

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/contract"
)

func TestBotKeepsToGitHubsDescription(t *testing.T) {
	w := newUninstalledWorld(t, automatic)
	checker := contract.Watch(t, w.github)
	w.install()
	pull := w.open(fakegithub.NewPull{Fork: true})
	for _, text := range []string{"help", "hold", "unhold", "close", "reopen", "please test"} {
		pull.say("core-signer", text)
	}
	w.endJob("a test failed")
	w.settle()
	pull.expectCheck("failure")
	must(pull.Push(w.change("src/mended.cc")))
	w.sweep()
	pull.say("core-signer", "please test")
	w.endJob("")
	pull.say("core-signer", "+1")
	pull.expectState("merged")
	for _, problem := range checker.Problems() {
		t.Error(problem)
	}
}

func TestWritesOwedDuringASuspensionAreSentAfterIt(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		pull := w.openPull()
		pull.say("core-signer", "please test")
		job := w.takeJob()
		id := pull.write("core-signer", "+1")
		w.reconcileOnly()
		w.installation.Suspend()
		w.troubled = true
		w.finish(job, "")
		for range 40 {
			w.wait(time.Hour)
		}
		w.sweep()
		pull.expectLabels("core-pending pending-signatures tests-started")
		held := pull.write("core-signer", "hold")

		w.installation.Unsuspend()
		w.sweep()
		w.wait(5 * time.Minute)
		pull.expectLabels("core-approved hold pending-signatures tests-approved")
		pull.expectReaction(id, "+1")
		pull.expectReaction(held, "+1")
		pull.only("result")
		w.contains(pull.status(), "passed in")
	})
}

func TestTransferredRepositoryKeepsItsThreadsAndOwedWrites(t *testing.T) {
	t.Parallel()
	for _, private := range []bool{false, true} {
		t.Run(fmt.Sprint("private ", private), func(t *testing.T) {
			w := newWorld(t, manual)
			w.repo.SetPrivate(private)
			w.github.Install("umbrella", fakegithub.InstallOptions{})
			pull := w.openTested()
			id := pull.write("core-signer", "+1")
			w.reconcileOnly()
			w.ok(w.repo.Transfer("umbrella"))
			// The old installation's token is refused before the webhook comes.
			if _, err := w.bot.Step(t.Context()); err == nil {
				t.Error("the old installation could still write")
			}
			w.wait(time.Minute)
			pull.expectReaction(id, "+1")
			pull.expectLabels("core-approved fully-signed tests-approved")
			w.sweep()
			pull.say("core-signer", "merge")
			pull.expectState("merged")
			w.contains(pull.status(), "/threads/umbrella/widgets/1")
		})
	}
}

func TestMergeDoesNotWaitForMergeable(t *testing.T) {
	w := newWorld(t, automatic)
	pull := w.openTested()
	w.ok(pull.DelayMergeable(100))
	pull.say("core-signer", "+1")
	pull.expectState("merged")
}

func TestRerunOnAForksCheckFindsItsPullRequest(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.open(fakegithub.NewPull{Fork: true})
	pull.say("core-signer", "please test")
	w.endJob("a test failed")
	w.wait(time.Minute)
	runs := pull.CheckRuns()
	for _, press := range []func() error{
		func() error { return w.repo.Rerun("core-signer", runs[len(runs)-1].ID) },
		func() error { return w.repo.RerunAll("core-signer", pull.View().Head) },
	} {
		w.ok(press())
		click := w.github.TakeDeliveries()[0]
		w.contains(string(click.Body), `"head_branch":null,"pull_requests":[]`)
		w.post(click)
		w.settle()
		pull.expectLabels("core-pending pending-signatures tests-started")
		w.endJob("it failed again")
		w.wait(time.Minute)
	}
}

func TestLabelThatGitHubWouldRefuseIsFoundInTheConfiguration(t *testing.T) {
	for length, fits := range map[int]bool{50: true, 51: false} {
		category := strings.Repeat("c", length-len("-approved"))
		_, err := config.Parse("pleasetest.yaml", []byte(strings.Replace(manual, "gpu:", category+":", 1)))
		if fits != (err == nil) || err != nil && !strings.Contains(err.Error(), "GitHub allows 50") {
			t.Errorf("a label of %d characters: %v", length, err)
		}
	}
}

func TestStaleCheckIsReplaced(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openTested()
	w.wait(15 * 24 * time.Hour)
	pull.say("core-signer", "+1")
	pull.expectCheck("success")
}

func TestFullSetOfLabelsKeepsNoStaleApproval(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	pull.say("core-signer", "+1")
	var others []string
	for i := range 100 - len(pull.View().Labels) {
		others = append(others, fmt.Sprint("topic-", i))
	}
	w.ok(pull.AddLabels("writer", others...))
	ours := func() []string {
		return slices.DeleteFunc(pull.View().Labels, func(name string) bool { return strings.HasPrefix(name, "topic-") })
	}
	pull.write("core-signer", "hold")
	pull.expectReaction(pull.say("core-signer", "-1"), "+1")
	w.equal("with no room for the new ones", ours(), "[tests-pending]")
	w.contains(pull.status(), "rejected")
	w.ok(pull.RemoveLabel("writer", others[0]))
	w.settle()
	w.equal("once there is room", ours(), "[core-rejected hold pending-signatures tests-pending]")
}

func TestOneCommentMentionsFewerThanFifty(t *testing.T) {
	var watchers []string
	for i := range 60 {
		watchers = append(watchers, fmt.Sprintf("watcher-%d: [src/]", i))
	}
	w := newWorld(t, manual+"watchers: {"+strings.Join(watchers, ", ")+"}\n")
	welcome := w.openPull().only("welcome").Body
	w.equal("mentions", strings.Count(welcome, "@"), 45)
	w.contains(welcome, "@core-signer")
	w.contains(welcome, "16 more")
}

func TestRevokedTokenDelaysNothing(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.github.RevokeTokens()
	mark := w.mark()
	pull.expectReaction(pull.say("core-signer", "hold"), "+1")
	w.equal("the first answer", w.github.Requests(mark)[0].Status, http.StatusUnauthorized)
	w.equal("new tokens", w.requests(mark, "POST", "/access_tokens"), 1)
}
