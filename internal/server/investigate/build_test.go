package investigate_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/wording"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// nightly is gpuPolicy with an issue, and more keys for its build.
func nightly(keys string) string {
	policy := strings.Replace(gpuPolicy, "[acme/widgets]", "[acme/widgets, acme/tools]", 1)
	return strings.Replace(policy, "{branch: main}", "{repository: acme/widgets, branch: main, open_issue: true, "+keys+"}", 1)
}

func withTestStage(policy, keys string) string {
	return strings.Replace(policy, "gpu: true", "gpu: true, "+keys, 1)
}

// branch is a project with the cards a and b, whose files say how its jobs go. The build fails with a file "syntax",
// and each of the tests fit and sort if a file of its name holds an error.
type branch struct {
	*harness.World
	*harness.Fleet
	repos map[string]*fakegithub.Repo
	// change, if set, has the last word on a job.
	change func(job, *harness.Outcome)
}

func newBranch(w *harness.World, others ...*fakegithub.Repo) *branch {
	b := &branch{World: w, repos: map[string]*fakegithub.Repo{}}
	for _, repo := range append(others, w.Repo) {
		b.repos[repo.FullName()] = repo
	}
	b.Fleet = w.NewFleet(func(j job) (o harness.Outcome) {
		if o.Error = b.file(j, "syntax"); j.Stage == "test" {
			o = harness.Outcome{Tests: map[string]string{"fit": b.file(j, "fit"), "sort": b.file(j, "sort")}}
		}
		if b.change != nil {
			b.change(j, &o)
		}
		return o
	}, "a", "b")
	b.Environment = map[string]string{"driver": "570.1"}
	b.build()
	return b
}

func startBranch(t *testing.T, policy string) *branch {
	t.Helper()
	return newBranch(harness.New(t, policy, harness.Investigating))
}

// startWithTools also has acme/tools, which is returned.
func startWithTools(t *testing.T, policy string, private bool) (*branch, *fakegithub.Repo) {
	t.Helper()
	w := harness.NewUninstalled(t, policy, harness.Investigating)
	tools := w.CreateRepo("acme/tools", private)
	w.Install()
	return newBranch(w, tools), tools
}

func (b *branch) file(j job, path string) string {
	for _, c := range j.Checkouts {
		if content, _ := b.repos[c.Repository].File(c.BaseSHA, path); strings.HasPrefix(content, "error") {
			return content
		}
	}
	return ""
}

func isTrial(j job) bool { return j.Env["PLEASETEST_IB"] == "" }

// landIn merges a pull request that writes paths and contents in turn, or else a file that does no harm.
func (b *branch) landIn(repo *fakegithub.Repo, files ...string) harness.Thread {
	b.Helper()
	var change fakegithub.Change
	for pair := range slices.Chunk(files, 2) {
		if change.Files == nil {
			change.Files = map[string]string{}
		}
		change.Files[pair[0]] = pair[1]
	}
	pull := b.Propose(repo, fakegithub.NewPull{Change: change})
	b.OK(pull.Merge(fakegithub.AdminLogin, ""))
	return pull
}

func (b *branch) land(files ...string) harness.Thread { return b.landIn(b.Repo, files...) }

// breakSort lands three pull requests, and returns the second, which breaks that test.
func (b *branch) breakSort() harness.Thread {
	b.land()
	defer b.land()
	return b.land("sort", wrongOrder)
}

// buildOnly plays a build to its end, and no trial.
func (b *branch) buildOnly() {
	b.Helper()
	b.Advance(time.Minute)
	b.RequestBuild()
	b.RunUntilIdle()
	for b.Done = nil; b.shown().State == "running"; {
		if !b.Round() {
			b.Fatal("the build does not end")
		}
	}
}

func (b *branch) build() {
	b.Helper()
	b.buildOnly()
	b.Run()
}

func (b *branch) admin() harness.Reader { return harness.Reader{World: b.World, Browser: b.Admin()} }

func (b *branch) newest() string {
	return "ibs/" + harness.Decode[api.IBList](b.admin(), "ibs").Items[0].Name
}

func (b *branch) shown() api.IB {
	return harness.Decode[api.Page[api.IB]](b.admin(), b.newest()).Items[0]
}

// expectAnswers takes such as "sort #2" or "sort none", for the newest build.
func (b *branch) expectAnswers(want ...string) (text string) {
	b.Helper()
	var got []string
	for _, s := range b.shown().Searches {
		answer := s.Answer
		if s.Culprit != nil {
			answer = fmt.Sprint("#", s.Culprit.PullRequest)
		}
		got, text = append(got, strings.TrimSpace(strings.Join(s.Tests, ",")+" "+answer)), text+s.Text
	}
	b.Equal("answers ("+text+")", got, want)
	return text
}

func (b *branch) trials() []job {
	return lists.Filter(b.Done, func(j job) bool { return isTrial(j) && j.Stage == "test" })
}

func (b *branch) expectEachCommitBuiltOnce() {
	b.Helper()
	built := map[string]bool{}
	for _, j := range lists.Filter(b.Done, func(j job) bool { return j.Stage == "build" }) {
		code := j.Env["PLEASETEST_ARCH"]
		for _, c := range j.Checkouts {
			code += " " + c.BaseSHA
		}
		if built[code] {
			b.Errorf("%s was built twice", code)
		}
		built[code] = true
	}
}

func blame(pull harness.Thread) string { return pull.OnlyComment(wording.KindCulprit).Body }

func TestACulpritIsToldOnceAndShownEverywhere(t *testing.T) {
	harness.OnBothDatabases(t, nightly(""), func(w *harness.World) {
		b := newBranch(w)
		innocent, guilty := b.land(), b.land("sort", wrongOrder, "fit", wrongOrder)
		b.land()
		b.buildOnly()
		b.expectAnswers("fit,sort searching")
		issue := w.ExpectOwnIssues("open")
		w.Contains(issue.View().Body, "`fit`, `sort` in `test` on `nvidia_h100`: Searching")

		for b.Round() {
			w.Restart(nightly(""))
		}
		const evidence = "on two cards, and passes 1 of 1 just before it"
		w.Contains(b.expectAnswers("fit,sort #2"), "The culprit is acme/widgets#2", evidence)
		w.Contains(blame(guilty), "`fit`, `sort` in `test`", evidence, "Logs with it: [1](", "comment `revert`")
		w.Contains(issue.View().Body, "The culprit is acme/widgets#2", evidence)
		w.Contains(w.Visitor().Page("/"+b.newest()), evidence, `href="/threads/acme/widgets/2"`)
		var printed strings.Builder
		w.OK(output.IBDetails(&printed, []api.IB{b.shown()}))
		w.Contains(printed.String(), "The culprit is acme/widgets#2")
		w.Equal("comments on another", len(innocent.BotComments(wording.KindCulprit)), 0)
		w.Equal("the tests asked for", b.trials()[0].Tests(), []string{"fit", "sort"})
		b.expectEachCommitBuiltOnce()

		first := b.shown().Name
		b.land()
		b.build()
		b.expectAnswers("fit,sort #2")
		w.Contains(w.Visitor().Page("/"+b.newest()), "Searched after "+first)
		w.Equal("trials after a later build", len(b.trials()), 0)
		blame(guilty)
	}, harness.Investigating)
}

func TestALaterFindingAboutTheSamePullRequestIsNoSecondComment(t *testing.T) {
	b := startBranch(t, nightly(""))
	guilty := b.land("sort", wrongOrder, "fit", wrongOrder)
	b.change = func(_ job, o *harness.Outcome) { delete(o.Tests, "fit") }
	b.build()
	told := blame(guilty)
	b.change = nil
	b.build()
	b.expectAnswers("fit #1", "sort #1")
	b.Equal("the comment", blame(guilty), told)
}

func TestOtherCellsAndArchitecturesOnlyConfirm(t *testing.T) {
	b := startBranch(t, withTestStage(nightly("archs: [x86, arm], revert_culprits: true"), "matrix: {MODE: [fast, safe]}")+"targets: {archs: [x86, arm]}\ninvestigations: {min_budget: 24h}\n")
	for range 12 {
		b.land()
	}
	guilty := b.breakSort()
	for range 5 {
		b.land()
	}
	b.Takes = 20 * time.Minute
	b.build()
	b.expectAnswers("sort #14", "sort #14")
	guilty.OnlyComment(wording.KindRevert)
	b.Equal("the jobs that it names", strings.Count(blame(guilty), "`sort` in"), 4)
	commits := map[string]map[string]bool{}
	for _, j := range b.trials() {
		name := j.Env["PLEASETEST_ARCH"] + j.Part
		if commits[name] == nil {
			commits[name] = map[string]bool{}
		}
		commits[name][j.Checkouts[0].BaseSHA] = true
	}
	confirmed := 0
	for _, tried := range commits {
		if len(tried) == 2 {
			confirmed++
		}
	}
	b.Equal("jobs that ran only the culprit and its parent", confirmed, 3)
	b.expectEachCommitBuiltOnce()
}

func TestJobsThatSearchSideBySideShareTheirBuilds(t *testing.T) {
	b := startBranch(t, withTestStage(nightly(""), "matrix: {ONLY: [fit, sort]}"))
	b.change = func(j job, o *harness.Outcome) {
		if only := j.Env["ONLY"]; only != "" {
			o.Tests = map[string]string{only: o.Tests[only]}
		}
	}
	b.land("fit", wrongOrder)
	b.land()
	b.land("syntax", "error: expected ';'")
	b.land("syntax", "mended")
	b.breakSort()
	b.build()
	b.expectAnswers("fit #1", "sort #6")
	b.expectEachCommitBuiltOnce()
}

func TestACulpritInAnotherRepositoryIsToldAndReverted(t *testing.T) {
	for name, policy := range map[string]string{
		"the build's with": nightly("revert_culprits: true, with: {acme/tools: main}"),
		"a standing with":  strings.Replace(nightly("revert_culprits: true"), "[acme/widgets, acme/tools]", "{acme/widgets: {with: acme/tools}, acme/tools: {}}", 1),
	} {
		t.Run(name, func(t *testing.T) {
			b, tools := startWithTools(t, policy, false)
			b.landIn(tools)
			b.land()
			guilty := b.landIn(tools, "sort", wrongOrder)
			b.land()
			b.PushTo(b.Repo)
			b.build()
			b.Contains(b.expectAnswers("sort #2"), "acme/tools#2")
			b.Contains(blame(guilty), "I am opening a pull request that reverts it")
			b.Contains(tools.Thread(3).View().Body, "Reverts #2", "`sort` in `test`")
			b.expectEachCommitBuiltOnce()
		})
	}
}

func TestPublicPlacesLearnNothingOfPrivateCode(t *testing.T) {
	b, tools := startWithTools(t, nightly("revert_culprits: true, with: {acme/tools: main}"), true)
	public, private := b.land("sort", wrongOrder), b.landIn(tools, "fit", wrongOrder)
	b.build()
	b.expectAnswers("fit #1", "sort #1")
	issue, revert := b.Repo.Thread(2).View().Body, b.Repo.Thread(3).View().Body
	b.Contains(issue, "the culprit is acme/widgets#1", "the culprit is a change to private code")
	b.Contains(blame(public), "takes in private code", "just before it")
	for _, text := range []string{blame(public), issue, revert} {
		b.ExpectAbsent(text, "`sort`", "`fit`", "tools", b.shown().Name, "/jobs/", "/runs/")
	}
	b.Contains(blame(private), "`fit` in `test`")
	b.Visitor().Text("/"+b.newest(), http.StatusNotFound)
}

func TestARepositoryThatIsNotServedIsNotWrittenTo(t *testing.T) {
	b, tools := startWithTools(t, strings.Replace(nightly("revert_culprits: true, with: {acme/tools: main}"), ", acme/tools]", "]", 1), false)
	guilty := b.landIn(tools, "sort", wrongOrder)
	b.build()
	b.expectAnswers("sort #1")
	b.Equal("comments", len(guilty.Comments()), 0)
}

func TestAPushedCommitCanBeTheCulprit(t *testing.T) {
	b := startBranch(t, nightly("revert_culprits: true"))
	b.land()
	sha := must.Get(b.Repo.Commit("main", fakegithub.Change{Files: map[string]string{"sort": wrongOrder}}))
	next := b.land()
	b.build()
	b.Contains(b.expectAnswers("sort #0"), "the commit "+sha[:7])
	b.Equal("comments", len(next.BotComments(wording.KindCulprit)), 0)
}

func TestNobodyIsBlamedIfTheWayBetweenTheBuildsIsUnknown(t *testing.T) {
	t.Run("a rewritten branch", func(t *testing.T) {
		b, tools := startWithTools(t, nightly("with: {acme/tools: main}"), false)
		older := tools.Tip("main")
		b.landIn(tools)
		b.build()
		b.OK(tools.ResetBranch("main", older))
		b.landIn(tools)
		b.breakSort()
		b.build()
		b.Contains(b.expectAnswers("sort undecided"), "a branch was rewritten")
	})
	t.Run("a new repository", func(t *testing.T) {
		b, tools := startWithTools(t, nightly(""), false)
		b.landIn(tools, "sort", wrongOrder)
		b.land()
		b.ReloadWith(nightly("with: {acme/tools: main}"))
		b.build()
		b.Contains(b.expectAnswers("sort environment"), "takes in other repositories")
	})
}

func TestAFailureOutsideTestsIsSearched(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.land()
	guilty := b.land("syntax", "error: expected ';'")
	b.land()
	b.build()
	b.expectAnswers("#2")
	b.Contains(blame(guilty), "`build`, outside any test: fails")
}

func TestAnEarlierErrorThatWasMendedIsNotTheCulprit(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.land("syntax", "error: expected ';'")
	for range 6 {
		b.land()
	}
	b.land("syntax", "mended")
	b.land("syntax", "error: no member named 'size'")
	b.build()
	b.expectAnswers("#9")
}

func TestAChangedEnvironmentIsDescribed(t *testing.T) {
	for name, c := range map[string]struct {
		landings int
		builds   bool
		says     string
	}{
		"no landings":      {0, true, "the last good commit now fails"},
		"some landings":    {3, true, "the last good commit now fails"},
		"no longer builds": {3, false, "the last good commit no longer builds"},
	} {
		t.Run(name, func(t *testing.T) {
			b := startBranch(t, nightly(""))
			for range c.landings {
				b.land()
			}
			b.Environment = map[string]string{"driver": "580.2"}
			b.change = func(j job, o *harness.Outcome) {
				if j.Stage == "test" {
					o.Tests["sort"] = wrongOrder
				} else if isTrial(j) && !c.builds {
					o.Error = "error: unsupported compiler"
				}
			}
			b.build()
			b.Contains(b.expectAnswers("sort environment"), c.says, "for build, driver was 570.1 and is now 580.2")
		})
	}
	t.Run("the pipeline", func(t *testing.T) {
		b := startBranch(t, nightly(""))
		b.land()
		b.ReloadWith(withTestStage(nightly(""), "env: {STRICT: yes}"))
		b.change = func(j job, o *harness.Outcome) {
			if j.Env["STRICT"] != "" {
				o.Tests["sort"] = wrongOrder
			}
		}
		b.build()
		b.Contains(b.expectAnswers("sort environment"), "pipeline in the server's configuration has changed")
	})
}

func TestOneBadCardIsNobodysFault(t *testing.T) {
	b := startBranch(t, nightly(""))
	for range 6 {
		b.land()
	}
	b.change = func(j job, o *harness.Outcome) {
		if j.Runner == "a" {
			o.Tests["sort"], o.Tests["fit"] = eccError, eccError
		}
	}
	b.build()
	b.Contains(b.expectAnswers("fit,sort none"), "fails 3 of 3 on the card 0 of a", "elsewhere")
	b.ExpectAbsent(b.Visitor().Text(api.Prefix+"flaky", http.StatusOK), "sort")
}

func TestAFlakeIsRecordedAndDoesNotHideTheNextBreak(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.land()
	b.Takes = time.Minute
	b.change = func(j job, o *harness.Outcome) {
		if j.Stage == "test" && !isTrial(j) {
			o.Tests["sort"] = wrongOrder
		}
	}
	b.build()
	b.expectAnswers("sort none")
	b.Contains(b.Visitor().Text(api.Prefix+"flaky", http.StatusOK), `"test":"sort"`, `"investigation"`)
	b.Contains(b.Scrape(), `pleasetest_investigation_findings_total{finding="none",origin="ib"} 1`)

	b.change = nil
	guilty := b.land("sort", wrongOrder)
	b.build()
	b.expectAnswers(fmt.Sprint("sort #", guilty.Number()))
}

func TestAQuarantinedFailureIsNotSearched(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.change = func(j job, o *harness.Outcome) {
		if j.Stage == "test" && !isTrial(j) {
			o.Tests["sort"] = wrongOrder
		}
	}
	b.build()
	pull := b.OpenPull()
	pull.ExpectReaction(pull.Say("core-signer", "quarantine `sort` until 2026-04-01 because it races"), "+1")
	b.build()
	b.expectAnswers()
	b.Equal("trials", len(b.trials()), 0)
}

func TestASearchThatCannotGoOnSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		policy string
		during func(*branch)
		says   string
	}{
		"a stage that opted out": {withTestStage(nightly(""), "investigate: false"), func(*branch) {}, "the stage test has secrets or has opted out"},
		"the budget":             {nightly("") + "investigations: {budget: 0%, min_budget: 1m}\n", func(*branch) {}, "budget of card time for investigations on nvidia_h100 is spent"},
		"switched off": {nightly(""), func(b *branch) {
			b.ReloadWith(nightly("") + "investigations: false\n")
			b.Wait(5 * time.Minute)
			b.ExpectNoJob()
		}, "the configuration has ended the search"},
		"no runner": {nightly(""), func(b *branch) {
			for b.Runners = []string{"cpu"}; b.shown().Searches[0].Answer == api.Searching && len(b.Done) < 20; b.RunUntilIdle() {
				b.Run()
				b.Advance(48 * time.Hour)
				b.Tick()
			}
		}, "found no runner"},
	} {
		t.Run(name, func(t *testing.T) {
			b := startBranch(t, c.policy)
			b.Takes = 40 * time.Second
			b.breakSort()
			b.buildOnly()
			c.during(b)
			b.Run()
			b.Contains(b.expectAnswers("sort undecided"), c.says, "Still suspected:", "acme/widgets#2")
		})
	}
}

func TestNothingIsRevertedOnceANewerBuildPasses(t *testing.T) {
	b := startBranch(t, nightly("revert_culprits: true"))
	guilty := b.breakSort()
	b.buildOnly()
	b.land("sort", "mended")
	b.build()
	b.Contains(blame(guilty), "A newer build passes again")
	b.Equal("reverts", len(guilty.BotComments(wording.KindRevert)), 0)
}

func TestBuildsThatEndOutOfOrderHaveOneSearch(t *testing.T) {
	b := startBranch(t, nightly(""))
	guilty := b.breakSort()
	b.RequestBuild()
	b.RunUntilIdle()
	late := b.Take("cpu")
	b.land()
	b.build()
	b.expectAnswers("sort #2")
	trials := len(b.trials())
	b.End(late)
	b.Run()
	b.Equal("trials", len(b.trials()), trials)
	blame(guilty)
}

func TestABuildWithoutAResultWidensTheRange(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.breakSort()
	b.change = func(j job, o *harness.Outcome) { o.Error = when(!isTrial(j), "error: the mirror is down") }
	b.build()
	b.expectAnswers("none")
	b.change = nil
	b.land()
	b.build()
	b.expectAnswers("sort #2")
}

func TestAClosedIssueStaysClosedWhenTheSearchEnds(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.breakSort()
	b.buildOnly()
	b.OK(b.ExpectOwnIssues("open").Close(fakegithub.AdminLogin))
	b.Run()
	b.expectAnswers("sort #2")
	b.ExpectOwnIssues("closed")
}

func TestEachCommitRunsTheStagesOfItsOwnPipelineFile(t *testing.T) {
	file := func(script string) string {
		return "pipelines: {default: {stages: {build: {run: make, artifacts: [out/]}, test: {run: " + script + ", needs: [build], gpu: true}}}}"
	}
	b := startBranch(t, nightly("")+"pipeline_file: ci.yaml\n")
	b.change = func(j job, o *harness.Outcome) {
		if strings.Contains(j.Script, "strict") {
			o.Tests["sort"] = wrongOrder
		}
	}
	b.land("ci.yaml", file("make check"))
	b.land("ci.yaml", "pipelines: [")
	b.land("ci.yaml", file("make check"))
	b.land("ci.yaml", file("make strict"))
	b.land()
	b.build()
	b.expectAnswers("sort #4")
}

func TestATestIsFollowedFromShardToShard(t *testing.T) {
	for name, honoursNames := range map[string]bool{"with names": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			b := startBranch(t, withTestStage(nightly(""), "shards: 2"))
			b.change = func(j job, o *harness.Outcome) {
				dealt := map[bool][]string{false: {"fit", "sort"}, true: {"sort", "fit"}}[b.file(j, "dealt") != ""]
				for shard, test := range dealt {
					elsewhere := j.Env["PLEASETEST_SHARDS"] == "2" && j.Env["PLEASETEST_SHARD"] != fmt.Sprint(shard)
					if elsewhere || honoursNames && len(j.Tests()) > 0 && !slices.Contains(j.Tests(), test) {
						delete(o.Tests, test)
					}
				}
			}
			b.breakSort()
			b.land("dealt", "error")
			b.land()
			b.build()
			b.expectAnswers("sort #2")
		})
	}
}

func TestReplicasSearchOnce(t *testing.T) {
	harness.OnBothDatabases(t, nightly(""), func(w *harness.World) {
		b := newBranch(w)
		guilty := b.breakSort()
		b.buildOnly()
		stop := w.RunInBackground(w.AddReplica(), w.AddReplica())
		must.Eventually(t, "the culprit to be told", func() bool {
			taken := lists.Filter(lists.Map(b.Runners, b.Take), func(j job) bool { return j.Assignment != nil })
			if len(taken) > 1 {
				w.Errorf("one search has several jobs at once: %v", taken)
			}
			for _, j := range taken {
				b.End(j)
			}
			return len(guilty.BotComments(wording.KindCulprit)) > 0
		})
		stop()
		b.Run()
		b.expectAnswers("sort #2")
		blame(guilty)
		b.expectEachCommitBuiltOnce()
	}, harness.Investigating)
}

func TestBadCardsGetNobodyBlamed(t *testing.T) {
	b := startBranch(t, nightly(""))
	for range 3 {
		b.land()
	}
	// The good card is free only when the last good commit is to run, or when no other may take the job.
	good := b.Done[0].Checkouts[0].BaseSHA
	b.change = func(j job, o *harness.Outcome) {
		switch {
		case j.Stage == "test" && j.Runner != "c":
			o.Tests["sort"] = eccError
		case j.Stage == "build" && j.Checkouts[0].BaseSHA == good:
			b.Runners = []string{"cpu", "c", "a", "b"}
		default:
			b.Runners = []string{"cpu", "a", "b", "c"}
		}
	}
	b.build()
	b.expectAnswers("sort none")
}

func TestATestThatWasRemovedAndComesBackIsSearchedAgain(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.change = func(j job, o *harness.Outcome) {
		if text := b.file(j, "added"); text != "" && j.Stage == "test" {
			o.Tests["added"] = text
		}
	}
	b.land("added", wrongOrder)
	b.build()
	b.expectAnswers("added #1")
	b.land("added", "removed")
	b.build()
	b.land()
	again := b.land("added", wrongOrder)
	b.build()
	b.expectAnswers(fmt.Sprint("added #", again.Number()))
}

func TestTheFirstOfTwoCompanionsIsNotBlamedForALaterBreak(t *testing.T) {
	for before := range 8 {
		t.Run(fmt.Sprint("after ", before, " merges"), func(t *testing.T) {
			b, tools := startWithTools(t, nightly("with: {acme/tools: main}"), false)
			b.change = func(j job, o *harness.Outcome) {
				if j.Stage == "test" && b.file(j, "caller") != "" && b.file(j, "callee") == "" {
					o.Tests["sort"] = wrongOrder
				}
			}
			for range before {
				b.land()
			}
			b.land("caller", "error")
			b.Advance(time.Second)
			b.landIn(tools, "callee", "error")
			b.Advance(time.Second)
			guilty := b.land("sort", wrongOrder)
			for range 7 - before {
				b.land()
			}
			b.build()
			b.expectAnswers(fmt.Sprint("sort #", guilty.Number()))
		})
	}
}

func TestAnOldFailureIsSearchedButNotRevertedUnasked(t *testing.T) {
	policy := nightly("revert_culprits: true")
	b := startBranch(t, policy+"investigations: false\n")
	guilty := b.breakSort()
	b.build()
	b.ReloadWith(policy)
	b.build()
	b.expectAnswers("sort #2")
	b.Contains(blame(guilty), "comment `revert`")
	b.Equal("reverts", len(guilty.BotComments(wording.KindRevert)), 0)
}

func TestAShadowedRepositoryIsNotWrittenTo(t *testing.T) {
	repositories := "{acme/widgets: {}, acme/tools: {shadow: true, cms_bot: old-bot}}"
	b, tools := startWithTools(t, strings.Replace(nightly("revert_culprits: true, with: {acme/tools: main}"), "[acme/widgets, acme/tools]", repositories, 1), false)
	guilty := b.landIn(tools, "sort", wrongOrder)
	b.build()
	b.expectAnswers("sort #1")
	b.Equal("comments", len(guilty.Comments()), 0)
}

func TestACardThatGivesNoResultIsNotTriedForEver(t *testing.T) {
	b := startBranch(t, nightly(""))
	b.land()
	b.change = func(j job, o *harness.Outcome) {
		if j.Runner == "a" && isTrial(j) {
			*o = harness.Outcome{Error: eccError}
		} else if j.Runner == "a" {
			o.Tests["sort"] = eccError
		}
	}
	b.build()
	b.expectAnswers("sort none")
	b.Equal("trials on it", len(lists.Filter(b.trials(), func(j job) bool { return j.Runner == "a" })), 3)
}
