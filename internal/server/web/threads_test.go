package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func adminReader(w *harness.World) harness.Reader {
	return harness.Reader{World: w, Browser: w.Admin()}
}

func everyItem[T any](r harness.Reader, path string) (items []T) {
	r.Helper()
	for after := ""; ; {
		page := harness.Decode[api.Page[T]](r, path+"&after="+after)
		if items, after = append(items, page.Items...), page.Next; after == "" {
			return items
		}
	}
}

// expectPulls reads a list one pull request at a time.
func expectPulls(r harness.Reader, query, want string) {
	r.Helper()
	var got []string
	for _, pull := range everyItem[api.Pull](r, "pulls?limit=1&"+query) {
		got = append(got, fmt.Sprint(strings.TrimPrefix(pull.Repository, "acme/"), "#", pull.Number))
	}
	r.Equal("pulls?"+query, strings.Join(got, " "), want)
}

func TestListsFollowWhatBlocksEachPullRequest(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		r := w.Visitor()
		w.Contains(r.Page("/"), "No pull request is open")
		first := w.OpenTested()
		both := w.Open(fakegithub.NewPull{Title: "<script>x</script>", Change: w.Change("src/a.cc", "kernels/a.cu")})
		w.Open(fakegithub.NewPull{Draft: true})
		must.Get(w.Repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "Not a pull request"}))
		w.RunUntilIdle()
		expectPulls(r, "", "widgets#3 widgets#2 widgets#1")
		expectPulls(r, "category=GPU", "widgets#2")
		expectPulls(r, "signer=%40Core-Signer", "widgets#2 widgets#1")
		expectPulls(r, "signer=core-signer&category=gpu", "")
		expectPulls(r, "signer=contributor", "")
		expectPulls(r, "ready=true", "")
		w.Contains(r.Page("/?signer=gpu-signer"), "&lt;script&gt;x")
		r.ExpectWithout("<script>x", "/", "/threads/acme/widgets/2")

		first.Say("core-signer", "+1")
		expectPulls(r, "ready=true&category=core", "widgets#1")
		expectPulls(r, "signer=core-signer", "widgets#2")
		w.Contains(r.Page("/?ready=true"), "Ready to merge <span>1</span>")
		both.Say("contributor", "This is only talk.")
		expectPulls(r, "", "widgets#1 widgets#3 widgets#2")

		first.Say("gpu-signer", "hold")
		expectPulls(r, "ready=true", "")
		expectPulls(r, "signer=gpu-signer", "widgets#1 widgets#2")
		w.Equal("blocker", harness.Decode[api.Page[api.Pull]](r, "pulls").Items[0].Blockers[0].Kind, "hold")
		both.Say("core-signer", "close")
		first.Say("core-signer", "merge")
		expectPulls(r, "", "widgets#3")
		both.Say("core-signer", "reopen")
		expectPulls(r, "", "widgets#2 widgets#3")

		w.ReloadWith(strings.Replace(harness.Manual, "[kernels/]", "[elsewhere/]", 1))
		w.RunUntilIdle()
		expectPulls(r, "category=gpu", "")
	})
}

func TestListsPageAcrossRepositoriesThatChangeAtOnce(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		tools := w.CreateRepo("acme/tools", false)
		for _, repo := range []*fakegithub.Repo{w.Repo, tools, w.Repo, tools} {
			w.Propose(repo, fakegithub.NewPull{})
		}
		w.RunUntilIdle()
		expectPulls(w.Visitor(), "", "tools#2 widgets#2 tools#1 widgets#1")
		expectPulls(w.Visitor(), "repository=ACME/tools", "tools#2 tools#1")
		for _, query := range []string{"after=x", "after=1.2.3.4", "limit=0", "ready=perhaps", "signer=a+b", "signer=%00"} {
			w.Visitor().Text("/api/v1/pulls?"+query, http.StatusBadRequest)
		}
		for _, path := range []string{"/?repository=%00", "/threads/acme/%ff/1", "/threads/acme/tools/0", "/threads/acme/tools/9999999999999"} {
			w.Visitor().Text(path, http.StatusNotFound)
		}
	})
}

func TestWaitingForKnowsTeamsAndSelfSigning(t *testing.T) {
	policy := strings.Replace(harness.Manual, "[core-signer]", "[acme/core, contributor]", 1) + "rules: {forbid_self_signing: true}\n"
	harness.OnBothDatabases(t, policy, func(w *harness.World) {
		w.GitHub.AddTeamMember("acme", "core", "member")
		signed := w.OpenPull()
		w.OpenPull()
		r := w.Visitor()
		expectPulls(r, "signer=acme/core", "widgets#2 widgets#1")
		expectPulls(r, "signer=contributor", "")
		signed.Say("member", "+1")
		expectPulls(r, "signer=Member", "widgets#2")
	})
}

func TestWaitingForMeIsOneClickEvenAfterARename(t *testing.T) {
	w := harness.New(t, harness.Manual, harness.WithSignIn)
	w.OpenPull().Say("core-signer", "status")
	w.OK(w.GitHub.RenameUser("core-signer", "renamed"))
	me := harness.Reader{World: w, Browser: w.SignIn("renamed")}
	w.Contains(me.Page("/"), `href="/?signer=renamed&amp;repository=&amp;category=">Waiting for me <span>1</span>`)
	expectPulls(me, "signer=renamed", "widgets#1")
}

func TestThreadTellsWhoDidWhatOnWhichCommit(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		r, pull := w.Visitor(), w.Open(fakegithub.NewPull{Change: w.Change("src/a.cc", "kernels/a.cu")})
		old := pull.View().Head
		pull.Say("core-signer", "please test")
		w.EndJob("")
		signing := pull.Say("core-signer", "+1")
		pull.Say("gpu-signer", "+1")
		w.Advance(time.Minute)
		must.Get(pull.Push(w.Change("src/a.cc")))
		w.Wait(time.Minute)
		pull.Say("gpu-signer", "hold")
		pull.Say("gpu-signer", "please test")

		thread := harness.Decode[api.Thread](r, "threads/acme/widgets/1")
		core, gpu := thread.Signatures[0], thread.Signatures[1]
		w.Equal("core", []string{core.Status, core.Lapse.By, core.Lapse.Commit}, []string{"pending", "core-signer", old})
		w.Contains(core.Lapse.Why, "src/a.cc")
		w.Equal("gpu", []string{gpu.Status, gpu.By, gpu.Commit}, []string{"approved", "gpu-signer", old})
		w.Equal("holds", thread.Holds, "[gpu-signer]")
		var names, runs, story []string
		for _, label := range thread.Labels {
			w.Equal("a reason for "+label.Name, label.Why != "", true)
			names = append(names, label.Name)
		}
		pull.ExpectLabels(strings.Join(names, " "))
		for _, run := range thread.Runs {
			runs = append(runs, fmt.Sprintln(run.State, run.Current, run.Commit == old, len(run.Jobs)))
		}
		w.Equal("runs", strings.Join(runs, ""), "started true false 1\npassed false true 0\n")
		for _, entry := range everyItem[api.HistoryEntry](r, "threads/acme/widgets/1/history?limit=3") {
			if entry.Action == "command" {
				story = append(story, fmt.Sprint(entry.By, " ", entry.Subject, " ", entry.Commit == old))
			} else {
				story = append(story, entry.Action)
			}
		}
		w.Equal("history", strings.Join(story, ", "),
			"run-started, gpu-signer please test false, gpu-signer hold false, lapsed, pushed, gpu-signer +1 true, "+
				"core-signer +1 true, run-ended, run-started, core-signer please test true, opened")

		page := r.Page("/threads/acme/widgets/1")
		for _, link := range []string{fmt.Sprint("/pull/1#issuecomment-", signing), "/commit/" + old, fmt.Sprint("/runs/", thread.Runs[1].ID)} {
			w.Contains(page, link+`"`)
		}
		w.Advance(time.Minute)
		w.Equal("the page a minute later", r.Page("/threads/acme/widgets/1"), page)

		issue := must.Get(w.Repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "It is slow"}))
		must.Get(issue.Comment("core-signer", "assign gpu"))
		w.RunUntilIdle()
		w.Equal("assigner", harness.Decode[api.Thread](r, "threads/acme/widgets/2").Signatures[0].AssignedBy, "core-signer")
		w.Contains(r.Page("/threads/acme/widgets/2"), `/issues/2"`)
	})
}

func TestCompanionThatTurnsPrivateIsNotNamed(t *testing.T) {
	harness.OnBothDatabases(t, harness.Manual, func(w *harness.World) {
		tools := w.CreateRepo("acme/tools", false)
		w.Propose(tools, fakegithub.NewPull{})
		pull, r := w.OpenPull(), w.Visitor()
		pull.Say("core-signer", "please test with acme/tools#1")
		pull.Say("core-signer", "please test with acme/absent#1")
		paths := []string{
			"/", "/api/v1/pulls", "/threads/acme/widgets/1", "/api/v1/threads/acme/widgets/1", "/api/v1/threads/acme/widgets/1/history",
		}
		for _, path := range paths {
			w.Contains(r.Page(path), "acme/tools#1")
		}
		tools.SetPrivate(true)
		w.RunUntilIdle()
		w.Sweep()
		r.ExpectWithout("acme/tools", append(paths, "/queue", "/commands", "/api/v1/repositories")...)
		r.ExpectWithout("acme/absent", paths...)
		r.ExpectWithout("/runs/", paths...)
		w.Equal("jobs", everyItem[api.QueueJob](r, "queue/jobs?flavour=cpu"), []api.QueueJob{{Place: 1, Private: true}})
		w.Equal("hidden and absent", r.Text("/api/v1/threads/acme/tools/1", http.StatusNotFound), r.Text("/api/v1/threads/acme/absent/1", http.StatusNotFound))
		w.Equal("an admin's runs", harness.Decode[api.Thread](adminReader(w), "threads/acme/widgets/1").Runs[0].With, "[acme/tools#1]")
	})
}
