package report

import "testing"

// A log may lack its start or its end, as after `| tail` or `| grep`, or be of an older runner.
func TestPartsOfConsoles(t *testing.T) {
	oneFailed := func(failure string) wantedLog {
		return wantedLog{counts: Counts{Failed: 1}, failures: []string{failure}}
	}
	for log, want := range map[string]wantedLog{
		"Test adds...   [   OK   ]\n": {counts: Counts{Passed: 1}},

		"TEST CASE:  bins\n\na.cc(5): ERROR: CHECK( n == 8 ) is NOT correct!\n":             oneFailed("failed bins | n == 8"),
		"1) test: Bins::fill (F) line: 9 a.cc\nassertion failed\n- Expression: n\n":         oneFailed("failed Bins::fill | a.cc:9: assertion failed"),
		"FAIL: test_a (m.T)\nTraceback (most recent call last):\nAssertionError: 2 != 3\n":  oneFailed("failed m.T.test_a | 2 != 3"),
		"t.py::test_a FAILED [100%]\n=== FAILURES ===\n___ test_a ___\nE   assert 1 == 2\n": oneFailed("failed t.py::test_a | 1 == 2"),

		"=== FAILURES ===\n___ test_a ___\nE   assert 1 == 2\n___ test_b ___\nE   KeyError: 3\n": {
			counts: Counts{Failed: 2}, failures: []string{"failed test_a | 1 == 2", "failed test_b | KeyError"},
		},
		"0% tests passed, 2 tests failed out of 2\nThe following tests FAILED:\n\t1 - a (Exit code 0xc0000135\n)\n\t2 - b (Failed)\n": {
			counts: Counts{Failed: 2}, failures: []string{"failed a | -", "failed b | -"},
		},
		"0% tests passed, 2 tests failed out of 2\nThe following tests FAILED:\n\t1 - a (Failed)\n": {
			counts: Counts{Failed: 1}, failures: []string{"failed a | -"}, problem: "2 tests failed",
		},
		"a.cc:3: Failure\nFailed\nno card\n[  FAILED  ] Card: SetUpTestSuite or TearDownTestSuite\n": {
			counts: Counts{Errored: 1}, failures: []string{"errored Card | no card"},
		},
	} {
		t.Run("", func(t *testing.T) { want.check(t, resultsOfLog(t, "", log)) })
	}
}
