package repos_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/harness"
)

const withTeam = harness.Manual + "hold_managers: [acme/keepers]\n"

func TestTeamsAreCachedUntilAMembershipChanges(t *testing.T) {
	harness.OnBothDatabases(t, withTeam, func(w *harness.World) {
		w.GitHub.AddTeamMember("acme", "keepers", "keeper")
		pull := w.OpenPull()
		pull.ExpectReaction(pull.Say("keeper", "hold"), "+1")
		pull.ExpectReaction(pull.Say("keeper", "unhold"), "+1")
		w.Equal("look-ups", w.CountRequests(0, "GET", "/memberships/{username}"), 1)
		w.GitHub.RemoveTeamMember("acme", "keepers", "keeper")
		pull.ExpectReaction(pull.Say("keeper", "hold"), "-1")
	})
}

func TestFailedLookUpNeitherGrantsNorRefuses(t *testing.T) {
	w := harness.New(t, withTeam)
	w.GitHub.AddTeamMember("acme", "keepers", "keeper")
	pull := w.OpenPull()
	mend := w.FailRequests("GET", "/teams/")
	member, stranger := pull.Say("keeper", "hold"), pull.Say("stranger", "hold")
	w.Wait(10 * time.Minute)
	pull.ExpectLabels("core-pending pending-signatures tests-pending")
	pull.ExpectReaction(member, "eyes")
	w.Contains(pull.StatusComment(), "waits for an answer from GitHub")
	mend()
	w.Wait(time.Hour)
	pull.ExpectReaction(member, "+1")
	pull.ExpectReaction(stranger, "-1")
}

func TestRightsFollowTheAccountAndNotTheLogin(t *testing.T) {
	harness.OnBothDatabases(t, withTeam, func(w *harness.World) {
		w.GitHub.AddTeamMember("acme", "keepers", "keeper")
		pull := w.OpenPull()
		pull.Say("keeper", "hold")
		for _, login := range []string{"core-signer", "keeper"} {
			w.OK(w.GitHub.RenameUser(login, "renamed-"+login))
			w.Restart(withTeam)
			pull.ExpectReaction(pull.Say(login, "hold"), "-1")
			pull.ExpectReaction(pull.Say("renamed-"+login, "hold"), "+1")
		}
	})
}

func TestLoginTakenOutAndPutBackNamesItsNewOwner(t *testing.T) {
	w := harness.New(t, harness.Manual)
	pull := w.OpenPull()
	w.OK(w.GitHub.RenameUser("gpu-signer", "former-signer"))
	w.Restart(strings.Replace(harness.Manual, "gpu-signer", "core-signer", 1))
	w.Restart(harness.Manual)
	pull.ExpectReaction(pull.Say("gpu-signer", "hold"), "+1")
	pull.ExpectReaction(pull.Say("former-signer", "hold"), "-1")
}
