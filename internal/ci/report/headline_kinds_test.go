package report

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// quiet is output that goes on for some lines without an error.
func quiet(lines int) string { return strings.Repeat("Compiling the next unit\n", lines) }

func TestKnownMessagesOutrankOtherErrors(t *testing.T) {
	for _, cause := range []string{
		"F20260102 10:11:12.131415 901 pool.cc:18] Check failed: size > 0 (0 vs. 0)",
		"F0102 10:11:12.131415     901 pool.cc:18] the pool is closed",
		"[pool.cc:18] Check failed: ptr != nullptr",
		"[E102 10:11:12.131415161 ProcessGroupNCCL.cpp:9] [Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=1)",
		"Jan 02 10:11:12 n7 kernel: NVRM: Xid (PCI:0000:01:00): 48, pid=7, An uncorrectable double bit error",
		"(Worker pid=31) ERROR 05-23 09:31:47 [core.py:396] ValueError: no room for the cache",
		"[app] 2026-01-02 10:11:12,131 - ERROR - KeyError: 'rate'",
		`mesh.cc(9): fatal error: in "mesh/load": critical check n > 0 has failed [0 <= 0]`,
		"mesh.cc:9: FATAL ERROR: REQUIRE( n > 0 ) THREW exception",
		"mesh.c:9: n > 0... failed",
		"[ERROR] /src/Mesh.java:[9,4] cannot find symbol",
		"src/mesh.ts(9,4): error TS2304: Cannot find name 'n'.",
		"mesh.py:9:80: E501 line too long (93 > 79 characters)",
		"9:4  error  'n' is not defined  no-undef",
		"Failed asserting that 3 is identical to 4.",
		"** (KeyError) key :n not found",
		"Mesh::LoadError: no cells",
	} {
		must.Equal(t, logHeadline(t, "error: optional plugin failed\n"+cause+"\n\nRuntimeError: see above\n"), cause)
	}
}

func TestAMessageOnTheNextLinesIsJoined(t *testing.T) {
	for log, want := range map[string]string{
		"AssertionError: \nArrays are not equal\n\nmore":                                          "AssertionError: Arrays are not equal",
		"E   AssertionError: \nE   Arrays are not equal\nE   \nE   more":                          "AssertionError: Arrays are not equal",
		"a.cc:3: Failure\nFailed\nthe mesh is open\n\nmore":                                       "a.cc:3: Failed the mesh is open",
		"a.cc:3: Failure\nExpected: (n) > (0), actual: 0 vs 0\nwrong cell count\nmore":            "a.cc:3: Expected: (n) > (0), actual: 0 vs 0 wrong cell count",
		"a.cc:3: Failure\nFailed\na.cc:4: Failure\nFailed":                                        "a.cc:3: Failed",
		"thread 'a' (7) panicked at a.rs:3:1:\nno cells\nnote: run with":                          "thread 'a' (7) panicked at a.rs:3:1: no cells",
		"assertion failed\n- Expression: n > 0\nmore":                                             "assertion failed - Expression: n > 0",
		"a.cc:3: ERROR: CHECK( n > 0 ) is NOT correct!\n  values: CHECK( 0 > 0 )\n\nmore":         "a.cc:3: ERROR: CHECK( n > 0 ) is NOT correct! values: CHECK( 0 > 0 )",
		"[ERROR] COMPILATION ERROR : \n[INFO] ----":                                               "[ERROR] COMPILATION ERROR :",
		"    def f():\n        '''Gives an error: none'''\n>       g()\nE       Failed: no cells": "Failed: no cells",
	} {
		must.Equal(t, logHeadline(t, log), want)
	}
}

func TestAFailureInPlainWordsHasARank(t *testing.T) {
	for _, line := range []string{
		"expected 8, got 41", "3 values differ", "sum: 41 != 8", "invalid cell 4", "assert n", "timeout after 3 tries", "wrong sum", "result is incorrect",
		"NaN detected in layer 2", "Direct leak of 8 byte(s)", "==7== definitely lost: 8 bytes in 1 blocks", "E0102 10:11:12.131415 9 a.cc:3] no cells", "✓ reports an error",
	} {
		if rank, _ := builtInRank(line); rank == rankNone {
			t.Errorf("%q has no rank", line)
		}
	}
	for _, line := range []string{"git fetch # timeout=10", "==7== definitely lost: 0 bytes in 0 blocks", "==7== ERROR SUMMARY: 0 errors from 0 contexts", "E501 is off"} {
		if rank, _ := builtInRank(line); rank != rankNone {
			t.Errorf("%q has the rank %d", line, rank)
		}
	}
}

func TestTheHeadlineIsOfTheErrorsThatEndedTheJob(t *testing.T) {
	const stop = "make: *** [all] Error 1\n"
	for name, c := range map[string]struct{ log, want string }{
		"the job went on":             {"KeyError: 'a'\n" + quiet(50) + "error: no cells\n" + stop, "error: no cells"},
		"the job went on for long":    {"error: a\n" + quiet(500) + "error: no cells\n", "error: no cells"},
		"a step succeeded":            {"KeyError: 'a'\nBUILD SUCCESSFUL in 3s\nerror: no cells\n", "error: no cells"},
		"a heading lists tests":       {"All of the tests have run\nFailures:\n\n  1) Mesh loads\n", "1) Mesh loads"},
		"a wrapper follows":           {"KeyError: 'a'\n" + quiet(50) + "RuntimeError: a worker died\n", "KeyError: 'a'"},
		"logs are shown afterwards":   {"error: no cells\n" + stop + quiet(500) + "KeyError: 'a'\n", "error: no cells"},
		"a parallel build drains":     {"a.cc:1:1: error: a\n" + stop + quiet(5000) + "b.cc:1:1: error: b\n" + stop, "a.cc:1:1: error: a"},
		"a program shuts down":        {"error: no cells\n" + quiet(50) + "the pool was closed in good order\n" + stop, "error: no cells"},
		"a test failed":               {"ERROR no peer\n" + quiet(9) + "Mesh.Loads [FAIL]\n", "Mesh.Loads [FAIL]"},
		"a test failed with an error": {"Mesh.Loads [FAIL]\n  Error: no cells\n", "Error: no cells"},
		"reasons come last":           {"Mesh.Loads [FAIL]\n" + quiet(50) + "KeyError: 'a'\n", "KeyError: 'a'"},
		"last words":                  {"lookup failed\n" + quiet(50) + "Three files need to be formatted\n\n" + stop, "Three files need to be formatted"},
		"a vague error is near":       {"cannot stat a\nAsk the manual for more help\n" + stop, "cannot stat a"},
		"a command said nothing":      {"All of the tools are here\n+ test -f a\n" + quiet(1) + stop, strings.TrimSpace(stop)},
	} {
		t.Run(name, func(t *testing.T) { must.Equal(t, logHeadline(t, c.log), c.want) })
	}
}

func readAgainst(t *testing.T, passing, failing string) Summary {
	t.Helper()
	reader := newReader(t, Patterns{})
	baseline := must.Get(reader.ReadBaseline(strings.NewReader(passing)))
	return must.Get(reader.WithBaseline(baseline).ReadLog(strings.NewReader(failing), nil))
}

func TestALineOfTheBaselineIsNotTheHeadline(t *testing.T) {
	for _, pair := range [][2]string{
		{"KeyError: 'rate'", "KeyError: 'rate'"},
		{"2026-01-02T10:11:12Z \x1b[31mKeyError: 'rate'\x1b[0m", "[rank2]: KeyError: 'rate'"},
		{"Mon Jan 5 10:11:12 2026 ERROR no peer at 10.0.0.1:80 after 35 ms", "Tue Feb 17 09:00:01 2026 ERROR no peer at 10.0.3.7:4312 after 1.5 s"},
		{"(Worker pid=31) OSError: 0x7f00aa is busy (3.5s)", "(Worker pid=4077) OSError: 0x55e1f0 is busy (12ms)"},
		{"fatal: no tag describes 3fa9c1d", "fatal: no tag describes e07b2aa"},
		{"/work/7/a.sh: line 4: bc: command not found", "/home/ci/a.sh: line 9: bc: command not found"},
		{"error: cannot lock /tmp/aXbQ/kPzw", "error: cannot lock /tmp/Ttre/mmQa"},
		{"error: 3 mirrors are down", "error: 5 mirrors are down"},
		{"E0102 10:11:12.131415 901 a.cc:3] no peer on node07", "E0317 09:00:01.000001 77 a.cc:5] no peer on node12"},
	} {
		must.Equal(t, readAgainst(t, pair[0], pair[1]+"\nchecksum mismatch in a.bin\n"+pair[1]).Headline, "checksum mismatch in a.bin")
	}
}

func TestAChangedValueIsNotInTheBaseline(t *testing.T) {
	const known, stop = "KeyError: 'rate'\n", "\nmake: *** [all] Error 1\n"
	for _, pair := range [][2]string{
		{"error: 3 cells differ", "error: 41 cells differ"},
		{"AssertionError: 1e-07 > 0", "AssertionError: 1e+03 > 0"},
		{"error: cannot open /data/optional.db", "error: cannot open /data/mesh.db"},
		{"checked 9 cells, errors: 0", "checked 9 cells, errors: 2"},
	} {
		must.Equal(t, readAgainst(t, known+pair[0], known+pair[1]+stop).Headline, pair[1])
	}
}

func TestABaselineChangesOnlyTheHeadline(t *testing.T) {
	const known = "lookup failed\nKeyError: 'rate'\n"
	must.Equal(t, readAgainst(t, known, known).Headline, "KeyError: 'rate'")
	log := "1/1 Test #1: mesh ....***Failed    0.01 sec\n" + known + "cannot load the mesh\n"
	with, without := readAgainst(t, known, log), readAgainst(t, "all is well", log)
	must.Equal(t, []string{with.Headline, without.Headline}, []string{"cannot load the mesh", "KeyError: 'rate'"})
	must.Equal(t, with.Causes, without.Causes)
	must.Equal(t, with.NamedOnly, without.NamedOnly)
}

func TestAFullBaselineKeepsTheHighestRanks(t *testing.T) {
	var log strings.Builder
	for i := range MaxBaselineBytes / digestBytes {
		fmt.Fprintf(&log, "cannot use %d\n", i)
	}
	log.WriteString("KeyError: 'rate'\n")
	reader := newReader(t, Patterns{})
	baseline := must.Get(reader.ReadBaseline(strings.NewReader(log.String())))
	must.Equal(t, len(baseline), MaxBaselineBytes)
	must.Equal(t, reader.WithBaseline(baseline).noveltyOf("KeyError: 'rate'"), lineKnown)
}

func TestEachRuleHasABitAndKeysThatCanBeFound(t *testing.T) {
	all := slices.Concat(demotions, rules)
	must.Equal(t, ruleSet(1)<<(len(all)-1) != 0, true)
	for i, rule := range all {
		for _, key := range rule.keys {
			if set, _ := candidates(key); set&(1<<i) == 0 {
				t.Errorf("the key %q is not found", key)
			}
		}
	}
	must.Equal(t, slices.IsSortedFunc(rules, func(a, b rule) int { return int(b.rank - a.rank) }), true)
}

func FuzzBaseline(f *testing.F) {
	f.Add("(w pid=3) ERROR 01-02 10:11:12 [a.py:3] KeyError: 7\n", "E0102 10:11:12.1 9 a.cc:3] x\nFailures:\n a.py:1:2: E501 x\nmake: *** [a] Error 1\n")
	f.Add("error: 3 of /a/b\n", "[ RUN      ] A.b\nerror: 4 of /a/b\na.cc:1: Failure\nFailed\n[  FAILED  ] A.b (0 ms)\n")
	reader := newReader(f, Patterns{})
	f.Fuzz(func(t *testing.T, passing, failing string) {
		baseline, _ := reader.ReadBaseline(strings.NewReader(passing))
		with, _ := reader.WithBaseline(baseline).ReadLog(strings.NewReader(failing), nil)
		without, _ := reader.ReadLog(strings.NewReader(failing), nil)
		must.Equal(t, with.Counts, without.Counts)
		must.Equal(t, with.Causes, without.Causes)
	})
}
