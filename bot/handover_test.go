package bot

import (
	"context"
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
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
	"github.com/pleasetest/pleasetest/internal/sim/fakejenkins"
)

func TestHandoverByFilesKeepsEveryRequestInOrder(t *testing.T) {
	for name, server := range map[string]string{"sqlite": "", "postgres": os.Getenv("PLEASETEST_TEST_POSTGRES")} {
		t.Run(name, func(t *testing.T) {
			if name == "postgres" && server == "" {
				t.Skip("needs PostgreSQL: set PLEASETEST_TEST_POSTGRES")
			}
			s := newSite(t, byFiles, "", func(w *world) {
				if server != "" {
					location, drop, err := store.Scratch(t.Context(), server)
					w.ok(err)
					t.Cleanup(drop)
					w.options.Database = location
				}
			})
			pull := s.openPull()
			pull.say("core-signer", "please test")
			pull.say("core-signer", "please test for el9")
			s.expectRun(2, "", testsFile+" has not been collected yet")
			s.contains(s.scrape(), `pleasetest_backlog_items{lane="jenkins"} 1`)
			s.expectFiles(testsFile)
			s.wait(time.Minute)
			s.expectRun(2, "", "")
			pull.say("core-signer", "abort")
			pull.say("core-signer", "please test")
			for _, next := range []string{testsFile + " el9", abortFile, abortFile + " el9", testsFile} {
				s.expectFiles(next)
				s.wait(time.Minute)
			}
			s.expectFiles()
		})
	}
}

func TestHandoverIsAnsweredByTheJobs(t *testing.T) {
	for _, way := range []string{byFiles, byAPI} {
		t.Run(way[:3], func(t *testing.T) {
			s := newSite(t, way, "precheck: default\n")
			pull := s.openPull()
			answer := func(n int, failed ...string) {
				s.collect()
				s.equal("requests", len(s.jenkins.Builds()), n)
				s.advance(time.Second)
				s.ok(s.jenkins.Answer(s.repo, s.jenkins.Builds()[n-1], siteScript, failed...))
				s.jenkins.StartQueued()
				s.wait(5 * time.Minute)
			}
			answer(1)
			pull.say("core-signer", "please test")
			answer(2, "unittest")
			pull.expectLabels("code-checks-approved core-pending pending-signatures tests-rejected")
			s.contains(pull.result(), "Failed Tests")
			pull.say("core-signer", "please build")
			answer(3)
			s.equal("the build", s.runByID(3).Outcome, queue.OutcomePassed)
			if s.takeJob() != nil {
				t.Error("a runner got a job")
			}
		})
	}
}

func TestHandoverWaitsForItsDirectoryUntilTheDeadline(t *testing.T) {
	s := newSite(t, byFiles, "")
	s.ok(os.Remove(s.directory))
	mended, late := s.openPull(), s.openPull()
	late.say("core-signer", "please test")
	s.expectRun(1, "", "the directory for its files is missing")
	s.contains(late.status(), "the directory for its files is missing")
	s.passDeadline()
	s.expectRun(1, queue.OutcomeTimedOut, "the directory for its files is missing")
	mended.say("core-signer", "please test")
	s.ok(os.Mkdir(s.directory, 0o700))
	s.wait(time.Minute)
	s.expectFiles(testsFile)
}

func TestHandoverOfAFileSurvivesACrash(t *testing.T) {
	for _, published := range []bool{false, true} {
		t.Run(fmt.Sprint(published), func(t *testing.T) {
			s := newSite(t, byFiles, "")
			s.openPull().write("core-signer", "please test")
			s.reconcileOnly()
			claim, _, err := s.bot.claimDue(s.Context(), store.JenkinsLane)
			s.ok(err)
			// All of a try but its record.
			h := must(s.bot.nextHandover(s.Context(), *claim))
			must(h.try(s.Context()))
			if published {
				s.expectFiles(testsFile)
			} else {
				staged := fmt.Sprintf(".pleasetest-%d-%d.tmp", h.row.ID, h.row.CreatedAt.UnixMilli())
				s.ok(os.Rename(filepath.Join(s.directory, testsFile), filepath.Join(s.directory, staged)))
			}
			s.restart(s.policy)
			s.wait(time.Minute)
			s.collect()
			s.wait(time.Minute)
			s.expectFiles()
			s.equal("requests", len(s.jenkins.Builds()), 1)
		})
	}
}

func TestHandoverIsDroppedWhenItIsNoLongerWanted(t *testing.T) {
	for name, change := range map[string]func(*site, thread, thread){
		"abort":     func(_ *site, pull, _ thread) { pull.say("core-signer", "abort") },
		"push":      func(s *site, pull, _ thread) { must(pull.Push(s.change("src/a.cc"))); s.settle() },
		"lost push": func(s *site, pull, _ thread) { s.deaf = true; must(pull.Push(s.change("src/a.cc"))) },
		"companion": func(s *site, _, other thread) { must(other.Push(s.change("src/a.cc"))) },
		"shadow":    func(s *site, _, _ thread) { s.restart(s.policy + "cms_bot: builder\nshadow: true\n") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, byAPI, "")
			s.answerWith(http.StatusServiceUnavailable)
			pull, other := s.openPull(), s.openPull()
			pull.say("core-signer", "please test with #2")
			s.expectRun(1, "", "not handed to Jenkins yet")
			change(s, pull, other)
			s.jenkins.Intercept(nil)
			s.wait(time.Minute)
			s.expectJobs()
			s.equal("ended", s.runByID(1).Ended(), true)
			s.contains(s.scrape(), `pleasetest_backlog_items{lane="jenkins"} 0`)
		})
	}
}

func TestHandoverNeverHappensWhileCMSBotIsInCharge(t *testing.T) {
	for name, keys := range map[string]string{"shadow": "cms_bot: builder\nshadow: true\n", "unadopted": "cms_bot: builder\n"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, byFiles, keys+nightly)
			pull := s.openPull()
			pull.say("core-signer", "please test")
			pull.say("core-signer", "abort")
			s.askForBuild()
			s.wait(time.Minute)
			s.expectRun(1, queue.OutcomeCancelled, "core-signer")
			s.expectFiles()
		})
	}
}

func TestHandoverRefusesAnUnsafeValue(t *testing.T) {
	s := newSite(t, byFiles, "")
	pull := s.openPull()
	pull.say("core-signer", "test parameters:\n- options = $HOME")
	pull.say("core-signer", "please test")
	s.contains(pull.result(), "not safe to give to the Jenkins jobs")
	s.expectFiles()
}

func TestHandoverEndsTheRunOnARefusal(t *testing.T) {
	s := newSite(t, strings.Replace(byAPI, "test: tests", "test: folder/gone", 1), "")
	pull := s.openPull()
	pull.say("core-signer", "please test")
	s.expectRun(1, queue.OutcomeInfraError, "404 Not Found for the job folder/gone")
	s.contains(pull.result(), "404 Not Found")
	if logged := fmt.Sprint(s.logs.All()); !strings.Contains(logged, "was refused") || strings.Contains(logged, fakejenkins.Token) {
		t.Errorf("the log: %s", logged)
	}
}

func TestHandoverAfterADoubtStartsExactlyOneBuild(t *testing.T) {
	for _, fate := range []string{"lost", "queued", "running", "ended"} {
		t.Run(fate, func(t *testing.T) {
			s := newSite(t, byAPI, "")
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
			s.openPull().say("core-signer", "please test")
			s.expectRun(1, "", "Jenkins does not answer")
			switch fate {
			case "running":
				s.jenkins.StartQueued()
			case "ended":
				s.jenkins.End(s.jenkins.Builds()[0], "SUCCESS")
			}
			s.restart(s.policy)
			s.wait(time.Minute)
			s.expectRun(1, "", "")
			s.equal("builds", len(s.jenkins.Builds()), 1)
			s.equal("sent again", posts.Load() > 1, fate == "lost")
		})
	}
}

func TestHandoverOfAnAbortEndsBeforeTheNextRequest(t *testing.T) {
	s := newSite(t, byAPI, "")
	pull := s.openPull()
	pull.say("core-signer", "please test")
	pull.say("core-signer", "abort")
	pull.say("core-signer", "please test")
	s.expectJobs("tests:cancelled", "abort")
	s.jenkins.End(s.jenkins.Builds()[1], "SUCCESS")
	s.wait(abortInterval)
	s.expectJobs("tests:cancelled", "abort:SUCCESS", "tests")

	pull.say("core-signer", "abort")
	pull.say("core-signer", "please test")
	s.wait(abortWait)
	s.equal("builds behind an abort job that never runs", len(s.jenkins.Builds()), 5)
}

func TestHandoverWithoutAnAbortJobStopsTheBuild(t *testing.T) {
	s := newSite(t, strings.Replace(byAPI, "abort: abort, ", "", 1), nightly)
	pull := s.openPull()
	pull.say("core-signer", "please test")
	s.askForBuild()
	s.settle()
	s.jenkins.StartQueued()
	s.jenkins.ForgetLeftItems()
	pull.say("core-signer", "abort")
	s.expectJobs("tests:ABORTED", "ib")
	admin := s.adminClient()
	must(api.Call[api.Done](s.Context(), admin, http.MethodPost, "runs/2/cancel", api.Reason{}))
	s.settle()
	s.expectJobs("tests:ABORTED", "ib:ABORTED")

	_, err := api.Call[api.StartedRun](s.Context(), admin, http.MethodPost, "runs", api.StartRun{Repository: "acme/widgets", Ref: "main"})
	s.contains(fmt.Sprint(err), "is handed to Jenkins, so it has no stages to run")
}

func TestHandoverToAHungJenkinsHoldsUpNoWrite(t *testing.T) {
	s := newSite(t, byAPI, "")
	asked, release := make(chan struct{}, 10), make(chan struct{})
	s.jenkins.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		asked <- struct{}{}
		<-release
		next.ServeHTTP(w, r)
	})
	pull := s.openPull()
	pull.write("core-signer", "please test")
	s.reconcileOnly()
	claim, _, err := s.bot.claimDue(s.Context(), store.JenkinsLane)
	s.ok(err)
	done := make(chan error)
	go func() { done <- s.bot.work(context.WithoutCancel(s.Context()), *claim) }()
	<-asked
	pull.say("core-signer", "+1")
	labels, mark := strings.Join(pull.View().Labels, " "), len(s.github.BotWrites(0))
	close(release)
	s.ok(<-done)
	s.equal("labels while Jenkins hung", labels, "core-approved fully-signed tests-started")
	s.equal("writes to GitHub for the hand-over", len(s.github.BotWrites(0)), mark)
	s.expectJobs("tests")
}

func TestHandoverOfAScheduledBuildWaitsForItsTag(t *testing.T) {
	s := newSite(t, byFiles, nightly)
	s.passSlots(0)
	mend := s.fail(http.MethodPost, "/git/refs")
	s.passSlots(2 * time.Hour)
	s.expectRun(1, "", "tag has not been made yet")
	s.expectFiles()
	mend()
	s.wait(time.Minute)
	s.expectFiles("properties-001-R1_2026-03-02-1100-el8.txt")
	given := s.jenkins.Builds()[0].Parameters
	s.equal("the tag", s.repo.Tag(given["RELEASE_NAME"]), s.repo.Tip("main"))
	s.equal("passed through", given["DOCKER_IMG"], "base")
	s.passDeadline()
	s.equal("state", s.allBuilds()[0].State, queue.OutcomeTimedOut)
}

func TestHandoverOfABuildEndsByItsResult(t *testing.T) {
	s := newSite(t, byAPI, nightly)
	for i, c := range []struct {
		result string
		want   queue.Outcome
	}{{"SUCCESS", queue.OutcomePassed}, {"UNSTABLE", queue.OutcomeFailed}, {"FAILURE", queue.OutcomeFailed}, {"ABORTED", queue.OutcomeCancelled}} {
		s.askForBuild()
		s.settle()
		s.answerWith(http.StatusBadGateway)
		s.wait(time.Minute)
		s.expectRun(int64(i+1), "", "cannot look at queue item")
		s.jenkins.Intercept(nil)
		s.jenkins.End(s.jenkins.Builds()[i], c.result)
		s.wait(time.Minute)
		s.expectRun(int64(i+1), c.want, fmt.Sprintf("build %d of the Jenkins job ib ended as %s", i+1, c.result))
	}
}

func TestHandoverAbortsARunThatCMSBotBegan(t *testing.T) {
	s := newSite(t, byFiles, "cms_bot: builder\n")
	pull := s.openPull()
	pull.say("core-signer", "please test for el9")
	s.advance(time.Second)
	began := fakejenkins.Build{Parameters: map[string]string{"PULL_REQUESTS": "acme/widgets#1", "CONTEXT_PREFIX": "cms/1", "ARCHITECTURE_FILTER": "el9"}}
	must(s.jenkins.Begin(s.repo, began, siteScript))
	s.ok(pull.AddLabels("builder", "core-pending", "tests-started"))
	s.wait(time.Minute)
	must(api.Call[api.Adoption](s.Context(), s.adminClient(), http.MethodPost, "adoptions/acme/widgets", nil))
	s.settle()
	s.expectFiles()
	pull.say("core-signer", "abort")
	s.expectFiles(abortFile + " el9")
}
