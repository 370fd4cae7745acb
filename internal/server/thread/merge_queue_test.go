package thread_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// longLeases lets a test hold a job while the clock moves.
func longLeases(w *harness.World) { w.Options.JobLease = 24 * time.Hour }

func withQueue(w *harness.World, options fakegithub.QueueOptions) *harness.World {
	w.Installation.Grant("merge_queues")
	w.GitHub.RevokeTokens()
	w.Repo.RequireCheck("main", "pleasetest")
	w.Repo.RequireMergeQueue("main", options)
	return w
}

// enqueued returns pull requests that the bot has put in the merge queue, and the jobs of their groups.
func enqueued(w *harness.World, count int) (pulls []harness.Thread, jobs []*protocol.Assignment) {
	w.Helper()
	for range count {
		pulls = append(pulls, w.OpenTested())
	}
	for _, pull := range pulls {
		pull.Say("core-signer", "+1")
		jobs = append(jobs, groupJob(pull))
	}
	return pulls, jobs
}

// takeAnother takes a job with a new runner, which leaves the others theirs.
func takeAnother(w *harness.World) *protocol.Assignment {
	id := fmt.Sprint(w.Serial.Add(1))
	return must.Get(w.Runner.Claim(w.Context(), protocol.Claim{Runner: "runner-" + id, Session: id, Key: id, CPUSlotFree: true}))
}

func groupJob(pull harness.Thread) *protocol.Assignment {
	pull.W.Helper()
	job := takeAnother(pull.W)
	if job == nil {
		pull.W.Fatalf("no job tests the merge group:\n%s", pull.StatusComment())
		return nil
	}
	pull.W.Equal("the commit that is tested", job.Checkouts[0].Heads[0].SHA, pull.MergeGroup())
	return job
}

func passGroups(w *harness.World, jobs ...*protocol.Assignment) {
	w.Helper()
	for _, job := range jobs {
		w.Finish(job, "")
		w.RunUntilIdle()
	}
	w.Wait(2 * time.Second)
}

func expectCancelled(w *harness.World, job *protocol.Assignment) {
	w.Helper()
	w.Equal("the job is told to stop", must.Get(w.Runner.Renew(w.Context(), job.Lease, protocol.Renew{})).Action, protocol.ActionCancel)
}

// refuseDequeue leaves only the checks to stop a merge.
func refuseDequeue(w *harness.World) {
	w.Intercept("POST", "/graphql", func(rw http.ResponseWriter, r *http.Request, github http.Handler) {
		if fakegithub.IsWrite(r) {
			body := must.Get(io.ReadAll(r.Body))
			if r.Body = io.NopCloser(strings.NewReader(string(body))); strings.Contains(string(body), "dequeuePullRequest") {
				_, _ = io.WriteString(rw, `{"errors": [{"type": "FORBIDDEN", "message": "Not for you"}]}`)
				return
			}
		}
		github.ServeHTTP(rw, r)
	})
}

func TestAMergeQueueGetsThePullRequestAndARunOnItsGroup(t *testing.T) {
	harness.OnBothDatabases(t, harness.Automatic, func(w *harness.World) {
		withQueue(w, fakegithub.QueueOptions{Method: "squash"})
		base := w.Repo.Tip("main")
		pulls, jobs := enqueued(w, 2)
		group := pulls[1].MergeGroup()
		w.Equal("the base", jobs[1].Checkouts[0].BaseSHA, base)
		w.Equal("the group's check", w.Repo.CheckOn(group).Status, "in_progress")
		w.Contains(pulls[1].StatusComment(), "In the merge queue", group[:7], "with #1", "is being tested")
		pulls[1].ExpectCheck("success")
		if jobs[0].CacheScope == jobs[1].CacheScope || strings.Contains(jobs[0].CacheScope, "-pr-") {
			w.Errorf("a group shares its cache: %s, %s", jobs[0].CacheScope, jobs[1].CacheScope)
		}

		w.Restart(harness.Automatic)
		w.Wait(time.Second)
		w.Equal("a job has started", takeAnother(w) != nil, false)
		passGroups(w, jobs[0])
		pulls[0].ExpectState("merged")
		pulls[1].ExpectState("open")
		passGroups(w, jobs[1])
		w.Equal("the branch", w.Repo.Tip("main"), group)
		for _, pull := range pulls {
			w.Contains(pull.StatusComment(), "Merged")
			w.Equal("complaints", len(pull.BotComments("dequeued"))+len(pull.BotComments("not-merged")), 0)
		}
		w.Wait(time.Minute)
		from := w.RequestCount()
		w.Wait(time.Hour)
		w.Equal("requests after the merges", w.RequestCount()-from, 0)
	}, longLeases)
}

func TestAVetoStopsAGroupThatIsGreenAlready(t *testing.T) {
	t.Parallel()
	for name, veto := range map[string]func(harness.Thread){
		"hold":      func(pull harness.Thread) { pull.Say("gpu-signer", "hold") },
		"rejection": func(pull harness.Thread) { pull.Say("core-signer", "-1") },
		"withdrawal": func(pull harness.Thread) {
			for _, c := range pull.Comments() {
				if c.Body == "+1" {
					pull.W.OK(pull.DeleteComment("core-signer", c.ID))
				}
			}
			pull.W.RunUntilIdle()
		},
		"close": func(pull harness.Thread) {
			pull.W.FailRequests("PATCH", "/pulls/")
			pull.Say("core-signer", "close")
		},
		"an inbox that fails": func(pull harness.Thread) { pull.Poison(); pull.W.Wait(2 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{HeadGreen: true, MinEntries: 3})
			pulls, jobs := enqueued(w, 2)
			passGroups(w, jobs...)
			first, second := pulls[0].MergeGroup(), pulls[1].MergeGroup()
			w.Equal("checks", w.Repo.CheckOn(first).Conclusion+" "+w.Repo.CheckOn(second).Conclusion, "success success")
			veto(pulls[0])
			w.Equal("the group of the stopped one", pulls[0].MergeGroup(), "")
			w.Equal("its check", w.Repo.CheckOn(first).Conclusion, "failure")
			w.Equal("its head is green", pulls[0].IsGreen(), name == "close")
			groupJob(pulls[1])
		})
	}
}

func TestAHoldTakesGreenFromTheGroupsBehindEvenIfItCannotDequeue(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{HeadGreen: true, MinEntries: 3})
	pulls, jobs := enqueued(w, 2)
	passGroups(w, jobs...)
	refuseDequeue(w)
	pulls[0].Say("gpu-signer", "hold")
	w.Equal("its own group", w.Repo.CheckOn(pulls[0].MergeGroup()).Conclusion, "failure")
	w.Equal("the group behind", w.Repo.CheckOn(pulls[1].MergeGroup()).Status, "in_progress")
	w.Contains(pulls[1].StatusComment(), "waits until #1")
}

func TestAVetoWhoseWebhookWasLostIsFoundBeforeAGroupTurnsGreen(t *testing.T) {
	t.Parallel()
	for name, held := range map[string]int{"ahead": 0, "own": 1} {
		t.Run(name, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{HeadGreen: true})
			pulls, jobs := enqueued(w, 2)
			w.DropWebhooks = true
			pulls[held].Write("gpu-signer", "hold")
			passGroups(w, jobs[1], jobs[0])
			w.Equal("the first has merged", pulls[0].View().State == "merged", name == "own")
			pulls[1].ExpectState("open")
			w.Contains(pulls[held].OnlyComment("dequeued").Body, "gpu-signer")
		})
	}
}

func TestAHeldPullRequestFreesItsCardsAndJoinsAgainAtUnhold(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
	pulls, jobs := enqueued(w, 2)
	destroyed := pulls[1].MergeGroup()
	pulls[0].Say("gpu-signer", "hold")
	expectCancelled(w, jobs[0])
	expectCancelled(w, jobs[1])
	w.Equal("the check of the destroyed group", w.Repo.CheckOn(destroyed).Conclusion, "cancelled")
	passGroups(w, groupJob(pulls[1]))
	pulls[1].ExpectState("merged")
	pulls[0].Say("gpu-signer", "unhold")
	passGroups(w, groupJob(pulls[0]))
	pulls[0].ExpectState("merged")
}

func TestAnUnsignedPullRequestThatAPersonEnqueuedIsNeitherRunNorMerged(t *testing.T) {
	t.Parallel()
	for name, title := range map[string]string{"unsigned": "", "opted out": "[skip] Fix it"} {
		t.Run(name, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Manual+"opt_out: {title_prefixes: ['[skip]']}\n", longLeases), fakegithub.QueueOptions{HeadGreen: true})
			signed, unsigned := w.OpenGreen(), w.Open(fakegithub.NewPull{Title: title})
			w.OK(unsigned.Enqueue("maintainer"))
			w.OK(signed.Enqueue("maintainer"))
			group := unsigned.MergeGroup()
			w.RunUntilIdle()
			w.Equal("its check", w.Repo.CheckOn(group).Conclusion, "failure")
			w.Equal("its group", unsigned.MergeGroup(), "")
			job := groupJob(signed)
			w.Equal("a job has started", takeAnother(w) != nil, false)
			passGroups(w, job)
			signed.ExpectState("merged")
			unsigned.ExpectState("open")
		})
	}
}

func TestMergeCommandGoesPastOldBlockersInAQueueButNotPastNewOnes(t *testing.T) {
	t.Parallel()
	for later, state := range map[string]string{"Looks fine.": "merged", "-1": "open", "hold": "open"} {
		t.Run(later, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
			pull := w.OpenPull()
			pull.Say("gpu-signer", "hold")
			pull.Say("core-signer", "merge")
			pull.ExpectCheck("success")
			w.Contains(pull.StatusComment(), "In the merge queue", "goes past")
			job := groupJob(pull)
			if pull.Say("core-signer", later); state == "merged" {
				passGroups(w, job)
			} else {
				expectCancelled(w, job)
				w.Equal("green", pull.IsGreen(), false)
			}
			pull.ExpectState(state)
			w.Equal("its group", pull.MergeGroup(), "")
		})
	}
}

func TestAPullRequestThatLeftTheQueueIsToldWhyAndDoesNotJoinByItself(t *testing.T) {
	t.Parallel()
	for why, fail := range map[string]func(harness.Thread, *protocol.Assignment){
		"the linker crashed":  func(pull harness.Thread, job *protocol.Assignment) { pull.W.Finish(job, "the linker crashed") },
		"queue's time limit":  func(pull harness.Thread, _ *protocol.Assignment) { pull.W.OK(pull.Dequeue("maintainer", "CI_TIMEOUT")) },
		"Someone took it out": func(pull harness.Thread, _ *protocol.Assignment) { pull.W.OK(pull.Dequeue("maintainer", "MANUAL")) },
	} {
		t.Run(why, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
			pulls, jobs := enqueued(w, 1)
			pull := pulls[0]
			fail(pull, jobs[0])
			w.RunUntilIdle()
			w.Wait(2 * time.Hour)
			w.Sweep()
			w.Equal("its group", pull.MergeGroup(), "")
			w.Contains(pull.OnlyComment("dequeued").Body, why, "joins again at `merge`")
			w.Contains(pull.StatusComment(), "taken out of the merge queue")
			if why == "Someone took it out" {
				pull.Say("core-signer", "please test")
				w.EndJob("")
				w.RunUntilIdle()
			} else {
				pull.Say("core-signer", "merge")
			}
			passGroups(w, groupJob(pull))
			pull.ExpectState("merged")
		})
	}
}

func TestAPushEndsTheStayInTheQueue(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
	pulls, jobs := enqueued(w, 1)
	pulls[0].PushChange()
	expectCancelled(w, jobs[0])
	w.Equal("a job has started", takeAnother(w) != nil, false)
	pulls[0].ExpectCheck("in_progress")
	w.Contains(pulls[0].OnlyComment("dequeued").Body, "has changed")
}

func TestAMergeQueueNeedsNoWebhook(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
	byBot, byPerson := w.OpenGreen(), w.OpenGreen()
	w.DropWebhooks = true
	w.Repo.DelayAsyncMerges(1)
	byBot.Write("core-signer", "merge")
	w.Sweep()
	w.Wait(2 * time.Second)
	first := groupJob(byBot)
	w.OK(byPerson.Enqueue("maintainer"))
	w.Sweep()
	second := groupJob(byPerson)

	w.OK(byBot.Dequeue("maintainer", "MANUAL"))
	w.Wait(time.Minute)
	expectCancelled(w, first)
	expectCancelled(w, second)
	passGroups(w, groupJob(byPerson))
	w.Wait(time.Minute)
	w.Contains(byPerson.StatusComment(), "Merged")

	w.Sweep()
	from := w.RequestCount()
	w.Sweep()
	for _, r := range w.GitHub.Requests(from) {
		if strings.Contains(r.Route, "matching-refs") {
			w.Equal("an idle look for groups", r.Status, http.StatusNotModified)
		}
	}
}

func TestAnUnreadableQueueDelaysNoVeto(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{MinEntries: 2})
	pulls, jobs := enqueued(w, 1)
	passGroups(w, jobs...)
	group := pulls[0].MergeGroup()
	w.FailRequests("POST", "/graphql")
	w.WaitUntilParked()
	w.ExpectParked()
	w.Contains(pulls[0].StatusComment(), "did not answer about the queue")
	pulls[0].Say("gpu-signer", "hold")
	w.Equal("the group's check", w.Repo.CheckOn(group).Conclusion, "failure")
}

func TestAGroupIsTestedWithAllThatItsPullRequestsWere(t *testing.T) {
	w := withQueue(harness.New(t, `
repositories: [acme/widgets, acme/tools]
merge: {automatic: true, wait_for_companions: false}
categories: {core: {signers: [core-signer], paths: [src/]}}
gpus: {nvidia_l4: {}}
pipelines:
  default:
    stages:
      build: make
      kernels: {run: make check, gpu: true, optional: true}
      docs: {run: make docs, when: {paths: [src/docs/]}}
`, longLeases), fakegithub.QueueOptions{})
	companion := w.Propose(w.CreateRepo("acme/tools", false), fakegithub.NewPull{})
	first, second := w.Open(fakegithub.NewPull{Change: w.Change("src/docs/a.md")}), w.OpenTested()
	tested := companion.View().Head
	first.Say("core-signer", "enable gpu")
	first.Say("core-signer", "please test with acme/tools#1")
	must.Get(companion.Push(w.Change("src/unasked.cc")))
	first.Say("core-signer", "merge")
	second.Say("core-signer", "+1")

	var stages []string
	for job := takeAnother(w); job != nil; job = takeAnother(w) {
		if job.Checkouts[0].Heads[0].SHA == second.MergeGroup() {
			stages = append(stages, job.Env["PLEASETEST_STAGE"])
			w.Equal("the companion", job.Checkouts[1].Heads[0].SHA, tested)
			w.Equal("flavours", job.Env["PLEASETEST_FLAVOURS"], "nvidia_l4")
		}
	}
	w.Equal("stages without a card", stages, []string{"build", "docs"})
}

func TestAGroupDoesNotTakeBackWhatIsAheadOfItUnsigned(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
	must.Get(w.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"kernels/guard": "lax"}}))
	lower := w.Open(fakegithub.NewPull{Change: fakegithub.Change{Files: map[string]string{"kernels/guard": "strict"}}})
	upper := w.Open(fakegithub.NewPull{Head: lower.View().Head})
	must.Get(upper.Push(fakegithub.Change{Files: map[string]string{"kernels/guard": "lax", "src/a.c": "a"}}))
	w.Wait(time.Minute)
	upper.Say("core-signer", "please test")
	w.EndJob("")
	upper.Say("core-signer", "+1")
	lower.Say("gpu-signer", "merge")
	upper.Say("core-signer", "merge")
	groupJob(lower)
	w.Equal("a job has started", takeAnother(w) != nil, false)
	w.Contains(upper.OnlyComment("dequeued").Body, "nobody has signed for")
}

func TestAGroupWithOnlyKnownFailuresPassesWhereThoseAreAccepted(t *testing.T) {
	t.Parallel()
	for setting, state := range map[string]string{"accept_ib_failures: true\n": "merged", "": "open"} {
		t.Run(state, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.WithBuild("")+setting), fakegithub.QueueOptions{})
			pull := w.OpenGreen()
			w.RequestBuild()
			w.RunUntilIdle()
			w.FailSort()
			pull.Say("core-signer", "merge")
			w.FailSort()
			if pull.ExpectState(state); state == "open" {
				w.Contains(pull.OnlyComment("dequeued").Body, "accept_ib_failures", "sort")
			}
		})
	}
}

func TestAGroupIsNotPassedOnJenkinssWordForItsPullRequest(t *testing.T) {
	w := withQueue(harness.New(t, `
repositories: [acme/widgets]
categories: {core: {signers: [core-signer], paths: [src/]}}
pipelines: {default: {jenkins: {account: builder, directory: `+t.TempDir()+`}}}
`), fakegithub.QueueOptions{})
	pull := w.OpenPull()
	pull.Say("core-signer", "merge")
	pull.ExpectState("open")
	w.Equal("its group", pull.MergeGroup(), "")
	w.Contains(pull.OnlyComment("dequeued").Body, "runs in Jenkins")
}

func TestShadowModeLeavesAMergeQueueAlone(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual+"cms_bot: builder\nshadow: true\n"), fakegithub.QueueOptions{})
	pull := w.OpenPull()
	w.OK(pull.Enqueue("maintainer"))
	w.Sweep()
	w.ExpectNoJob()
	w.Equal("its check", w.Repo.CheckOn(pull.MergeGroup()).Status, "")
	w.Equal("questions about it", w.CountRequests(0, "POST", fakegithub.GraphQLRoute), 0)
}

func TestWithdrawingTheMergeCommandLeavesTheQueue(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual), fakegithub.QueueOptions{})
	pull := w.OpenGreen()
	w.OK(pull.DeleteComment("core-signer", pull.Say("core-signer", "merge")))
	w.RunUntilIdle()
	w.Equal("its group", pull.MergeGroup(), "")
	pull.ExpectCheck("success")
	w.ExpectNoJob()
}

func TestARejectionThatRacesTheEnqueueingStillCounts(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual), fakegithub.QueueOptions{})
	pull := w.OpenPull()
	w.GitHub.BeforeNextMerge(func() {
		pull.Write("core-signer", "-1")
		w.Deliver()
	})
	pull.Say("core-signer", "merge")
	w.Wait(time.Minute)
	w.Equal("its group", pull.MergeGroup(), "")
	w.ExpectNoJob()
	w.Contains(pull.OnlyComment("dequeued").Body, "`core`")
}

func TestAnEnqueueingWhoseAnswerWasLostGoesOnWithinTheBudget(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual, harness.Paced, longLeases), fakegithub.QueueOptions{})
	pull := w.OpenPull()
	w.AllowErrors, w.DropWebhooks = true, true
	w.GitHub.FailNext("PUT", "/merge-async", fakegithub.Fault{AfterEffect: true})
	id := pull.Write("core-signer", "merge")
	w.Sweep()
	for range 3 {
		w.Wait(time.Minute)
	}
	passGroups(w, groupJob(pull))
	pull.ExpectState("merged")
	pull.ExpectReaction(id, "+1")
}

func TestAGroupRunsThePipelineFileThatItHolds(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual+"pipeline_file: {path: src/ci.yaml}\n", longLeases), fakegithub.QueueOptions{})
	file := map[string]string{"src/ci.yaml": "pipelines: {default: {stages: {check: make check}}}\n"}
	first, second := w.Open(fakegithub.NewPull{Change: fakegithub.Change{Files: file}}), w.OpenPull()
	for _, pull := range []harness.Thread{first, second} {
		pull.Say("core-signer", "merge")
		w.Equal("the script", groupJob(pull).Script, "make check")
	}
}

func TestAFailureIsBlamedOnAPullRequestOnlyOnceThoseAheadHavePassed(t *testing.T) {
	t.Parallel()
	for name, ahead := range map[string]string{"its own fault": "", "the fault of one ahead": "a test failed"} {
		t.Run(name, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
			pulls, jobs := enqueued(w, 2)
			w.Finish(jobs[1], "a test failed")
			w.Wait(time.Minute)
			w.Contains(pulls[1].StatusComment(), "may be the fault of one ahead")
			w.DropWebhooks = true
			w.Finish(jobs[0], ahead)
			w.RunUntilIdle()
			w.Wait(time.Minute)
			if ahead == "" {
				w.Contains(pulls[1].OnlyComment("dequeued").Body, "a test failed")
				return
			}
			passGroups(w, groupJob(pulls[1]))
			pulls[1].ExpectState("merged")
		})
	}
}

func TestAGroupFreesItsCardsAsSoonAsOneAheadMustLeave(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
	pulls, jobs := enqueued(w, 2)
	pulls[0].Write("gpu-signer", "hold")
	w.ReconcileOnly()
	expectCancelled(w, jobs[1])
	w.RunUntilIdle()
	passGroups(w, groupJob(pulls[1]))
	pulls[1].ExpectState("merged")
}

func TestNoGroupShowsAPrivateCompanionToAnotherPullRequest(t *testing.T) {
	t.Parallel()
	for name, has := range map[string][]bool{"ahead": {true, false}, "behind": {false, true}, "both": {true, true}} {
		t.Run(name, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
			w.Repo.SetPrivate(true)
			tools := w.CreateRepo("acme/tools", true)
			tools.SetCollaborator("core-signer", fakegithub.Read)
			w.Propose(tools, fakegithub.NewPull{})
			w.Sweep()
			pulls := []harness.Thread{w.OpenPull(), w.OpenPull()}
			for i, pull := range pulls {
				pull.Say("core-signer", map[bool]string{true: "please test with acme/tools#1", false: "please test"}[has[i]])
				w.EndJob("")
				w.RunUntilIdle()
			}
			for _, pull := range pulls {
				pull.Say("core-signer", "merge")
			}
			for i, pull := range pulls {
				job := groupJob(pull)
				w.Equal("it has the companion", len(job.Checkouts) == 2, has[i])
				if i == 0 && name == "both" {
					w.Contains(pulls[1].StatusComment(), "is being tested")
				} else if i == 0 {
					w.Contains(pulls[1].StatusComment(), "once those ahead have merged")
					w.Equal("a job has started", takeAnother(w) != nil, false)
				}
				passGroups(w, job)
				w.Wait(time.Minute)
				pull.ExpectState("merged")
			}
		})
	}
}

func TestAGroupGetsANewPrivateSubmoduleOnlyIfAllItsAuthorsCanReadIt(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
	w.Repo.SetPrivate(true)
	w.CreateRepo("acme/tools", true).SetCollaborator("contributor", fakegithub.Read)
	w.Sweep()
	stranger := harness.Thread{Thread: must.Get(w.Repo.OpenPull(fakegithub.NewPull{Author: "stranger", Title: "Fix it", Change: w.Change("src/a.cc")})), W: w}
	reader, adding := w.OpenPull(), w.Open(fakegithub.NewPull{Change: w.Change(".gitmodules")})
	for _, pull := range []harness.Thread{stranger, reader, adding} {
		pull.Say("core-signer", "merge")
	}
	getsTools := func(job *protocol.Assignment) bool {
		return must.Get(w.Runner.Access(w.Context(), job.Lease, protocol.AccessRequest{Repository: "acme/tools", NamedBy: "acme/widgets"})).Refusal == ""
	}
	first, second := groupJob(stranger), groupJob(reader)
	w.Equal("a group with the stranger's code gets it", getsTools(second), false)
	w.Equal("a job has started", takeAnother(w) != nil, false)
	passGroups(w, first, second)
	w.Wait(time.Minute)
	w.Equal("the one that adds it gets it", getsTools(groupJob(adding)), true)
}

func TestALostHoldStopsAGroupThatHasPassedAndWaits(t *testing.T) {
	t.Parallel()
	t.Run("for the group ahead", func(t *testing.T) {
		w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
		pulls, jobs := enqueued(w, 2)
		passGroups(w, jobs[1])
		w.Contains(pulls[1].StatusComment(), "waits until #1")
		w.DropWebhooks = true
		pulls[1].Write("gpu-signer", "hold")
		passGroups(w, jobs[0])
		pulls[0].ExpectState("merged")
		pulls[1].ExpectState("open")
	})
	t.Run("for GitHub", func(t *testing.T) {
		w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{MinEntries: 2})
		pulls, jobs := enqueued(w, 1)
		passGroups(w, jobs...)
		w.Wait(time.Minute)
		from := w.RequestCount()
		w.Wait(time.Minute)
		w.Equal("requests in a quiet minute", w.RequestCount()-from, 1)
		w.DropWebhooks = true
		pulls[0].Write("gpu-signer", "hold")
		w.Wait(time.Minute)
		w.Equal("its group", pulls[0].MergeGroup(), "")
	})
}

func TestAnotherPullRequestOnTheSameCommitDoesNotStallTheQueue(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
	pulls, jobs := enqueued(w, 1)
	twin := w.Open(fakegithub.NewPull{Head: pulls[0].View().Head})
	w.Equal("the shared commit is green", twin.IsGreen(), false)
	passGroups(w, jobs...)
	pulls[0].ExpectState("merged")
}

func TestAnInboxThatFailsForAWhileCostsNoPlaceBeforeTheGroupHasPassed(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{HeadGreen: true})
	pulls, jobs := enqueued(w, 2)
	mend := pulls[0].Poison()
	w.Wait(2 * time.Second)
	passGroups(w, jobs...)
	pulls[0].ExpectState("open")
	mend()
	w.Wait(time.Minute)
	w.Wait(2 * time.Second)
	pulls[1].ExpectState("merged")
	pulls[0].ExpectState("merged")
}

func TestAGroupIsLookedAtAgainAfterARestore(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{HeadGreen: true, MinEntries: 3})
	pulls, jobs := enqueued(w, 2)
	passGroups(w, jobs...)
	restore := w.BackUp()
	refuseDequeue(w)
	pulls[0].Say("gpu-signer", "hold")
	restore()
	pulls[0].Poison()
	w.Wait(time.Minute)
	w.Equal("the group behind", w.Repo.CheckOn(pulls[1].MergeGroup()).Status, "in_progress")
}

func TestGroupsStayGreenWhileGitHubMergesThem(t *testing.T) {
	w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{MinEntries: 3})
	pulls, jobs := enqueued(w, 2)
	passGroups(w, jobs...)
	w.Wait(time.Minute)
	w.Intercept("POST", "/graphql", func(rw http.ResponseWriter, r *http.Request, github http.Handler) {
		if fakegithub.IsWrite(r) {
			github.ServeHTTP(rw, r)
			return
		}
		fmt.Fprintf(rw, `{"data": {"repository": {"databaseId": %d, "pullRequest": {"id": "PR", "timelineItems": {"nodes": [{"reason": "merged"}]}}}}}`, w.Repo.ID())
	})
	from := w.RequestCount()
	w.Wait(time.Minute)
	w.Equal("new checks", w.CountRequests(from, "POST", "/check-runs"), 0)
	for _, pull := range pulls {
		w.Contains(pull.StatusComment(), "GitHub merges it next")
	}
}

func TestTheBotOwnsUpToTakingAPullRequestOutOfTheQueue(t *testing.T) {
	t.Parallel()
	t.Run("for an inbox that failed", func(t *testing.T) {
		w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{MinEntries: 2})
		pulls, jobs := enqueued(w, 1)
		passGroups(w, jobs...)
		mend := pulls[0].Poison()
		w.Wait(2 * time.Second)
		mend()
		pass(w, 3*time.Minute)
		w.Contains(pulls[0].OnlyComment("dequeued").Body, "The bot took it out", "could not process", "joins again at `merge`")
	})
	t.Run("before a restore", func(t *testing.T) {
		w := withQueue(harness.New(t, harness.Automatic, longLeases), fakegithub.QueueOptions{})
		pulls, _ := enqueued(w, 1)
		restore := w.BackUp()
		w.OK(pulls[0].DeleteComment("gpu-signer", pulls[0].Say("gpu-signer", "hold")))
		restore()
		pass(w, 3*time.Minute)
		w.Contains(pulls[0].StatusComment(), "The bot took it out", "restored")
	})
}

func TestARestoreEndsAMergeCommandInTheQueueAndSaysSo(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*harness.World) harness.Thread{"green": (*harness.World).OpenGreen, "unsigned": (*harness.World).OpenPull} {
		t.Run(name, func(t *testing.T) {
			w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
			pull := open(w)
			pull.Say("core-signer", "merge")
			w.BackUp()()
			pass(w, 3*time.Minute)
			w.Equal("its group", pull.MergeGroup(), "")
			w.Contains(pull.OnlyComment("dequeued").Body, "restored", "joins again at `merge`")
			pull.Say("core-signer", "merge")
			passGroups(w, groupJob(pull))
			pull.ExpectState("merged")
		})
	}
}

func TestAPullRequestThatTheQueueMergedSinceTheBackupIsNotToldThatItLeft(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{})
	pull := w.OpenPull()
	pull.Say("core-signer", "merge")
	restore := w.BackUp()
	passGroups(w, groupJob(pull))
	pull.ExpectState("merged")
	restore()
	pass(w, 3*time.Minute)
	w.Equal("complaints", len(pull.BotComments("dequeued")), 0)
}

func TestAGreenGroupLosesItsGreenWhileARestoredThreadCannotBeRead(t *testing.T) {
	w := withQueue(harness.New(t, harness.Manual, longLeases), fakegithub.QueueOptions{MinEntries: 2})
	pull := w.OpenPull()
	pull.Say("core-signer", "merge")
	passGroups(w, groupJob(pull))
	group := pull.MergeGroup()
	w.Equal("the group's check", w.Repo.CheckOn(group).Conclusion, "success")
	w.FailRequests("GET", "/pulls/")
	w.BackUp()()
	w.RunUntilIdle()
	w.Equal("the group is green", w.Repo.CheckOn(group).Conclusion == "success", false)
}
