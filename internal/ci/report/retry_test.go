package report

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

func TestARetryMustShowThatWhatFailedHasPassed(t *testing.T) {
	read := func(log string) Results {
		c := must.Get(NewReader(Patterns{})).Collect()
		c.AddLog(strings.NewReader(log), true)
		return c.Results().Clean(nil)
	}
	gtest := func(name, word string) string {
		return "[ RUN      ] " + name + "\n[" + word + "] " + name + " (1 ms)\n"
	}
	const ok, failed, skipped = "       OK ", "  FAILED  ", "  SKIPPED "
	entry := func(output, result string) string {
		return "    Start 1: unit\n1/1 Test #1: unit .............................." + result + "    0.01 sec\n" + output
	}
	verbose := func(output, result string) string {
		return "test 1\n    Start 1: unit\n\n1: Test command: /unit\n1: " + strings.ReplaceAll(strings.TrimSpace(output), "\n", "\n1: ") +
			"\n1/1 Test #1: unit .............................." + result + "    0.01 sec\n"
	}
	both := gtest("S.A", ok) + gtest("S.B", failed)
	quiet := ".F   [100%]\n=== short test summary info ===\nFAILED t.py::test_b - assert 1 == 2\n1 failed, 1 passed in 0.03s\n"
	goTest := "--- FAIL: TestB (0.00s)\n    b_test.go:5: no\nFAIL\nFAIL\texample/b\t0.002s\nFAIL\n"
	for name, c := range map[string]struct{ first, retry, retried, missing string }{
		"passed":                      {both, gtest("S.A", ok) + gtest("S.B", ok), "S.B", ""},
		"failed again":                {both, both, "", ""},
		"skipped":                     {both, gtest("S.A", ok) + gtest("S.B", skipped), "", "S.B"},
		"replaced by another":         {both, gtest("S.A", ok) + gtest("S.C", ok), "", "S.B"},
		"nothing ran":                 {both, "up to date\n", "", "S.B"},
		"another failed first":        {both, gtest("S.A", failed), "", "S.B"},
		"no test had failed":          {"curl: (6) Could not resolve host\n", "done\n", "", ""},
		"its entry passed":            {entry(both, "***Failed"), entry("", "   Passed"), "S.B unit", ""},
		"its entry shows it skipped":  {verbose(both, "***Failed"), verbose(gtest("S.A", ok)+gtest("S.B", skipped), "   Passed"), "unit", "S.B"},
		"only counted":                {quiet, "..   [100%]\n2 passed in 0.02s\n", "t.py::test_b", ""},
		"only counted, and skipped":   {quiet, ".s   [100%]\n1 passed, 1 skipped in 0.02s\n", "", "t.py::test_b"},
		"only counted, and not there": {quiet, ".   [100%]\n1 passed in 0.02s\n", "", "t.py::test_b"},
		"tests that are not counted":  {goTest, "ok  \texample/b\t0.002s\n", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			results, problem := read(c.retry).After(read(c.first))
			must.Equal(t, strings.Join(lists.Map(results.Retried, func(c Case) string { return c.Test }), " "), c.retried)
			_, missing, _ := strings.Cut(problem, "passed: ")
			must.Equal(t, missing, c.missing)
			must.Equal(t, len(results.Problems) > 0, c.missing != "")
		})
	}
}
