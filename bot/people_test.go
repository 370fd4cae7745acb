package bot

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

const withTeam = manual + "hold_managers: [acme/keepers]\n"

func TestTeamsAreCachedUntilAMembershipChanges(t *testing.T) {
	onBothDatabases(t, withTeam, func(w *world) {
		w.github.AddTeamMember("acme", "keepers", "keeper")
		pull := w.openPull()
		pull.expectReaction(pull.say("keeper", "hold"), "+1")
		pull.expectReaction(pull.say("keeper", "unhold"), "+1")
		w.equal("look-ups", w.requests(0, "GET", "/memberships/{username}"), 1)
		w.github.RemoveTeamMember("acme", "keepers", "keeper")
		pull.expectReaction(pull.say("keeper", "hold"), "-1")
	})
}

func TestFailedLookUpNeitherGrantsNorRefuses(t *testing.T) {
	w := newWorld(t, withTeam)
	w.github.AddTeamMember("acme", "keepers", "keeper")
	pull := w.openPull()
	mend := w.fail("GET", "/teams/")
	member, stranger := pull.say("keeper", "hold"), pull.say("stranger", "hold")
	w.wait(10 * time.Minute)
	pull.expectLabels("core-pending pending-signatures tests-pending")
	pull.expectReaction(member, "eyes")
	w.contains(pull.status(), "waits for an answer from GitHub")
	mend()
	w.wait(time.Hour)
	pull.expectReaction(member, "+1")
	pull.expectReaction(stranger, "-1")
}

func TestRightsFollowTheAccountAndNotTheLogin(t *testing.T) {
	onBothDatabases(t, withTeam, func(w *world) {
		w.github.AddTeamMember("acme", "keepers", "keeper")
		pull := w.openPull()
		pull.say("keeper", "hold")
		for _, login := range []string{"core-signer", "keeper"} {
			w.ok(w.github.RenameUser(login, "renamed-"+login))
			w.restart(withTeam)
			pull.expectReaction(pull.say(login, "hold"), "-1")
			pull.expectReaction(pull.say("renamed-"+login, "hold"), "+1")
		}
	})
}

func TestLoginTakenOutAndPutBackNamesItsNewOwner(t *testing.T) {
	w := newWorld(t, manual)
	pull := w.openPull()
	w.ok(w.github.RenameUser("gpu-signer", "former-signer"))
	w.restart(strings.Replace(manual, "gpu-signer", "core-signer", 1))
	w.restart(manual)
	pull.expectReaction(pull.say("gpu-signer", "hold"), "+1")
	pull.expectReaction(pull.say("former-signer", "hold"), "-1")
}

func TestMentions(t *testing.T) {
	w := newWorld(t, manual+"watchers: {src-watcher: [src/], kernel-watcher: [kernels/]}\n")
	pull := w.openPull()
	w.equal("mentioned", mentioned(pull.only("welcome").Body), "[@core-signer @src-watcher]")
	w.equal("in the status comment", mentioned(pull.status()), "[]")
	quiet := w.open(fakegithub.NewPull{Body: "Quietly.\n<notify></notify>"})
	w.equal("on a quiet thread", mentioned(quiet.only("welcome").Body), "[]")
	draft := w.open(fakegithub.NewPull{Draft: true})
	w.equal("welcomes of a draft", len(draft.botComments("welcome")), 0)
}
