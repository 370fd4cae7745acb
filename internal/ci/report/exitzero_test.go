package report

import (
	"fmt"
	"strings"
	"testing"
)

// gtestLog is a run of a program. A name that ends in ! fails, and in * kills the program.
func gtestLog(names ...string) string {
	log, failed := fmt.Sprintf("[==========] Running %d tests from 1 test suite.\n", len(names)), ""
	for _, marked := range names {
		name := strings.TrimRight(marked, "!*")
		switch log += "[ RUN      ] " + name + "\n"; marked[len(name):] {
		case "*":
			return log + "Segmentation fault\n"
		case "!":
			log += "a.cc:1: Failure\n[  FAILED  ] " + name + " (0 ms)\n"
			failed += "[  FAILED  ] " + name + "\n"
		default:
			log += "[       OK ] " + name + " (0 ms)\n"
		}
	}
	return log + fmt.Sprintf("[==========] %d tests from 1 test suite ran. (0 ms total)\n[  PASSED  ] 1 test.\n", len(names)) + failed
}

func inGtest(output string) string {
	return strings.Replace(gtestLog("Outer.prints", "Outer.next"), "[       OK ]", output+"[       OK ]", 1)
}

func labelled(label, output string) string {
	return label + strings.ReplaceAll(strings.TrimSuffix(output, "\n"), "\n", "\n"+label) + "\n"
}

// ctestLog is a try of one test under -V.
func ctestLog(number int, name, result, output string) string {
	return fmt.Sprintf("    Start %d: %s\n%s1/1 Test #%[1]d: %[2]s ....%[4]s    0.01 sec\n", number, name, labelled(fmt.Sprint(number, ": "), output), result)
}

func scramLog(name, output, result string) string {
	return fmt.Sprintf("===== Test %q ====\n%s\n---> test %[1]s %[3]s\n", name, output, result)
}

func pytestLog(root, body, totals string) string {
	return "===== test session starts =====\nrootdir: " + root + "\n" + body + "\n===== " + totals + " in 0.12s =====\n"
}

func cargoLog(program, body, result string) string {
	return "     Running unittests src/lib.rs (target/" + program + ")\n\nrunning 1 test\n" + body + "\n\ntest result: " + result + ". 1 passed\n"
}

const (
	ctestPassed, ctestFailed = "   Passed", "***Failed"
	filtered                 = "Note: Google Test filter = A.*\n"
	goFails                  = "=== RUN   TestA\n--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tex/a\t0.1s\n"
	goPasses                 = "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\nok  \tex/a\t0.1s\n"
)

var (
	pytestFails = pytestLog("/p", "collected 2 items\na.py .F  [100%]\nFAILED a.py::test_b - assert 0", "1 failed, 1 passed")
	cargoFails  = cargoLog("a", "test sum ... FAILED", "FAILED")
)

// failingLogs are each runner's way of saying that a test failed, with what the job's reason must hold.
var failingLogs = map[string]struct{ log, want string }{
	"gtest":              {gtestLog("A.a", "A.b!"), "a failed test, A.b;"},
	"gtest crash":        {gtestLog("A.a*", "A.b"), "a failed test, A.a;"},
	"gtest stopped":      {"[==========] Running 3 tests from 1 test suite.\n", "gtest stopped before 3"},
	"gtest tail":         {"[  FAILED  ] 1 test, listed below:\n[  FAILED  ] A.b\n", "a failed test, A.b;"},
	"gtest fixture":      {gtestLog("A.a") + "[  FAILED  ] A: SetUpTestSuite or TearDownTestSuite\n", "a failed test, A;"},
	"gtest environment":  {gtestLog("A.a") + "[  FAILED  ] 0 tests, listed below:\n", "0 tests"},
	"ctest":              {ctestLog(1, "a", ctestFailed, "") + "0% tests passed, 1 tests failed out of 1\nThe following tests FAILED:\n\t  1 - a (Failed)\n", "a failed test, a;"},
	"ctest pattern":      {"1/1 Test #1: a ...***Failed  Required regular expression not found. Regex=[x\n]  0.41 sec\n", "a failed test, a;"},
	"ctest pattern word": {"1/1 Test #1: a ...***Failed  Error regular expression found in output. Regex=[Skipped]  0.41 sec\n", "a failed test, a;"},
	"ctest tail":         {"The following tests FAILED:\n\t 12 - a (Failed)   gpu\n\t 19 - b (SEGFAULT)\n", "failed tests, a and 1 more;"},
	"ctest totals":       {"50% tests passed, 1 tests failed out of 2\n", "50%"},
	"ctest killed":       {"    Start 1: a\n", "a failed test, a;"},
	"scram":              {scramLog("a", "", "had ERRORS"), "a failed test, a;"},
	"pattern":            {"BAD a\n", "a failed test, a;"},
	"pytest":             {pytestFails, "a failed test, a.py::test_b;"},
	"pytest error":       {pytestLog("/p", "", "3 passed, 1 error"), "1 error"},
	"pytest crash":       {"===== test session starts =====\nFatal Python error: Aborted\n", "no result follows"},
	"pytest -q":          {"1 failed, 2 passed, 1 xfailed, 1 rerun in 0.04s\n", "1 failed"},
	"go":                 {"--- FAIL: TestA (0.00s)\nFAIL\n", "TestA"},
	"go build":           {"FAIL\tex/c [build failed]\n", "ex/c"},
	"go -json":           {goEvents("fail TestA", "fail -"), "TestA"},
	"cargo":              {cargoFails, "a failed test, sum;"},
	"cargo crash":        {"     Running tests/a.rs (target/a)\n\nrunning 2 tests\n", "no result follows"},
	"unittest":           {"Ran 2 tests in 0.001s\n\nFAILED (failures=1)\n", "failures=1"},
	"tap":                {"1..2\nnot ok 1 - a\nok 2 - a\n", "not ok 1"},
	"tap bail out":       {"Bail out! no GPU\n", "no GPU"},
	"prove":              {"t/a.t (Wstat: 256 (exited 1) Tests: 3 Failed: 1)\nResult: FAIL\n", "t/a.t"},
	"lit":                {"FAIL: S :: a.mlir (2 of 2)\n", "a.mlir"},
	"bazel":              {"//s:a    FAILED in 17.2s\n", "//s:a"},
	"acutest":            {"Test a...    [ FAILED ]\n", "a failed test, a;"},
	"catch2":             {"test cases: 3 | 2 passed | 1 failed\n", "1 failed"},
	"doctest":            {"[doctest] test cases: 3 | 2 passed | 1 failed | 0 skipped\n", "1 failed"},
	"boost":              {"*** 1 failure is detected in the test module \"m\"\n", "1 failure"},
	"cppunit":            {"!!!FAILURES!!!\n", "FAILURES"},
	"automake":           {"# FAIL:  1\n", "FAIL"},
	"meson":              {"Fail:               2   \n", "Fail"},
	"jest":               {"Tests:       1 failed, 2 passed, 3 total\n", "1 failed"},
	"maven":              {"[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 0\n", "Failures: 1"},
	"nextest":            {"     Summary [   0.021s] 3 tests run: 2 passed, 1 failed, 0 skipped\n", "1 failed"},
}

func faultOfLog(t *testing.T, log string) string {
	t.Helper()
	reader := newReader(t, Patterns{Failed: []string{`^BAD (?P<test>\S+)`}, Passed: []string{`^GOOD (?P<test>\S+)`}})
	_, fault := Results{FromLog: true}.CheckLog(reader.Collect().AddLog(strings.NewReader(log), true))
	return fault
}

func TestAFailureCountsUnlessItIsInsideATestThatPassed(t *testing.T) {
	passing := map[string]func(string) string{
		"gtest":    inGtest,
		"ctest -V": func(output string) string { return ctestLog(7, "outer", ctestPassed, output) },
		"scram":    func(output string) string { return scramLog("outer", output, "succeeded") },
		"pytest":   func(output string) string { return pytestLog("/outer", output, "1 passed, 1 xfailed, 1 rerun") },
		"cargo":    func(output string) string { return cargoLog("outer", output, "ok") },
		"go -v": func(output string) string {
			return "=== RUN   TestOuter\n" + output + "--- PASS: TestOuter (0.00s)\nPASS\nok  \tex/outer\t0.1s\n"
		},
	}
	// A run that never ends cannot be told from the one around it.
	unclear := map[string]string{"pytest crash": "pytest", "cargo crash": "cargo"}
	for name, failing := range failingLogs {
		if got := faultOfLog(t, failing.log); !strings.Contains(got, failing.want) || !strings.Contains(got, "ignore_log_failures") {
			t.Errorf("%s: got %q, want %q", name, got, failing.want)
		}
		for outer, wrap := range passing {
			if got := faultOfLog(t, wrap(failing.log)); got != "" && unclear[name] != outer {
				t.Errorf("%s inside %s: %s", name, outer, got)
			}
			otherProgram := strings.ReplaceAll(failing.log, "A.a", "A.z")
			for _, log := range []string{failing.log + wrap(""), wrap("") + failing.log, failing.log + wrap(otherProgram)} {
				if faultOfLog(t, log) == "" {
					t.Errorf("%s beside %s passes:\n%s", name, outer, log)
				}
			}
		}
	}
}

func TestHonestPasses(t *testing.T) {
	failedTry := "    Start 1: a\n1/1 Test #1: a ....***Failed    0.01 sec\n"
	for name, log := range map[string]string{
		"gtest again":           gtestLog("A.a", "A.b!") + gtestLog("A.a", "A.b"),
		"gtest third try":       gtestLog("A.a!", "A.b") + gtestLog("A.a!", "A.b") + gtestLog("A.a", "A.b"),
		"gtest filtered":        gtestLog("A.a", "A.b!", "B.c") + gtestLog("C.c") + filtered + gtestLog("A.a", "A.b"),
		"gtest only the failed": gtestLog("A.a", "A.b!") + gtestLog("A.b"),
		"gtest after a crash":   gtestLog("A.a*", "A.b") + gtestLog("A.a", "A.b"),
		"gtest fixture again":   gtestLog("A.a") + "[  FAILED  ] A: SetUpTestSuite or TearDownTestSuite\n" + gtestLog("A.a"),
		"gtest bare lines":      "[  FAILED  ] A.b (1 ms)\n[       OK ] A.b (1 ms)\n",
		"gtest untagged ranks":  "[ RUN      ] A.a\n[ RUN      ] A.a\n[       OK ] A.a (0 ms)\n[ RUN      ] A.b\n[       OK ] A.a (0 ms)\n[       OK ] A.b (0 ms)\n",
		"gtest long output":     "[ RUN      ] A.a\n" + strings.Repeat(".", 3*maxLineBytes-30) + "[       OK ] A.a (0 ms)\r\n",
		"gtest quoted":          "+ grep -c [ RUN      ] log\ngrep '[  FAILED  ] ' log\nprintf(\"[ RUN      ] %s\", name);\n",
		"ctest until-pass":      failedTry + gtestLog("A.b!") + "    Start 1: a\n    Test #1: a ....   Passed    0.01 sec\n100% tests passed, 0 tests failed out of 1\n",
		"ctest -V until-pass":   ctestLog(1, "a", ctestFailed, gtestLog("A.b*")) + ctestLog(1, "a", ctestPassed, ""),
		"ctest --rerun-failed":  "Test project /b\n" + failingLogs["ctest"].log + "Test project /b\n" + ctestLog(1, "a", ctestPassed, ""),
		"ctest after a kill":    "    Start 1: a\n" + ctestLog(1, "a", ctestPassed, ""),
		"ctest with ranks":      ctestLog(1, "a", ctestPassed, labelled("[1,0]<stdout>:", gtestLog("A.b!"))),
		"ctest skips":           ctestLog(1, "a", "***Skipped", gtestLog("A.b!")),
		"scram again":           scramLog("a", gtestLog("A.b!"), "had ERRORS") + scramLog("a", "", "succeeded"),
		"pattern again":         "BAD a\nGOOD a\n",
		"pytest again":          pytestFails + pytestLog("/p", "collected 2 items\na.py ..  [100%]", "2 passed"),
		"pytest -v again":       pytestFails + pytestLog("/p", "a.py::test_b PASSED  [100%]", "1 passed"),
		"pytest --lf":           pytestFails + pytestLog("/p", "run-last-failure: rerun previous 1 failure", "1 passed, 1 deselected"),
		"pytest prints totals":  pytestLog("/p", "collected 3 items / 1 deselected / 2 selected\n=== 1 failed in 0.1s ===", "2 passed, 1 deselected"),
		"gtest traced again":    "+ ./a\n" + gtestLog("A.b!") + "+ env X=/y ./a -v\n" + gtestLog("A.b"),
		"pytest collects":       pytestLog("/p", "", "3/4 tests collected (1 deselected)") + pytestLog("/p", "", "no tests ran"),
		"go again":              goFails + goPasses,
		"go -v after a crash":   "=== RUN   TestA\nFAIL\tex/a\t0.1s\n" + goPasses,
		"go -json again":        goEvents("fail TestA", "fail -", "output TestA [  FAILED  ] A.b (0 ms)", "pass TestA", "pass -"),
		"cargo again":           cargoFails + cargoLog("a", "test sum ... ok", "ok"),
		"unittest -v again":     "FAIL: test_a (m.C.test_a)\nFAILED (failures=1)\ntest_a (m.C.test_a) ... ok\nOK\n",
		"tap again":             "1..2\nnot ok 1 a\nok 2 b\nok 1 a\nok 2 b\n1..2\n",
		"prove again":           failingLogs["prove"].log + "t/a.t .. ok\nResult: PASS\n",
		"bazel flaky":           "INFO: Analyzed target //s:a\n" + gtestLog("A.b!") + "//s:a  FLAKY, failed in 1 out of 2 in 0.1s\nExecuted 1 out of 1 test: 1 test passes.\n",
		"expected failures":     "not ok 1 - a # TODO later\ntest cases: 2 | 1 passed | 1 failed as expected\n3 passed, 1 xfailed in 0.1s\nXFAIL: S :: a (1 of 1)\n",
		"no failures":           "# FAIL:  0\nFail:   0\n[doctest] test cases: 3 | 3 passed | 0 failed | 0 skipped\nt/a.t (Wstat: 0 Tests: 3 Failed: 0)\n",
		"prose":                 "running 3 tests\nFAIL\nnot ok to use this flag\nerror: retrying\nFAILED: a.o\n-- Performing Test X - Failed\n",
	} {
		if got := faultOfLog(t, log); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAnotherTestsPassExcusesNothing(t *testing.T) {
	const header, closing = "[==========] Running 1 test from 1 test suite.\n", "[==========] 1 test from 1 test suite ran.\n"
	const run, ok, failed = "[ RUN      ] A.b\n", "[       OK ] A.b (0 ms)\n", "[  FAILED  ] A.b (0 ms)\n"
	for name, log := range map[string]string{
		"gtest other program":     gtestLog("A.a", "A.b!") + gtestLog("A.c", "A.b"),
		"gtest larger program":    gtestLog("A.b!") + gtestLog("A.b", "A.c"),
		"gtest smaller program":   gtestLog("A.a", "A.b!", "A.c") + gtestLog("A.a", "A.b"),
		"gtest failed last":       gtestLog("A.b") + gtestLog("A.b!"),
		"gtest rest never ran":    gtestLog("A.a*", "A.b") + filtered + gtestLog("A.a"),
		"gtest then skipped":      run + failed + run + "[  SKIPPED ] A.b (0 ms)\n",
		"gtest repeat":            gtestLog("A.b!") + "Repeating all tests (iteration 2) . . .\n" + gtestLog("A.b"),
		"gtest other rank":        labelled("0: ", gtestLog("A.b!")) + labelled("1: ", gtestLog("A.b")),
		"gtest untagged ranks":    run + run + failed + ok,
		"gtest late rank":         header + run + failed + header + run + ok + closing + closing + "[  FAILED  ] A.b\n",
		"gtest beside another":    header + header + "[ RUN      ] C.d\n" + run + failed + closing + "[       OK ] C.d (0 ms)\n" + closing,
		"gtest ends after":        header + "[ RUN      ] C.d\n" + header + run + failed + "[       OK ] C.d (0 ms)\n" + closing + closing + "[  FAILED  ] A.b\n",
		"gtest between two tries": gtestLog("C.d*") + gtestLog("A.b!") + gtestLog("C.d"),
		"gtest then ctest":        run + failed + ctestLog(1, "a", ctestPassed, run+ok),
		"ctest other entry":       ctestLog(1, "a", ctestFailed, gtestLog("A.b!")) + ctestLog(2, "b", ctestPassed, gtestLog("A.b")),
		"ctest same name":         ctestLog(1, "a", ctestFailed, "") + ctestLog(2, "a", ctestPassed, ""),
		"ctest other project":     "Test project /a\n" + ctestLog(1, "a", ctestFailed, "") + "Test project /b\n" + ctestLog(1, "a", ctestPassed, ""),
		"ctest other's output":    ctestLog(1, "a", ctestFailed, "") + ctestLog(2, "b", ctestPassed, ctestLog(1, "a", ctestPassed, "")),
		"ctest killed elsewhere":  "Test project /a\n    Start 1: a\nTest project /b\n" + ctestLog(1, "a", ctestPassed, ""),
		"ctest only listed":       failingLogs["ctest"].log + "\t  2 - b (Failed)\n" + ctestLog(1, "a", ctestPassed, ""),
		"ctest beside gtest":      "    Start 1: a\n" + gtestLog("A.b!") + "1/1 Test #1: a ....   Passed    0.01 sec\n",
		"scram other package":     ">> Entering Package A\n" + scramLog("a", "", "had ERRORS") + ">> Entering Package B\n" + scramLog("a", "", "succeeded"),
		"pattern other name":      "BAD a\nGOOD b\n",
		"pytest other root":       pytestFails + pytestLog("/q", "a.py::test_b PASSED", "1 passed"),
		"pytest other file":       pytestFails + pytestLog("/p", "collected 2 items\nb.py ..  [100%]", "2 passed"),
		"pytest selection":        pytestFails + pytestLog("/p", "collected 2 items / 1 deselected / 1 selected\na.py .  [100%]", "1 passed"),
		"pytest --lf of another":  pytestFails + strings.ReplaceAll(pytestFails, "a.py", "b.py") + pytestLog("/p", "run-last-failure: rerun previous 1 failure", "1 passed"),
		"pytest then a tail":      pytestFails + "=== 2 passed in 0.1s ===\n",
		"gtest named programs":    "./on_cuda\n" + gtestLog("A.b!") + "+ mpirun ./on_cpu\n" + gtestLog("A.b"),
		"pytest ranks":            pytestLog("/p", pytestFails, "2 passed"),
		"go other package":        goFails + strings.ReplaceAll(goPasses, "ex/a", "ex/b"),
		"go other test":           goFails + strings.ReplaceAll(goPasses, "TestA", "TestB"),
		"go unnamed tests":        goFails + "ok  \tex/a\t0.1s\n",
		"go no tests":             goFails + "ok  \tex/a\t0.1s [no tests to run]\n",
		"go parallel":             "=== RUN   TestA\n=== RUN   TestB\n--- FAIL: TestB (0.00s)\n--- PASS: TestA (0.00s)\nFAIL\n",
		"cargo other program":     cargoFails + cargoLog("b", "test sum ... ok", "ok"),
		"tap other program":       "1..2\nnot ok 1 setup\nok 2 a\n1..2\nok 1 setup\nok 2 b\n",
		"tap without names":       "1..1\nnot ok 1\n1..1\nok 1\n",
		"tap then skipped":        "1..1\nnot ok 1 a\n1..1\nok 1 a # SKIP\n",
		"catch2 other program":    "test cases: 3 | 2 passed | 1 failed\nAll tests passed (3 assertions in 3 test cases)\n",
		"too many to hold":        strings.Repeat("BAD a\n", maxHeldFailures+1) + "GOOD a\n",
	} {
		if faultOfLog(t, log) == "" {
			t.Errorf("%s passes:\n%.2000s", name, log)
		}
	}
}

func TestAReportHidesNoFailure(t *testing.T) {
	const ctest = `<testsuite><testcase name="a"/><testcase name="b" status="notrun"><skipped message=%q/></testcase></testsuite>`
	for text, want := range map[string]string{
		fmt.Sprintf(ctest, "Unable to find executable"):                       "1 test failed",
		fmt.Sprintf(ctest, "Fixture dependency failed"):                       "1 test failed",
		fmt.Sprintf(ctest, "SKIP_RETURN_CODE=77"):                             "",
		"1..1\n    not ok 1\nok 1 a\n":                                        "1 test failed",
		"1..2\nok 1 a {\n    not ok 1\n}\nok 2 b\n":                           "1 test failed",
		"1..2\nnot ok 1 a # TODO {\n    not ok 1\n}\nok 2 b\n":                "",
		"1..1\n        not ok 1\n    not ok 1 # TODO\nok 1 a\n":               "",
		"1..1\n        not ok 1\n    ok 1\n    ok 2 # SKIP\nok 1 a\n":         "1 test failed",
		"1..1\nok 1 a {\n    not ok 1 # TODO {\n        not ok 1\n    }\n}\n": "",
		"1..3\nok 1\nok 1\nok 2\n":                                            "1 test failed",
		"1..1\nok 1\n1..1\nok 1\n":                                            "",
		gtestLog("A.a") + "1 failed in 0.1s\n":                                "r: line 6 shows a failure: 1 failed in 0.1s",
		gtestLog("A.a!") + gtestLog("A.a"):                                    "",
	} {
		collector := newReader(t, Patterns{}).Collect()
		collector.AddReport("r", strings.NewReader(text))
		if got := collector.Results().Fault(false); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
