package report

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

func TestAReportThatProvesNothingIsAFault(t *testing.T) {
	const skipped = "1..1\nok 1 # SKIP no GPU\n"
	for _, c := range []struct {
		text string
		gpu  bool
		want string
	}{
		{"1..1\nok 1\n", true, ""},
		{skipped, false, ""},
		{skipped, true, "every test was skipped, so nothing ran on the GPU"},
		{"1..1\nnot ok 1\n", false, "1 test failed"},
		{"1..2\nok 1\n", false, "r: 2 tests were planned, and 1 ran"},
		{"", false, "r: the file is empty"},
		{`<testsuite tests="5"/>`, false, "r: the report has no tests"},
		{"<testsuite><testcase/>", false, "r: line 1: the XML is cut short"},
		{"hello", false, "r: the file is not " + formatNames() + ", and names no test"},
	} {
		collector := newReader(t, Patterns{}).Collect()
		collector.AddReport("r", strings.NewReader(c.text))
		if got := collector.Results().Fault(c.gpu); got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
	collector := newReader(t, Patterns{}).Collect()
	collector.AddReport("r", nil)
	must.Equal(t, collector.Results().Fault(false), "r: the report is missing")
}

func TestATestIsListedOnceWithAllItsCauses(t *testing.T) {
	collector := newReader(t, Patterns{}).Collect()
	collector.AddReport("r", strings.NewReader("1..5\nok a\nok b\nnot ok b\n# KeyError: x\nnot ok b\n# KeyError: x\nnot ok b\n# OSError: y\n"))
	collector.AddLog(strings.NewReader("before\nfatal: no remote\nafter\n---> test c had ERRORS\n"), false)
	r := collector.Results()
	if len(r.Failures) != 1 || len(r.Failures[0].Causes) != 2 || r.Counts != (Counts{Passed: 2, Failed: 3}) || !r.Passed.Has("a") || r.Passed.Has("b") {
		t.Errorf("got %+v", r)
	}
	if log := r.Log; log.Headline != "fatal: no remote" || log.Excerpt != "before\nfatal: no remote\nafter" || log.Line != 2 || r.FromLog {
		t.Errorf("got %+v", r.Log)
	}
}

func TestNumbers(t *testing.T) {
	good := map[string]float64{"peak memory": 1200, "time n=4": -1.5e3}
	for _, c := range []struct {
		text    string
		numbers map[string]float64
		problem string
	}{
		{"# note\npeak memory 1200\n\ntime n=4 = -1.5e3", good, ""},
		{"\ufeffpeak memory=1200\r\ntime n=4:\t-1500\r\n", good, ""},
		{`{"peak memory": 1200, "time n=4": -1500}`, good, ""},
		{"", nil, ""},
		{"a 1\nb NaN", map[string]float64{"a": 1}, `line 2: the value is not a finite`},
		{"a 1\na 2", map[string]float64{"a": 1}, `line 2: the name was given before, with another value: a 2`},
		{"a 1e999", nil, `line 1: the value is not a finite`},
		{"a 1,5", nil, `line 1: the value is not a finite`},
		{"a 12 MB", nil, `line 1: the value is not a finite`},
		{"a = 1 200", nil, `line 1: the value is not a finite`},
		{"12", nil, "line 1: write a name"},
		{"{\n\"a\": {\"b\": 1}}", nil, "line 2: "},
		{"{\"a\": 1,\n\"b\": NaN}", map[string]float64{"a": 1}, "line 2: broken JSON"},
		{`{"a": 1`, map[string]float64{"a": 1}, "broken JSON"},
		{strings.Repeat("\n", maxNumbersBytes+1), nil, "limit of 1 MiB"},
	} {
		collector := newReader(t, Patterns{}).Collect()
		collector.AddNumbers(strings.NewReader(c.text))
		r := collector.Results()
		if fault := r.Fault(false); !cmp.Equal(r.Numbers, c.numbers) || !strings.Contains(fault, c.problem) || (fault == "") != (c.problem == "") {
			t.Errorf("%.50q: got %v and %q", c.text, r.Numbers, fault)
		}
	}
}

func TestCleanMasksBeforeItCuts(t *testing.T) {
	mask := strings.NewReplacer("hunter2", "***").Replace
	pad := strings.Repeat("x", maxHeadlineBytes-5)
	got := Results{
		Counts:   Counts{Passed: -1},
		Failures: []Case{{Test: "a\nhunter2", Status: "odd", Finding: Finding{Headline: pad + "hunter2", Excerpt: "hun\x1b[0mter2\xff", Line: -4}}, {Test: "a ***"}},
		Passed:   append(append(NewTestSet("b"), NewTestSet("c", "b")...), 1),
		Problems: []string{"hunter2\u202e"},
		Numbers:  map[string]float64{"hunter2": 1, "nan": math.NaN()},
		Summary:  strings.Repeat("é", MaxSummaryBytes),
	}.Clean(mask)
	want := Results{
		Counts:   Counts{Failed: 1},
		Failures: []Case{{Test: "a ***", Status: Failed, Finding: Finding{Headline: pad + "***", Excerpt: "***\ufffd"}}},
		Passed:   NewTestSet("b", "c"),
		Problems: []string{"***"},
		Numbers:  map[string]float64{"***": 1},
		Summary:  strings.Repeat("é", MaxSummaryBytes/2-2) + safetext.Ellipsis,
	}
	must.Equal(t, got, want)
}

func TestATestThatDiedExplainsTheLogBetterThanMakeDoes(t *testing.T) {
	collector := newReader(t, Patterns{}).Collect()
	collector.AddLog(strings.NewReader("make: *** [a] Error 1\n[ RUN      ] A.b\nhipErrorNoDevice\n"), false)
	must.Equal(t, collector.Results().Log.Headline, "hipErrorNoDevice")
}

func TestAGtestProgramThatStopsBetweenTestsIsAProblem(t *testing.T) {
	const start = "[==========] Running 2 tests from 1 test suite.\n[ RUN      ] A.a\n[       OK ] A.a (0 ms)\n"
	const rest = "[ RUN      ] A.b\n[       OK ] A.b (0 ms)\n[==========] 2 tests from 1 test suite ran. (0 ms total)\n"
	const stopped = "r.log: gtest stopped before 1 of its tests"
	for log, want := range map[string]string{start: stopped, start + start + rest: stopped, start + rest: "", start + "[ RUN      ] A.b\n": ""} {
		c := new(Reader).Collect()
		c.AddReport("r.log", strings.NewReader(log))
		if got := strings.Join(c.Results().Problems, "; "); got != want {
			t.Errorf("%q gives %q, want %q", log, got, want)
		}
	}
}

func TestAFailureThatOnlyTheTotalsCountIsAProblem(t *testing.T) {
	for suite, problems := range map[string]int{
		`failures="1"><testcase name="a"/>`:                          1,
		`errors="10"><testcase name="a"/>`:                           1,
		`failures="0" errors=""><testcase name="a"/>`:                0,
		`failures="1"><testcase name="a"><failure/></testcase>`:      0,
		`failures="1"><testcase name="a"><flakyFailure/></testcase>`: 0,
	} {
		c := new(Reader).Collect()
		c.AddReport("r.xml", strings.NewReader("<testsuite "+suite+"</testsuite>"))
		if got := c.Results().Problems; len(got) != problems {
			t.Errorf("%s gives %q", suite, got)
		}
	}
}
