package jenkins_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
	"github.com/pleasetest/pleasetest/internal/test/harness"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// An abort job is looked at every abortInterval, and holds up the next request for at most abortWait.
const abortInterval, abortWait = 5 * time.Second, 5 * time.Minute

func TestHandoverByFilesKeepsEveryRequestInOrder(t *testing.T) {
	storetest.EachMigrated(t, func(t *testing.T, database string) {
		s := newJenkinsWorld(t, byFiles, "", harness.OnDatabase(database))
		pull := s.OpenStarted()
		pull.Say("core-signer", "please test for el9")
		s.expectRun(2, "", testsFile+" has not been collected yet")
		s.Contains(s.Scrape(), `pleasetest_backlog_items{lane="jenkins"} 1`)
		s.expectFiles(testsFile)
		s.Wait(time.Minute)
		s.expectRun(2, "", "")
		pull.Say("core-signer", "abort")
		pull.Say("core-signer", "please test")
		for _, next := range []string{testsFile + " el9", abortFile, abortFile + " el9", testsFile} {
			s.expectFiles(next)
			s.Wait(time.Minute)
		}
		s.expectFiles()
	})
}

func TestHandoverIsAnsweredByTheJobs(t *testing.T) {
	for _, way := range []string{byFiles, byAPI} {
		t.Run(way[:3], func(t *testing.T) {
			s := newJenkinsWorld(t, way, "precheck: default\n")
			pull := s.OpenPull()
			answer := func(n int, failed ...string) {
				s.collect()
				s.Equal("requests", len(s.jenkins.Builds()), n)
				s.Advance(time.Second)
				s.OK(s.jenkins.Answer(s.Repo, s.jenkins.Builds()[n-1], jobScript, failed...))
				s.jenkins.StartQueued()
				s.Wait(5 * time.Minute)
			}
			answer(1)
			pull.Say("core-signer", "please test")
			answer(2, "unittest")
			pull.ExpectLabels("code-checks-approved core-pending pending-signatures tests-rejected")
			s.Contains(pull.ResultComment(), "Failed Tests")
			pull.Say("core-signer", "please build")
			answer(3)
			s.Equal("the build", s.runByID(3).Outcome, ci.OutcomePassed)
			s.ExpectNoJob()
		})
	}
}

func TestHandoverWaitsForItsDirectoryUntilTheDeadline(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "")
	s.OK(os.Remove(s.directory))
	mended, late := s.OpenPull(), s.OpenPull()
	late.Say("core-signer", "please test")
	s.expectRun(1, "", "the directory for its files is missing")
	s.Contains(late.StatusComment(), "the directory for its files is missing")
	s.passDeadline()
	s.expectRun(1, ci.OutcomeTimedOut, "the directory for its files is missing")
	mended.Say("core-signer", "please test")
	s.OK(os.Mkdir(s.directory, 0o700))
	s.Wait(time.Minute)
	s.expectFiles(testsFile)
}

func TestHandoverOfAFileSurvivesACrash(t *testing.T) {
	for _, published := range []bool{false, true} {
		t.Run(fmt.Sprint(published), func(t *testing.T) {
			s := newJenkinsWorld(t, byFiles, "")
			s.OpenPull().Write("core-signer", "please test")
			s.ReconcileOnly()
			// The file is written, and the record of it is not.
			db := harness.OpenSQL(s.Options.Database)
			defer db.Close()
			var staged string
			s.OK(db.QueryRow(`SELECT '.pleasetest-' || id || '-' || created_at || '.tmp' FROM handovers`).Scan(&staged))
			must.Get(db.Exec(`CREATE TRIGGER crash BEFORE UPDATE ON handovers WHEN NEW.sent_at > 0 BEGIN SELECT RAISE(ABORT, 'crashed'); END`))
			s.Contains(fmt.Sprint(s.Work(s.Claim(store.ExecutorLane))), "crashed")
			must.Get(db.Exec(`DROP TRIGGER crash`))
			if published {
				s.expectFiles(testsFile)
			} else {
				s.OK(os.Rename(filepath.Join(s.directory, testsFile), filepath.Join(s.directory, staged)))
			}
			s.Restart(s.policy)
			s.Wait(time.Minute)
			s.collect()
			s.Wait(time.Minute)
			s.expectFiles()
			s.Equal("requests", len(s.jenkins.Builds()), 1)
		})
	}
}

func TestJenkinsTakesNoStagesAndIsToldOfAClosing(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "rules: {cancel_on_close: true}\n")
	pull := s.OpenPull()
	pull.ExpectReaction(pull.Say("core-signer", "please test unit"), "-1")
	s.Contains(pull.OnlyComment("reply").Body, "cannot be asked for single stages")
	s.expectFiles()
	pull.Say("core-signer", "please test")
	s.expectFiles(testsFile)
	pull.Say("core-signer", "close")
	s.Wait(time.Minute)
	s.expectFiles(abortFile)
}

func TestHandoverIsDroppedWhenItIsNoLongerWanted(t *testing.T) {
	for name, change := range map[string]func(*jenkinsWorld, harness.Thread, harness.Thread){
		"abort": func(_ *jenkinsWorld, pull, _ harness.Thread) { pull.Say("core-signer", "abort") },
		"push": func(s *jenkinsWorld, pull, _ harness.Thread) {
			must.Get(pull.Push(s.Change("src/a.cc")))
			s.RunUntilIdle()
		},
		"lost push": func(s *jenkinsWorld, pull, _ harness.Thread) {
			s.DropWebhooks = true
			must.Get(pull.Push(s.Change("src/a.cc")))
		},
		"companion": func(s *jenkinsWorld, _, other harness.Thread) { must.Get(other.Push(s.Change("src/a.cc"))) },
		"shadow":    func(s *jenkinsWorld, _, _ harness.Thread) { s.Restart(s.policy + "cms_bot: builder\nshadow: true\n") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newJenkinsWorld(t, byAPI, "")
			s.answerWith(http.StatusServiceUnavailable)
			pull, other := s.OpenPull(), s.OpenPull()
			pull.Say("core-signer", "please test with #2")
			s.expectRun(1, "", "not handed to Jenkins yet")
			change(s, pull, other)
			s.jenkins.Intercept(nil)
			s.Wait(time.Minute)
			s.expectJobs()
			s.Equal("ended", s.runByID(1).Ended(), true)
			s.Contains(s.Scrape(), `pleasetest_backlog_items{lane="jenkins"} 0`)
		})
	}
}

func TestHandoverNeverHappensWhileCMSBotIsInCharge(t *testing.T) {
	for name, keys := range map[string]string{"shadow": "cms_bot: builder\nshadow: true\n", "unadopted": "cms_bot: builder\n"} {
		t.Run(name, func(t *testing.T) {
			s := newJenkinsWorld(t, byFiles, keys+nightly)
			pull := s.OpenStarted()
			pull.Say("core-signer", "abort")
			s.RequestBuild()
			s.Wait(time.Minute)
			s.expectRun(1, ci.OutcomeCancelled, "core-signer")
			s.expectFiles()
		})
	}
}

func TestHandoverRefusesAnUnsafeValue(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "")
	pull := s.OpenPull()
	pull.Say("core-signer", "test parameters:\n- options = $HOME")
	pull.Say("core-signer", "please test")
	s.Contains(pull.ResultComment(), "not safe to give to the Jenkins jobs")
	s.expectFiles()
}

func TestHandoverEndsTheRunOnARefusal(t *testing.T) {
	s := newJenkinsWorld(t, strings.Replace(byAPI, "test: tests", "test: folder/gone", 1), "")
	pull := s.OpenStarted()
	s.expectRun(1, ci.OutcomeInfraError, "404 Not Found for the job folder/gone")
	s.Contains(pull.ResultComment(), "404 Not Found")
	if logged := fmt.Sprint(s.Logs.All()); !strings.Contains(logged, "was refused") || strings.Contains(logged, fakejenkins.Token) {
		t.Errorf("the log: %s", logged)
	}
}

func TestHandoverAfterAnUncertainRequestStartsExactlyOneBuild(t *testing.T) {
	for _, fate := range []string{"lost", "queued", "running", "ended"} {
		t.Run(fate, func(t *testing.T) {
			s := newJenkinsWorld(t, byAPI, "")
			var posts atomic.Int32
			s.jenkins.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method != http.MethodPost || posts.Add(1) > 1 {
					next.ServeHTTP(w, r)
					return
				}
				if fate != "lost" {
					next.ServeHTTP(httptest.NewRecorder(), r)
				}
				panic(http.ErrAbortHandler)
			})
			s.OpenStarted()
			s.expectRun(1, "", "Jenkins does not answer")
			switch fate {
			case "running":
				s.jenkins.StartQueued()
			case "ended":
				s.jenkins.End(s.jenkins.Builds()[0], "SUCCESS")
			}
			s.Restart(s.policy)
			s.Wait(time.Minute)
			s.expectRun(1, "", "")
			s.Equal("builds", len(s.jenkins.Builds()), 1)
			s.Equal("sent again", posts.Load() > 1, fate == "lost")
		})
	}
}

func TestHandoverOfAnAbortEndsBeforeTheNextRequest(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "")
	pull := s.OpenStarted()
	pull.Say("core-signer", "abort")
	pull.Say("core-signer", "please test")
	s.expectJobs("tests:cancelled", "abort")
	s.jenkins.End(s.jenkins.Builds()[1], "SUCCESS")
	s.Wait(abortInterval)
	s.expectJobs("tests:cancelled", "abort:SUCCESS", "tests")

	pull.Say("core-signer", "abort")
	pull.Say("core-signer", "please test")
	s.Wait(abortWait)
	s.Equal("builds behind an abort job that never runs", len(s.jenkins.Builds()), 5)
}

func TestHandoverWithoutAnAbortJobStopsTheBuild(t *testing.T) {
	s := newJenkinsWorld(t, strings.Replace(byAPI, "abort: abort, ", "", 1), nightly)
	pull := s.OpenStarted()
	s.RequestBuild()
	s.RunUntilIdle()
	s.jenkins.StartQueued()
	s.jenkins.ForgetLeftItems()
	pull.Say("core-signer", "abort")
	s.expectJobs("tests:ABORTED", "ib")
	admin := s.adminClient()
	must.Get(api.Call[api.Done](s.Context(), admin, http.MethodPost, "runs/2/cancel", api.Reason{}))
	s.RunUntilIdle()
	s.expectJobs("tests:ABORTED", "ib:ABORTED")

	_, err := api.Call[api.StartedRun](s.Context(), admin, http.MethodPost, "runs", api.StartRun{Repository: "acme/widgets", Ref: "main"})
	s.Contains(fmt.Sprint(err), "is handed to Jenkins, so it has no stages to run")
}

func TestHandoverToAHungJenkinsHoldsUpNoWrite(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, "")
	asked, release := make(chan struct{}, 10), make(chan struct{})
	s.jenkins.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		asked <- struct{}{}
		<-release
		next.ServeHTTP(w, r)
	})
	pull := s.OpenPull()
	pull.Write("core-signer", "please test")
	s.ReconcileOnly()
	claim, done := s.Claim(store.ExecutorLane), make(chan error)
	go func() { done <- s.Work(claim) }()
	<-asked
	pull.Say("core-signer", "+1")
	labels, mark := strings.Join(pull.View().Labels, " "), len(s.GitHub.BotWrites(0))
	close(release)
	s.OK(<-done)
	s.Equal("labels while Jenkins hung", labels, "core-approved fully-signed tests-started")
	s.Equal("writes to GitHub for the hand-over", len(s.GitHub.BotWrites(0)), mark)
	s.expectJobs("tests")
}

func TestHandoverOfAScheduledBuildWaitsForItsTag(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, nightly)
	s.RunSchedules(0)
	mend := s.FailRequests(http.MethodPost, "/git/refs")
	s.RunSchedules(2 * time.Hour)
	s.expectRun(1, "", "tag has not been made yet")
	s.expectFiles()
	mend()
	s.Wait(time.Minute)
	s.expectFiles("properties-001-R1_2026-03-02-1100-el8.txt")
	given := s.jenkins.Builds()[0].Parameters
	s.Equal("the tag", s.Repo.Tag(given["RELEASE_NAME"]), s.Repo.Tip("main"))
	s.Equal("passed through", given["DOCKER_IMG"], "base")
	s.passDeadline()
	s.Equal("state", s.AllBuilds()[0].State, ci.OutcomeTimedOut)
}

func TestHandoverOfABuildEndsByItsResult(t *testing.T) {
	s := newJenkinsWorld(t, byAPI, nightly)
	for i, c := range []struct {
		result string
		want   ci.Outcome
	}{{"SUCCESS", ci.OutcomePassed}, {"UNSTABLE", ci.OutcomeFailed}, {"FAILURE", ci.OutcomeFailed}, {"ABORTED", ci.OutcomeCancelled}} {
		s.RequestBuild()
		s.RunUntilIdle()
		s.answerWith(http.StatusBadGateway)
		s.Wait(time.Minute)
		s.expectRun(int64(i+1), "", "cannot look at queue item")
		s.jenkins.Intercept(nil)
		s.jenkins.End(s.jenkins.Builds()[i], c.result)
		s.Wait(time.Minute)
		s.expectRun(int64(i+1), c.want, fmt.Sprintf("build %d of the Jenkins job ib ended as %s", i+1, c.result))
	}
}

func TestHandoverAbortsARunThatCMSBotBegan(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "cms_bot: builder\n")
	pull := s.OpenPull()
	pull.Say("core-signer", "please test for el9")
	s.Advance(time.Second)
	began := fakejenkins.Build{Parameters: map[string]string{"PULL_REQUESTS": "acme/widgets#1", "CONTEXT_PREFIX": "cms/1", "ARCHITECTURE_FILTER": "el9"}}
	must.Get(s.jenkins.Begin(s.Repo, began, jobScript))
	s.OK(pull.AddLabels("builder", "core-pending", "tests-started"))
	s.Wait(time.Minute)
	must.Get(api.Call[api.Adoption](s.Context(), s.adminClient(), http.MethodPost, "adoptions/acme/widgets", nil))
	s.RunUntilIdle()
	s.expectFiles()
	pull.Say("core-signer", "abort")
	s.expectFiles(abortFile + " el9")
}

func TestARestoreAsksJenkinsForNothingAgain(t *testing.T) {
	s := newJenkinsWorld(t, byFiles, "")
	s.OpenPull().Write("core-signer", "please test")
	s.ReconcileOnly()
	restore := s.BackUp()
	s.RunUntilIdle()
	s.expectFiles(testsFile)
	restore()
	s.Sweep()
	s.expectFiles()
	s.expectRun(1, "", "the database was restored")
	s.Equal("warnings", s.Logs.FilterMessageSnippet("not sending a write that waited").Len(), 1)
}
