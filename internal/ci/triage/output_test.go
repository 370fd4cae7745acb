package triage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// printedJob is a failed job with that log and those reports.
func printedJob(log string, reports ...string) Result {
	collector := must.Get(report.NewReader(report.Patterns{})).Collect()
	collector.AddLog(strings.NewReader(log), len(reports) == 0)
	for _, text := range reports {
		collector.AddReport("r.xml", strings.NewReader(text))
	}
	return gpuJob("t", hip).with(func(r *Result) { r.Results = collector.Results().Clean(nil) })
}

const (
	gridFails = "[ RUN      ] S.a\na.cc:3: Failure\ngot 41\n"
	gridEnds  = "[  FAILED  ] S.a (0 ms)\n"
	gridJUnit = `<testsuite><testcase classname="S" name="a"><failure message="a.cc:3&#10;got 41"/></testcase></testsuite>`
)

func ctestLog(name, verdict, output string) string {
	return "1/1 Test #1: " + name + " ...***" + verdict + "    0.01 sec\n" + output
}

func TestAKnownFailureHidesNothingThatCameAfterIt(t *testing.T) {
	const known = gridFails + gridEnds
	entryJUnit := `<testsuite><testcase name="e"><failure message=""/><system-out>` + known + `</system-out></testcase></testsuite>`
	testXML := func(exit string) Result {
		return printedJob("", `<Site><Testing><Test Status="failed"><Name>e</Name><Results><NamedMeasurement name="Exit Value"><Value>`+exit+
			`</Value></NamedMeasurement><Measurement><Value>`+known+`</Value></Measurement></Results></Test></Testing></Site>`)
	}
	rule := strings.Repeat("-", 79) + "\n"
	catch2 := rule + "a\n" + rule + "a.cc:1\n" + strings.Repeat(".", 79) + "\n\na.cc:3: FAILED:\n  CHECK( 41 == 8 )\n\n"
	counted := func(failures string) Result {
		return printedJob("", strings.Replace(gridJUnit, "<testsuite>", `<testsuite failures="`+failures+`">`, 1))
	}
	goTest := func(last string) Result {
		return printedJob("", `{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Test":"TestA","Output":"a_test.go:3: got 41\n"}
{"Action":"fail","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Output":"`+last+`\n"}
{"Action":"fail","Package":"p"}`)
	}
	lit := func(found string) Result {
		return printedJob("******************** TEST 'p :: a.t' FAILED ********************\nExit Code: 1\n\n" +
			"a.t:2:10: error: CHECK: expected string not found in input\n<stdin>:1:1: note: scanning from here\n" + found + "\n")
	}
	for name, c := range map[string]struct{ here, there Result }{
		"a time-out that the report lacks":  {printedJob(ctestLog("e", "Timeout", known), entryJUnit), printedJob(ctestLog("e", "Failed", known), entryJUnit)},
		"that of an entry beside a report":  {printedJob(ctestLog("e", "Timeout", known), gridJUnit), printedJob(ctestLog("e", "Failed", known), gridJUnit)},
		"another exit value":                {testXML("23"), testXML("1")},
		"an exit in the case":               {printedJob(gridFails), printedJob(known)},
		"one in an entry of that case":      {printedJob(ctestLog("S.a", "Failed", gridFails)), printedJob(ctestLog("S.a", "Failed", known))},
		"one of Catch2":                     {printedJob(ctestLog("a", "Failed", catch2)), printedJob(ctestLog("a", "Failed", catch2+"test cases: 1 | 1 failed\n"))},
		"one after a brief verdict":         {printedJob(known), printedJob(known + "[==========] 2 tests from 1 test suite ran. (0 ms total)\n[  PASSED  ] 1 test.\n")},
		"a signal that the shell names":     {printedJob(known + "bash: line 1:  3710 Aborted    ./unit\n"), printedJob(known)},
		"one that make names":               {printedJob(known + "make: *** [Makefile:2: test] Aborted\n"), printedJob(known + "make: *** [Makefile:2: test] Error 1\n")},
		"one that cargo names":              {printedJob(known + "  process didn't exit successfully: `p` (signal: 6, SIGABRT: process abort signal)\n"), printedJob(known)},
		"a panic in TestMain":               {goTest("panic: no mesh"), goTest("FAIL")},
		"the same in a second program":      {printedJob(known + known), printedJob(known)},
		"the same in a second report":       {printedJob("", gridJUnit, gridJUnit), printedJob("", gridJUnit)},
		"an assertion that is only counted": {counted("2"), counted("1")},
		"another input of FileCheck":        {lit("cells 7"), lit("cells 41")},
	} {
		if r := Classify(evidence(c.here, c.there)); r.Concern() == NoConcern {
			t.Errorf("%s: accepted as %s", name, classes(r))
		}
		if r := Classify(evidence(c.there, c.there)); r.Concern() != NoConcern {
			t.Errorf("%s: without it, got %s with concern %q", name, classes(r), r.Concern())
		}
	}
}

func TestWhatARunnerSaysOfItsRunIsNoCause(t *testing.T) {
	for name, job := range map[string]func(n int) Result{
		"the preamble of ctest -V": func(n int) Result {
			return printedJob(fmt.Sprintf("    Start 1: e\n1: Test command: ./e --timeout 5\n1: Test timeout computed to be: 1500\n1: %d meshes\n1: %s\n%s",
				n, strings.ReplaceAll(gridFails+gridEnds, "\n", "\n1: "), ctestLog("e", "Failed", "")))
		},
		"gtest's count after a complaint": func(n int) Result {
			return printedJob(ctestLog("e", "Failed", fmt.Sprintf("cannot open the cache\n[==========] Running %d tests from 1 test suite.\n%s%d meshes\n", n, gridFails+gridEnds, n)))
		},
		"doctest's directory": func(n int) Result {
			return printedJob("", strings.Replace(gridJUnit, `"S"`, fmt.Sprintf(`"/jobs/%d/workspace/a.cc"`, n), 1))
		},
		"the line of a FileCheck": func(n int) Result {
			return printedJob("", fmt.Sprintf(`<testcase name="a"><failure>check:%d     X~~~ error: no match found</failure></testcase>`, n))
		},
	} {
		if r := Classify(evidence(job(5), job(4))); r.Concern() != NoConcern {
			t.Errorf("%s: got %s with concern %q", name, classes(r), r.Concern())
		}
	}
}

func TestAConsoleThatNamesNoPassShowsAFixByItsCounts(t *testing.T) {
	broken := printedJob("FAILED a.py::test_a - assert 41 == 8\n=== 1 failed, 2 passed in 0.1s ===\n")
	for totals, want := range map[string]string{"3 passed": "a.py::test_a:fixed", "2 passed": "", "2 passed, 1 skipped": ""} {
		mended := printedJob("=== " + totals + " in 0.1s ===\n").ending(ci.OutcomePassed)
		e := evidence(mended, broken)
		must.Equal(t, classes(Classify(e)), want)
		e.Builds[0].Confidential = true
		must.Equal(t, classes(Classify(e)), "")
	}
}

func TestACaseThatStillFailsInAnotherEntryIsNotFixed(t *testing.T) {
	r := Classify(evidence(ctestJob(true, "a", "a=got 41"), ctestJob(true, "a=got 41", "a=got 41")))
	must.Equal(t, classes(r), "S.a:also-in-ib e2:also-in-ib e1:fixed")
}

func TestAConsoleThatTheReleasedVersionDidNotReadIsNotCompared(t *testing.T) {
	const junit = `<testcase classname="a" name="test_a"><failure message="ValueError: 41 cells"/></testcase>`
	log := func(cause string) string { return "FAILED a.py::test_a - " + cause + "\n=== 1 failed in 0.1s ===\n" }
	old := printedJob("", junit).with(released)
	for cause, want := range map[string]Concern{"ValueError: 41 cells": ConcernNameOnly, "KeyError: 'mesh'": ConcernUnexplained} {
		r := Classify(evidence(printedJob(log(cause), junit), old))
		must.Equal(t, r.Concern(), want)
	}
	for cause, want := range map[string]string{"ValueError: 41 cells": ":also-in-ib?", "KeyError: 'mesh'": ":new"} {
		must.Equal(t, classes(Classify(evidence(brokenJob(cause).with(released), printedJob(log("ValueError: 41 cells"))))), want)
	}
}
