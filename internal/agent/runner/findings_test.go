package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/agent/runner/gittest"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	goodReport = `<testsuite name="s"><testcase name="a"/></testsuite>`
	badReport  = `<testsuite name="s"><testcase name="b"><failure message="error: 2 is not 3"/></testcase></testsuite>`
	writeGood  = "echo '" + goodReport + "' >"
	writeBad   = "echo '" + badReport + "' >"
)

func (s *testServer) awaitResults(job *testJob) (result protocol.Result, results report.Results, log string) {
	s.t.Helper()
	result, log = s.awaitResult(job)
	s.with(func() { results = job.results })
	return result, results, log
}

func TestReportsDecideWhetherAScriptPassed(t *testing.T) {
	t.Parallel()
	up, s := gittest.New(t), newTestServer(t)
	sources := []protocol.Checkout{up.Checkout(up.Commit(up.Root, "refs/heads/main", map[string]string{"old.xml": goodReport + "\n"}))}
	outside := filepath.Join(t.TempDir(), "r.xml")
	must.OK(t, os.WriteFile(outside, []byte(goodReport), 0o600))
	start(t, newTestRunner(t, s.options()))
	for _, test := range []struct {
		script, patterns string
		tests            int
		detail           string
	}{
		{writeGood + "r.xml", "*.xml r.xml", 1, ""},
		{writeGood + "old.xml", "old.xml", 1, ""},
		{"mkdir -p a/b; ln -s .. a/loop; " + writeGood + "a/b/r.xml", "a/**/*.xml", 1, ""},
		{"mkdir a; ln -s a b; " + writeGood + "a/r.xml", "b", 1, ""},
		{"mkdir a; ln -s a b; " + writeGood + "a/r.xml", "b/*.xml", 1, ""},
		{writeGood + "../r.xml", "../r.xml", 1, ""},
		{writeGood + "r.xml", "r.xml *.tap", 1, "*.tap is missing"},
		{"true", "*.xml", 0, "*.xml is stale"},
		{": >r.xml", "r.xml", 0, "empty"},
		{"echo '<testsuite><testc' >r.xml", "r.xml", 0, "r.xml"},
		{writeBad + "r.xml", "r.xml", 1, "failed"},
		{writeBad + "r.xml; echo 'error: later'; exit 1", "r.xml", 1, "exit code 1: error: 2 is not 3"},
		{"echo 'a.c:1: error: no x'; exit 2", "r.xml", 0, "exit code 2: a.c:1: error: no x"},
		{"mkfifo r.xml", "r.xml", 0, "not a regular file"},
		{"mkfifo a", "a/*.xml", 0, "missing"},
		{"ln -s '" + outside + "' r.xml", "r.xml", 0, "cannot be read"},
		{"ln -s '" + filepath.Dir(outside) + "' a", "a/*.xml", 0, "cannot be read"},
		{"true", "../../log", 0, "nothing inside the workspace"},
		{writeGood + `r.xml; mkfifo "$PLEASETEST_NUMBERS"`, "r.xml", 1, "PLEASETEST_NUMBERS cannot be read"},
		{writeGood + `r.xml; ln -s ../../log "$PLEASETEST_SUMMARY"`, "r.xml", 1, "PLEASETEST_SUMMARY cannot be read"},
	} {
		result, results, _ := s.awaitResults(s.add(protocol.Assignment{Checkouts: sources, Script: test.script, Reports: strings.Fields(test.patterns)}))
		outcome := protocol.OutcomeFailed
		if test.detail == "" {
			outcome = protocol.OutcomePassed
		}
		if result.Outcome != outcome || !strings.Contains(result.Detail, test.detail) || results.Counts.Tests() != test.tests {
			t.Errorf("%s with %s: %s, %q, %+v", test.script, test.patterns, result.Outcome, result.Detail, results)
		}
	}
}

func TestAnEarlierStagesReportIsNotThisOnes(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	build := s.add(protocol.Assignment{Script: writeGood + "r.xml", Artifacts: []string{"r.xml"}})
	s.awaitResult(build)
	result, _ := s.awaitResult(s.add(protocol.Assignment{Script: "true", Inputs: s.inputFrom(build), Reports: []string{"r.xml"}}))
	must.Equal(t, result.Outcome, protocol.OutcomeFailed)
	must.Contain(t, result.Detail, "stale")
}

func TestAFailedTestInTheLogFailsAScriptThatExits0(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	const (
		fails  = "echo '[ RUN      ] s.a'; echo 'error: no sum'; echo '[  FAILED  ] s.a (0 ms)';"
		passes = "echo '[ RUN      ] s.a'; echo '[       OK ] s.a (0 ms)';"
		other  = "echo '---> test b had ERRORS';"
	)
	for _, test := range []struct{ script, reports, shows string }{
		{"(" + fails + " exit 1) || true", "", "its log shows a failed test, s.a;"},
		{fails + other, "", "its log shows failed tests, s.a and 1 more;"},
		{"echo '[ RUN      ] Sum.Exits'", "", "a failed test, Sum.Exits;"},
		{"echo '1/2 Test #1: a ...   Passed    0.01 sec'", "", "in its log ctest stopped after test 1 of 2;"},
		{"echo '1 failed, 2 passed in 0.04s'", "", "shows a failure: 1 failed, 2 passed in 0.04s;"},
		{fails + passes, "", ""},
		{other + writeGood + "r.xml", "r.xml", "a failed test, b;"},
		{fails + writeGood + "r.xml", "r.xml", ""},
		{passes + fails + writeGood + "r.xml", "r.xml", "a failed test, s.a;"},
	} {
		job := protocol.Assignment{Script: test.script, Reports: strings.Fields(test.reports)}
		result, results, _ := s.awaitResults(s.add(job))
		if test.shows == "" {
			must.Equal(t, result, passed)
			must.Equal(t, results.Counts, report.Counts{Passed: 1})
			continue
		}
		must.Equal(t, result.Outcome, protocol.OutcomeFailed)
		for _, part := range []string{"the script exited 0, but", test.shows, "ignore_log_failures"} {
			must.Contain(t, result.Detail, part)
		}
		if results.Fault(false) == "" {
			t.Errorf("%s: the results do not bear the failure out: %+v", test.script, results)
		}
		job.IgnoreLogFailures = true
		result, results, log := s.awaitResults(s.add(job))
		must.Equal(t, result, passed)
		must.Equal(t, results.Fault(false), "")
		must.Contain(t, log, "The log shows a failure, which does not count")
	}
	result, _ := s.awaitResult(s.add(protocol.Assignment{Script: writeBad + "r.xml", Reports: []string{"r.xml"}, IgnoreLogFailures: true}))
	must.Equal(t, result.Detail, "1 test failed")

	result, _ = s.awaitResult(s.add(protocol.Assignment{Script: `t() { test -e x && echo 2 passed in 1s && return; touch x; echo 1 failed, 1 passed in 1s; false; }
		t || t`}))
	must.Equal(t, result, passed)
	for optsOut, want := range map[bool]int{false: 1, true: 0} {
		_, results, _ := s.awaitResults(s.add(protocol.Assignment{Script: other + writeBad + "r.xml; false", Reports: []string{"r.xml"}, IgnoreLogFailures: optsOut}))
		must.Equal(t, len(results.Unreported), want)
	}

	s.with(func() { s.logLimit = 10 })
	result, _ = s.awaitResult(s.add(protocol.Assignment{Script: "seq 5000; sleep 0.1; echo \"---> test $KEY had ERRORS\"", Secrets: map[string]string{"KEY": "open-sesame"}}))
	must.Contain(t, result.Detail, "a failed test, ***;")
}

func TestATestThatDiesBeforeItsReportIsNamed(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	const dies = "echo '[ RUN      ] s.dies'; echo 'error: no device';"
	for _, test := range []struct {
		script   string
		outcome  protocol.Outcome
		problems int
	}{
		{dies + "exit 139", protocol.OutcomeFailed, 1},
		{dies, protocol.OutcomeFailed, 1},
		{dies + "sleep 60", protocol.OutcomeTimedOut, 1},
		{writeGood + "r.xml;" + dies + "exit 139", protocol.OutcomeFailed, 0},
	} {
		job := protocol.Assignment{Script: test.script, Reports: []string{"*.xml"}}
		if test.outcome == protocol.OutcomeTimedOut {
			job.TimeLimit = protocol.Duration(time.Second)
		}
		result, results, log := s.awaitResults(s.add(job))
		if result.Outcome != test.outcome || len(results.Failures) != 1 || len(results.Problems) != test.problems || !results.FromLog {
			t.Fatalf("%s: got %+v and %+v", test.script, result, results)
		}
		must.Equal(t, results.Failures[0].Test, "s.dies")
		must.Equal(t, strings.Split(log, "\n")[results.Failures[0].Line-1], "error: no device")
	}
}

func TestALogExplainsAFailure(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	job := protocol.Assignment{
		Script:      "echo GOOD one; echo 'error: no sum'; echo BAD two",
		LogPatterns: report.Patterns{Failed: []string{`^BAD (?P<test>\w+)`}, Passed: []string{`^GOOD (?P<test>\w+)`}},
	}
	job.Script += "; sleep 60"
	job.TimeLimit = protocol.Duration(time.Second)
	result, results, log := s.awaitResults(s.add(job))
	must.Equal(t, result.Outcome, protocol.OutcomeTimedOut)
	must.Equal(t, results.Failures[0].Test, "two")
	must.Equal(t, strings.Split(log, "\n")[results.Log.Line-1], "error: no sum")
}

func TestTheHeadlineIsFoundPastAFullLog(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	s.logLimit = 10
	start(t, newTestRunner(t, s.options()))
	result, _ := s.awaitResult(s.add(protocol.Assignment{Script: "seq 5000; sleep 0.1; echo 'sh: 1: nvcc: not found'; exit 127"}))
	must.Equal(t, result.Detail, "exit code 127: sh: 1: nvcc: not found")
}

func TestSecretsAreMaskedInAllResults(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	secret := "open-sesame-" + strings.Repeat("x", report.MaxExcerptBytes)
	_, results, log := s.awaitResults(s.add(protocol.Assignment{
		Secrets: map[string]string{"LONG": secret, "KEY": "tom&jerry"}, Reports: []string{"r.xml"},
		Script: `echo "<testsuite><testcase name='tom&amp;jerry'><failure message='error: key $LONG'/></testcase></testsuite>" >r.xml
			echo "with $KEY" >"$PLEASETEST_SUMMARY"; echo "$KEY 1" >"$PLEASETEST_NUMBERS"`,
	}))
	must.Equal(t, len(results.Failures), 1)
	failure := results.Failures[0]
	all := strings.Join(append(results.Problems, failure.Test, failure.Headline, failure.Excerpt, results.Summary, log), "\n")
	for name := range results.Numbers {
		all += name
	}
	must.Contain(t, all, "error: key ***")
	must.Contain(t, all, "with ***")
	if strings.Contains(all, "sesame") || strings.Contains(all, "jerry") {
		t.Errorf("a secret shows in:\n%s", all)
	}
}

func TestNoPartOfASecretOutlivesACutOrAQuotation(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	start(t, newTestRunner(t, s.options()))
	_, results, log := s.awaitResults(s.add(protocol.Assignment{
		Secrets: map[string]string{"KEY": "QQQQ-open-sesame", "ODD": "ZZ\"ZZ\tZZ\\ZZ", "OTHER": "Q-other-one"}, Reports: []string{"r.tap"},
		Script: `printf '1..1\nnot ok 1 a\n# error: %01987d%s\n# %0291d%s\n' 0 "$KEY" 0 "$KEY" >r.tap
			printf 'a = %s\nb %s\n' "$ODD" "$ODD" >"$PLEASETEST_NUMBERS"`,
	}))
	all := strings.Join(append(results.Problems, results.Failures[0].Headline, results.Failures[0].Excerpt, log), "\n")
	must.Contain(t, all, "0***…")
	must.Contain(t, all, "a = ***")
	if strings.Contains(all, "0Q") || strings.Contains(all, "ZZ") {
		t.Errorf("part of a secret shows in:\n%s", all)
	}
}

func TestAJobWhoseResultsAreLostHasNotPassed(t *testing.T) {
	t.Parallel()
	s := startWithFailingUploads(t)
	result, _ := s.awaitResult(s.add(protocol.Assignment{Script: writeGood + "r.xml", Reports: []string{"r.xml"}}))
	must.Equal(t, result.Outcome, protocol.OutcomeInfraError)
	must.Contain(t, result.Detail, "the results were not kept")
}

func TestTheBaselineLiesApartFromTheCheckout(t *testing.T) {
	t.Parallel()
	up, s := gittest.New(t), newTestServer(t)
	sources := []protocol.Checkout{up.Checkout(up.Root)}
	start(t, newTestRunner(t, s.options()))
	build := s.add(protocol.Assignment{Checkouts: sources, Artifacts: []string{"out"}, Script: "echo 42 >out"})
	s.awaitResult(build)

	baseline := &protocol.Baseline{Stages: []string{"build"}, Name: "main_1", Repository: sources[0].Repository, Inputs: s.inputFrom(build)}
	result, log := s.awaitResult(s.add(protocol.Assignment{Checkouts: sources, Baseline: baseline,
		Script: `test "$(cat "$PLEASETEST_BASELINE/out")" = 42; test ! -e out`}))
	must.Equal(t, result, passed)
	must.Contain(t, log, "artifacts of build from main_1")

	result, log = s.awaitResult(s.add(protocol.Assignment{Baseline: &protocol.Baseline{Stages: []string{"build"}},
		Script: `test "${PLEASETEST_BASELINE-unset}" = ""`}))
	must.Equal(t, result, passed)
	must.Contain(t, log, "No baseline")
}
