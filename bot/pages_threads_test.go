package bot

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
)

// reader checks what a browser is answered.
type reader struct {
	*world
	through *browser
}

func (w *world) visitor() reader     { return reader{w, w.browser()} }
func (w *world) adminReader() reader { return reader{w, w.admin()} }

func (r reader) text(path string, status int) string {
	r.Helper()
	answer := r.through.get(path)
	if answer.Code != status {
		r.Fatalf("%s answered %d, want %d: %s", path, answer.Code, status, answer.Body)
	}
	return answer.Body.String()
}

func (r reader) page(path string) string {
	r.Helper()
	return r.text(path, http.StatusOK)
}

func (r reader) expectWithout(part string, paths ...string) {
	r.Helper()
	for _, path := range paths {
		if body := r.page(path); strings.Contains(body, part) {
			r.Fatalf("%s shows %q:\n%s", path, part, body)
		}
	}
}

func decoded[T any](r reader, path string) (answer T) {
	r.Helper()
	body := r.page(api.Prefix + path)
	r.equal("a null in "+body, strings.Contains(body, ":null"), false)
	r.ok(json.Unmarshal([]byte(body), &answer))
	return answer
}

func everyItem[T any](r reader, path string) (items []T) {
	r.Helper()
	for after := ""; ; {
		page := decoded[api.Page[T]](r, path+"&after="+after)
		if items, after = append(items, page.Items...), page.Next; after == "" {
			return items
		}
	}
}

// expectPulls reads a list one pull request at a time.
func (r reader) expectPulls(query, want string) {
	r.Helper()
	var got []string
	for _, pull := range everyItem[api.Pull](r, "pulls?limit=1&"+query) {
		got = append(got, fmt.Sprint(strings.TrimPrefix(pull.Repository, "acme/"), "#", pull.Number))
	}
	r.equal("pulls?"+query, strings.Join(got, " "), want)
}

func TestListsFollowWhatBlocksEachPullRequest(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		r := w.visitor()
		w.contains(r.page("/"), "No pull request is open")
		first := w.openTested()
		both := w.open(fakegithub.NewPull{Title: "<script>x</script>", Change: w.change("src/a.cc", "kernels/a.cu")})
		w.open(fakegithub.NewPull{Draft: true})
		must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "Not a pull request"}))
		w.settle()
		r.expectPulls("", "widgets#3 widgets#2 widgets#1")
		r.expectPulls("category=GPU", "widgets#2")
		r.expectPulls("signer=%40Core-Signer", "widgets#2 widgets#1")
		r.expectPulls("signer=core-signer&category=gpu", "")
		r.expectPulls("signer=contributor", "")
		r.expectPulls("ready=true", "")
		w.contains(r.page("/?signer=gpu-signer"), "&lt;script&gt;x")
		r.expectWithout("<script>x", "/", "/threads/acme/widgets/2")

		first.say("core-signer", "+1")
		r.expectPulls("ready=true&category=core", "widgets#1")
		r.expectPulls("signer=core-signer", "widgets#2")
		w.contains(r.page("/?ready=true"), "Ready to merge <span>1</span>")
		both.say("contributor", "This is only talk.")
		r.expectPulls("", "widgets#1 widgets#3 widgets#2")

		first.say("gpu-signer", "hold")
		r.expectPulls("ready=true", "")
		r.expectPulls("signer=gpu-signer", "widgets#1 widgets#2")
		w.equal("blocker", decoded[api.Page[api.Pull]](r, "pulls").Items[0].Blockers[0].Kind, "hold")
		both.say("core-signer", "close")
		first.say("core-signer", "merge")
		r.expectPulls("", "widgets#3")
		both.say("core-signer", "reopen")
		r.expectPulls("", "widgets#2 widgets#3")

		w.ok(w.bot.Reload(w.Context(), parse(strings.Replace(manual, "[kernels/]", "[elsewhere/]", 1))))
		w.settle()
		r.expectPulls("category=gpu", "")
	})
}

func TestListsPageAcrossRepositoriesThatChangeAtOnce(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		tools := w.createRepo("acme/tools", false)
		for _, repo := range []*fakegithub.Repo{w.repo, tools, w.repo, tools} {
			w.propose(repo, fakegithub.NewPull{})
		}
		w.settle()
		w.visitor().expectPulls("", "tools#2 widgets#2 tools#1 widgets#1")
		w.visitor().expectPulls("repository=ACME/tools", "tools#2 tools#1")
		for _, query := range []string{"after=x", "after=1.2.3.4", "limit=0", "ready=perhaps", "signer=a+b", "signer=%00"} {
			w.visitor().text("/api/v1/pulls?"+query, http.StatusBadRequest)
		}
		for _, path := range []string{"/?repository=%00", "/threads/acme/%ff/1", "/threads/acme/tools/0", "/threads/acme/tools/9999999999999"} {
			w.visitor().text(path, http.StatusNotFound)
		}
	})
}

func TestWaitingForKnowsTeamsAndSelfSigning(t *testing.T) {
	policy := strings.Replace(manual, "[core-signer]", "[acme/core, contributor]", 1) + "rules: {forbid_self_signing: true}\n"
	onBothDatabases(t, policy, func(w *world) {
		w.github.AddTeamMember("acme", "core", "member")
		signed := w.openPull()
		w.openPull()
		r := w.visitor()
		r.expectPulls("signer=acme/core", "widgets#2 widgets#1")
		r.expectPulls("signer=contributor", "")
		signed.say("member", "+1")
		r.expectPulls("signer=Member", "widgets#2")
	})
}

func TestWaitingForMeIsOneClickEvenAfterARename(t *testing.T) {
	w := newWorld(t, manual, withSignIn)
	w.openPull().say("core-signer", "status")
	w.ok(w.github.RenameUser("core-signer", "renamed"))
	me := reader{w, w.signIn("renamed")}
	w.contains(me.page("/"), `href="/?signer=renamed&amp;repository=&amp;category=">Waiting for me <span>1</span>`)
	me.expectPulls("signer=renamed", "widgets#1")
}

func TestThreadTellsWhoDidWhatOnWhichCommit(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		r, pull := w.visitor(), w.open(fakegithub.NewPull{Change: w.change("src/a.cc", "kernels/a.cu")})
		old := pull.View().Head
		pull.say("core-signer", "please test")
		w.endJob("")
		signing := pull.say("core-signer", "+1")
		pull.say("gpu-signer", "+1")
		w.advance(time.Minute)
		must(pull.Push(w.change("src/a.cc")))
		w.wait(time.Minute)
		pull.say("gpu-signer", "hold")
		pull.say("gpu-signer", "please test")

		thread := decoded[api.Thread](r, "threads/acme/widgets/1")
		core, gpu := thread.Signatures[0], thread.Signatures[1]
		w.equal("core", []string{core.Status, core.Lapse.By, core.Lapse.Commit}, []string{"pending", "core-signer", old})
		w.contains(core.Lapse.Why, "src/a.cc")
		w.equal("gpu", []string{gpu.Status, gpu.By, gpu.Commit}, []string{"approved", "gpu-signer", old})
		w.equal("holds", thread.Holds, "[gpu-signer]")
		var names, runs, story []string
		for _, label := range thread.Labels {
			w.equal("a reason for "+label.Name, label.Why != "", true)
			names = append(names, label.Name)
		}
		pull.expectLabels(strings.Join(names, " "))
		for _, run := range thread.Runs {
			runs = append(runs, fmt.Sprintln(run.State, run.Current, run.Commit == old, len(run.Jobs)))
		}
		w.equal("runs", strings.Join(runs, ""), "started true false 1\npassed false true 0\n")
		for _, entry := range everyItem[api.HistoryEntry](r, "threads/acme/widgets/1/history?limit=3") {
			if entry.Action == "command" {
				story = append(story, fmt.Sprint(entry.By, " ", entry.Subject, " ", entry.Commit == old))
			} else {
				story = append(story, entry.Action)
			}
		}
		w.equal("history", strings.Join(story, ", "),
			"run-started, gpu-signer please test false, gpu-signer hold false, lapsed, pushed, gpu-signer +1 true, "+
				"core-signer +1 true, run-ended, run-started, core-signer please test true, opened")

		page := r.page("/threads/acme/widgets/1")
		for _, link := range []string{fmt.Sprint("/pull/1#issuecomment-", signing), "/commit/" + old, fmt.Sprint("/runs/", thread.Runs[1].ID)} {
			w.contains(page, link+`"`)
		}
		w.advance(time.Minute)
		w.equal("the page a minute later", r.page("/threads/acme/widgets/1"), page)

		issue := must(w.repo.OpenIssue(fakegithub.NewIssue{Author: "contributor", Title: "It is slow"}))
		must(issue.Comment("core-signer", "assign gpu"))
		w.settle()
		w.equal("assigner", decoded[api.Thread](r, "threads/acme/widgets/2").Signatures[0].AssignedBy, "core-signer")
		w.contains(r.page("/threads/acme/widgets/2"), `/issues/2"`)
	})
}

func TestCompanionThatTurnsPrivateIsNotNamed(t *testing.T) {
	onBothDatabases(t, manual, func(w *world) {
		tools := w.createRepo("acme/tools", false)
		w.propose(tools, fakegithub.NewPull{})
		pull, r := w.openPull(), w.visitor()
		pull.say("core-signer", "please test with acme/tools#1")
		pull.say("core-signer", "please test with acme/absent#1")
		paths := []string{
			"/", "/api/v1/pulls", "/threads/acme/widgets/1", "/api/v1/threads/acme/widgets/1", "/api/v1/threads/acme/widgets/1/history",
		}
		for _, path := range paths {
			w.contains(r.page(path), "acme/tools#1")
		}
		tools.SetPrivate(true)
		w.settle()
		w.sweep()
		r.expectWithout("acme/tools", append(paths, "/queue", "/commands", "/api/v1/repositories")...)
		r.expectWithout("acme/absent", paths...)
		r.expectWithout("/runs/", paths...)
		w.equal("jobs", everyItem[api.QueueJob](r, "queue/jobs?flavour=cpu"), []api.QueueJob{{Place: 1, Private: true}})
		w.equal("hidden and absent", r.text("/api/v1/threads/acme/tools/1", http.StatusNotFound), r.text("/api/v1/threads/acme/absent/1", http.StatusNotFound))
		w.equal("an admin's runs", decoded[api.Thread](w.adminReader(), "threads/acme/widgets/1").Runs[0].With, "[acme/tools#1]")
	})
}
