package fakegithub

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const mergeCall = "PUT " + widgets + "/pulls/100/merge "

func TestPushes(t *testing.T) {
	w := newWorld(t, Options{})
	before, base := w.pull.View().Head, w.repo.Tip("main")
	head := must.Get(w.pull.Push(Change{Files: map[string]string{"README": "new\n"}, Commits: 3, Date: time.Unix(1e9, 0)}))
	w.sent("pull_request synchronize").has("before="+before, "after="+head, "pull_request.commits=4", "pull_request.mergeable=null",
		"pull_request.head.repo.full_name=contributor/widgets")
	w.get("/compare/main..."+head).has("status=ahead", "commits.3.commit.committer.date=2001-09-09T01:46:40Z")

	tip := must.Get(w.repo.Commit("main", write("upstream", "u\n")))
	w.sent("check_suite requested", "push").has("ref=refs/heads/main", "before="+base, "forced=false", "commits.0.added.0=upstream")
	w.get("/pulls/100").has("base.sha=" + base)

	head = must.Get(w.pull.ForcePush(Change{Restore: []string{"README"}}))
	w.get("/compare/main..."+head).has("status=diverged", "total_commits=1", "merge_base_commit.sha="+base, "files.#=1", "files.0.filename=src/b.cc")
	must.Get(w.pull.Rebase(Change{}))
	w.get("/pulls/100").has("base.sha="+tip, "commits=1", "changed_files=1")
	head = must.Get(w.pull.Rewrite(write("other", "o\n")))
	w.get("/pulls/100/files").has("#=1", "0.filename=other")

	ok(w.pull.Close("contributor"))
	later := must.Get(w.pull.Push(write("late", "l\n")))
	must.Equal(t, w.pull.View().Head, head)
	ok(w.pull.Reopen("contributor"))
	must.Equal(t, w.pull.View().Head, later)
}

func TestRetargetDraftAndReviews(t *testing.T) {
	w := newWorld(t, Options{})
	head := w.pull.View().Head
	ok(w.repo.CreateBranch("release/1", ""))
	w.ask(422, "PATCH "+widgets+`/pulls/100 {"base":"gone"}`)
	w.ask(200, "PATCH "+widgets+`/pulls/100 {"base":"release/1"}`)
	w.sent("check_suite requested", "push", "pull_request edited").has("changes.base.ref.from=main", "pull_request.base.ref=release/1", "pull_request.head.sha="+head)
	w.get("/git/ref/heads/release/1").has("ref=refs/heads/release/1")

	ok(w.pull.ConvertToDraft("contributor"))
	w.ask(405, mergeCall)
	ok(w.pull.MarkReady("contributor"))
	w.sent("pull_request converted_to_draft", "pull_request ready_for_review")

	id := must.Get(w.pull.Review("core-signer", Approve, ""))
	w.sent("pull_request_review submitted").has("review.state=approved", "review.body=null", "review.commit_id="+head)
	w.get("/pulls/100/reviews").has("0.state=APPROVED")
	ok(w.pull.DismissReview("maintainer", id))
	w.sent("pull_request_review dismissed").has("review.user.login=core-signer", "sender.login=maintainer")
	w.get("/pulls/100/reviews").has("0.state=DISMISSED")
}

func TestFileEntries(t *testing.T) {
	w := newWorld(t, Options{})
	must.Get(w.repo.Commit("main", Change{Files: map[string]string{"gone": "g\n", "tool": "t\n"}}))
	must.Get(w.pull.Rewrite(Change{
		Files:  map[string]string{"big": strings.Repeat("x\n", 2001), "binary": "\x00", "docs": "widgets\n", "src/a.cc": "1\n2\n3\n4\nfive"},
		Delete: []string{"README", "gone"}, Modes: map[string]string{"tool": "100755"},
	}))
	w.get("/pulls/100/files").has("#=6",
		"0.status=added", "0.additions=2001", "0.patch=absent", "1.patch=absent",
		"2.status=renamed", "2.previous_filename=README", "2.patch=absent",
		"3.status=removed", "3.patch=@@ -1 +0,0 @@\n-g",
		"4.patch=@@ -2,4 +2,4 @@\n 2\n 3\n 4\n-5\n+five\n\\ No newline at end of file",
		"5.filename=tool", "5.sha=null")
}

func manyFiles(count int) Change {
	change := Change{Files: map[string]string{}}
	for i := range count {
		change.Files[fmt.Sprintf("many/f%d.cc", i)] = fmt.Sprintln(i)
	}
	return change
}

func TestCaps(t *testing.T) {
	w := newWorld(t, Options{TreeLimit: 10})
	must.Get(w.pull.Rewrite(Change{Commits: 250}))
	head := must.Get(w.pull.Push(manyFiles(3001)))
	w.get("/pulls/100").has("changed_files=3001", "commits=251")
	w.get("/pulls/100/files?per_page=100&page=30").has("#=100")
	w.get("/pulls/100/files?per_page=100&page=31").has("#=0")
	w.get("/compare/main..."+head).has("total_commits=251", "commits.#=250", "files.#=300")
	w.get("/compare/main..."+head+"?per_page=100&page=3").has("commits.#=51", "commits.50.sha="+head, "files=absent")
	w.get("/git/trees/"+head+"?recursive=1").has("truncated=true", "tree.#=10", "tree.2.path=many/f0.cc")
	src := w.get("/git/trees/"+head).has("truncated=false", "tree.#=3", "tree.2.mode=040000").at("tree.2.sha")
	w.get("/git/trees/"+src+"?recursive=1").has("truncated=false", "tree.0.path=a.cc", "tree.0.size=10")
	w.ask(405, mergeCall+`{"merge_method":"rebase"}`)
}

func TestMergeMethods(t *testing.T) {
	for method, shape := range map[string][]string{
		"merge":  {"total_commits=3", "commits.2.parents.#=2"},
		"squash": {"total_commits=1", "commits.0.commit.message=Add b (#100)"},
		"rebase": {"total_commits=2", "commits.1.parents.#=1"},
	} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t, Options{})
			head := must.Get(w.pull.Push(write("src/a.cc", "one\n2\n3\n4\n5\n")))
			base := must.Get(w.repo.Commit("main", write("src/a.cc", "1\n2\n3\n4\nfive\n")))
			sha := w.ask(200, mergeCall+fmt.Sprintf(`{"sha":%q,"merge_method":%q}`, head, method)).at("sha")
			w.sent("pull_request synchronize", "check_suite requested", "push", "pull_request closed", "check_suite requested", "push").has("after=" + sha)
			w.get("/compare/" + base + "...main").has(shape...)
			w.get("/pulls/100").has("merged=true", "state=closed", "merge_commit_sha="+sha, "changed_files=2")
			content, _ := w.repo.File("main", "src/a.cc")
			must.Equal(t, content, "one\n2\n3\n4\nfive\n")
			must.Equal(t, w.pull.View().State, "merged")
			w.ask(405, mergeCall)
			w.ask(422, "PATCH "+widgets+`/pulls/100 {"state":"open"}`)
		})
	}
}

func TestMergeRefusals(t *testing.T) {
	w := newWorld(t, Options{})
	w.BeforeNextMerge(func() { must.Get(w.pull.Push(write("README", "ours\n"))) })
	w.ask(409, mergeCall+fmt.Sprintf(`{"sha":%q}`, w.pull.View().Head))
	ok(w.pull.DelayMergeable(1))
	w.get("/pulls/100").has("mergeable=null")
	w.get("/pulls/100").has("mergeable=true")

	must.Get(w.repo.Commit("main", write("README", "theirs\n")))
	w.get("/pulls/100").has("mergeable=false", "mergeable_state=dirty")
	w.ask(405, mergeCall)

	head := must.Get(w.pull.Rewrite(write("README", "both\n")))
	w.repo.RequireCheck("main", "gate")
	id := w.ask(201, "POST "+widgets+fmt.Sprintf(`/check-runs {"name":"gate","head_sha":%q}`, head)).at("id")
	w.ask(405, mergeCall)
	w.ask(200, "PATCH "+widgets+"/check-runs/"+id+` {"conclusion":"success"}`)
	w.ask(200, mergeCall)
}

func TestCheckRuns(t *testing.T) {
	w := newWorld(t, Options{})
	head := w.pull.View().Head
	create := func(status int, fields string) {
		t.Helper()
		w.ask(status, "POST "+widgets+fmt.Sprintf(`/check-runs {"name":"gate","head_sha":%q,%s}`, head, fields))
	}
	create(422, `"status":"completed"`)
	create(422, `"output":{"title":"t","summary":"`+strings.Repeat("é", 32768)+`"}`)
	w.ask(422, "POST "+widgets+`/check-runs {"name":"gate","head_sha":"main"}`)
	create(201, `"status":"in_progress"`)
	create(201, `"conclusion":"failure","external_id":"100","output":{"title":"t","summary":"s"}`)
	w.get("/commits/"+head+"/check-runs").has("total_count=1", "check_runs.0.status=completed", "check_runs.0.output.summary=s")
	w.get("/commits/" + head + "/check-runs?filter=all").has("total_count=2")
	w.get("/commits/" + head + "/check-runs?check_name=other").has("total_count=0")

	ok(w.repo.Rerun("maintainer", w.pull.CheckRuns()[1].ID))
	w.sent("check_run created", "check_run created", "check_run completed", "check_suite completed", "check_run rerequested").
		has("check_run.external_id=100", "check_run.pull_requests.#=0", "check_run.check_suite.head_branch=null")
}

func BenchmarkLargeThreads(b *testing.B) {
	for name, act := range map[string]func(*world){
		"start":       func(*world) {},
		"3001 files":  func(w *world) { must.Get(w.pull.Push(manyFiles(3001))) },
		"240 commits": func(w *world) { must.Get(w.pull.Push(Change{Files: manyFiles(3).Files, Commits: 240})) },
		"1000 comments": func(w *world) {
			for range 1000 {
				must.Get(w.pull.Comment("tester", "hello"))
			}
		},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				w := newWorld(b, Options{})
				act(w)
				w.get("/pulls/100")
				w.Close()
			}
		})
	}
}
