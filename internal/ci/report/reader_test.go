package report

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func newReader(tb testing.TB, patterns Patterns) *Reader {
	tb.Helper()
	reader := must.Get(NewReader(patterns))
	return reader
}

// describe gives a line for each test, and one for what else is wrong with the file.
func describe(reader *Reader, file io.Reader) string {
	var lines []string
	summary, err := reader.Read(file, func(c Case) {
		line := fmt.Sprintf("%s %s", c.Status, c.Test)
		if c.Headline != "" {
			line += fmt.Sprintf(" @%d %s", c.Line, c.Headline)
		}
		if c.NamedOnly {
			line += " (named only)"
		}
		lines = append(lines, line)
	})
	if err != nil {
		lines = append(lines, "error: "+err.Error())
	} else if summary.Incomplete != "" {
		lines = append(lines, "incomplete: "+summary.Incomplete)
	}
	return strings.Join(lines, "\n")
}

// goEvents turns lines of "action test output" into events of package p. The test - is none.
func goEvents(lines ...string) string {
	var events strings.Builder
	for _, line := range lines {
		f := strings.SplitN(line+"  ", " ", 3)
		fmt.Fprintf(&events, `{"Action":%q,"Package":"p","Test":%q,"Output":%q}`+"\n", f[0], strings.Trim(f[1], "-"), strings.TrimRight(f[2], " ")+"\n")
	}
	return events.String()
}

var files = map[string]struct{ text, want string }{
	"junit statuses": {`<testsuites tests="9"><testsuite name="s"><testsuite name="inner">
<testcase name="a"/></testsuite><testcase classname="C" name="b" status="notrun"/>
<testcase classname="c" name="c"><skipped/><error message="no teardown"/><failure message="wrong"/></testcase>
<testcase classname="a" name="flaky"><flakyFailure message="x"><system-out>error: x</system-out></flakyFailure></testcase>
<testcase name="é" status="fail"/></testsuite></testsuites>`,
		"passed inner.a\nskipped C.b\nerrored c @3 no teardown\npassed a.flaky\nfailed s.é"},
	"pytest": {`<testsuite><testcase name="t"><failure message="assert 1 == 2">def t():
&gt;   assert f() == 2, ValueError("x")
E   assert 1 == 2</failure><system-err>CUDA error: provoked on purpose</system-err></testcase></testsuite>`, "failed t @3 assert 1 == 2"},
	"gtest xml": {`<testsuite><testcase name="t"><failure message="a.cc:7&#10;Expected equality of these values:&#10;  n&#10;  4"/></testcase></testsuite>`,
		"failed t @1 a.cc:7: Expected equality of these values: n 4"},
	"ctest xml": {"<testsuite><testcase name=\"t\"><failure message=\"Failed\"/><system-out>go\x00\n\x1b[31mhipErrorNoDevice&#27;[0m&#x0;</system-out></testcase></testsuite>",
		"failed t @2 hipErrorNoDevice"},
	"bazel": {"<testsuite><testcase name=\"t\"><error message=\"exited with error code 1\"/></testcase>\n<system-out>KeyError: 'k'</system-out></testsuite>",
		"errored t @2 KeyError: 'k'"},
	"suite error":    {`<testsuite><testcase name="t"/><error message="no setup"/></testsuite>`, "passed t\nincomplete: line 1: the suite failed outside any test: no setup"},
	"xml 1.1":        {`<?xml version="1.1"?><testsuite><testcase name="a&nbsp;b"/></testsuite>`, "passed a\u00a0b"},
	"cut xml":        {`<testsuite><testcase name="t"/><testc`, "passed t\nerror: line 1: the XML is cut short"},
	"other xml":      {`<?xml version="1.0"?><html/>`, "error: line 1: XML that starts with <html> is not a known report format; write " + formatNames()},
	"defined entity": {`<!DOCTYPE t [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>`, "error: line 1: broken XML: invalid character entity &e;"},
	"blank":          {" \n\n", "error: the file is empty"},

	"tap": {`TAP version 14
1..6
ok 1 - a \# skip # time=3ms
not ok 2 - b # TODO later
not ok 3 - c
  ---
  message: |
    lengths differ
  stack: |
    not ok 9
  ...
# Subtest: d
    not ok 1 - inner
    # RuntimeError: no device
    1..1
not ok 4 - d
not ok
ok 6 # SKIP`, "passed a # skip\nskipped b\nfailed c @8 lengths differ\nfailed d @14 RuntimeError: no device\nfailed test 5 @17 not ok (named only)\nskipped test 6"},
	"test more":  {"not ok 1 - sum\n#   Failed test 'sum'\n#   at t/a.t line 5.\n1..1\n", "failed sum @2 Failed test 'sum' at t/a.t line 5."},
	"no plan":    {"starting\nok 1\n", "passed test 1\nincomplete: the TAP has no plan, so the run may have been cut short"},
	"short plan": {"1..2\nok 1\n", "passed test 1\nincomplete: 2 tests were planned, and 1 ran"},
	"bail out":   {"1..1\nok 1\nBail out! no GPU\nok 2\n", "passed test 1\nincomplete: line 3: Bail out! no GPU"},

	"go subtests": {"stray\n" + goEvents("run T", "run T/a/b", "output T/a/b     a_test.go:3: dial failed, retrying", "output T/a/b     a_test.go:9: got 1, want 2",
		"fail T/a/b", "fail T", "run S", "skip S", "run BenchmarkX", "pass -"),
		"failed p.T/a/b @5 a_test.go:9: got 1, want 2\nfailed p.T @5 a_test.go:9: got 1, want 2\nskipped p.S"},
	"go diff": {goEvents("run T", "output T     a_test.go:3: (-want +got):", "output T         -a", "output T         +b", "output T     a_test.go:8: done", "fail T", "fail -"),
		"failed p.T @2 a_test.go:3: (-want +got): -a +b"},
	"go timeout": {goEvents("run A", "run B", "output B panic: test timed out after 1s", "fail -"),
		"errored p.A @3 panic: test timed out after 1s\nerrored p.B @3 panic: test timed out after 1s"},
	"go build": {`{"ImportPath":"p [p.test]","Action":"build-output","Output":"./a.go:4:6: undefined: x\n"}
{"Action":"fail","Package":"p","FailedBuild":"p [p.test]"}`, "errored p @1 ./a.go:4:6: undefined: x"},
	"old go build": {goEvents("pass A", "pass -") + "FAIL\tq [build failed]\n", "passed p.A\nincomplete: line 3: FAIL q [build failed]"},
	"go cut short": {goEvents("run A", "pass A"), "passed p.A\nincomplete: the output ends before package p does"},

	"gtest": {`[ RUN      ] A.ok
CUDA error: provoked on purpose
no newline[       OK ] A.ok (1 ms)
[ RUN      ] A.eq/0
a.cc:7: Failure
Value of: sorted
  Actual: false
Expected: true
cleaning up
[  FAILED  ] A.eq/0, where GetParam() = 4 (0 ms)
[  FAILED  ] A.eq/0, where GetParam() = 4
[ RUN      ] A.dies
Segmentation fault`, "passed A.ok\nfailed A.eq/0 @5 a.cc:7: Value of: sorted Actual: false Expected: true\nerrored A.dies @13 Segmentation fault"},
	"gtest brief": {"a.cc:1: Failure\nFailed\n[  FAILED  ] A.b (0 ms)\n", "failed A.b @1 a.cc:1: Failed"},
	"gtest ranks": {"[1,0]<stdout>:[ RUN      ] A.b\n[1,1]<stdout>:[ RUN      ] A.b\n[1,1]<stderr>:MPI_ERR_TRUNCATE: message truncated\n" +
		"[1,0]<stdout>:[       OK ] A.b (1 ms)\n[1,1]<stdout>:[  FAILED  ] A.b (1 ms)\n", "passed A.b\nfailed A.b @3 MPI_ERR_TRUNCATE: message truncated"},
	"ctest": {`    Start 1: one
1/5 Test #1: one ......   Passed    0.01 sec
    Start 2: A.b
2/5 Test #2: A.b ......***Failed    0.01 sec
[ RUN      ] A.b
cudaErrorInvalidValue
[  FAILED  ] A.b (1 ms)
3/5 Test #3: slow ......***Timeout   9.00 sec
4/5 Test #4: off ......***Not Run (Disabled)   0.00 sec`,
		"passed one\nfailed A.b @6 cudaErrorInvalidValue\nfailed slow @8 3/5 Test #3: slow ......***Timeout   9.00 sec (named only)\nskipped off\nincomplete: ctest stopped after test 4 of 5"},
	"ctest verbose": {"Start 1: a\nStart 2: b\n2: error: expected\n1: error: real\n1/2 Test #2: b ...   Passed 0.1 sec\n2/2 Test #1: a ...Subprocess aborted***Exception:   0.1 sec\n",
		"passed b\nfailed a @4 error: real"},
	"scram": {`===== Test "a" ====
/bin/sh: line 1: 245 Aborted (core dumped) a
---> test a had ERRORS
===== Test "b" ====
b.cc:88: hipErrorInvalidValue
---> test b had ERRORS
Pass    3s ... Pkg/c
===== Test "d" ====`, "failed a @3 ---> test a had ERRORS (named only)\nfailed b @5 b.cc:88: hipErrorInvalidValue\npassed Pkg/c\nerrored d @8 ===== Test \"d\" ==== (named only)"},
	"decorated log": {"2025-10-09T09:00:01.5Z \x1b[0;32m[ RUN      ] \x1b[mA.b\n[09:00:02] 10%\r50%\rKeyError: 1\r\n2025-10-09 09:00:03 [  FAILED  ] A.b (1 ms)\n",
		"failed A.b @2 KeyError: 1"},
}

func TestFilesReadTheSameHoweverSaved(t *testing.T) {
	reader := newReader(t, Patterns{})
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(s)
			return encoded
		}
	}
	savings := map[string]func(string) string{
		"plain":           func(s string) string { return s },
		"BOM":             func(s string) string { return "\ufeff" + s },
		"CRLF":            func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no last newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
		"UTF-16":          utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, file := range files {
		for saving, save := range savings {
			if diff := cmp.Diff(file.want, describe(reader, iotest.HalfReader(strings.NewReader(save(file.text))))); diff != "" {
				t.Errorf("%s, %s:\n%s", name, saving, diff)
				break
			}
		}
	}
}

func TestUTF16WithoutAMarkNeverPasses(t *testing.T) {
	const cause = "UTF-16 without a byte order mark"
	text, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("[ RUN      ] A.b\n[  FAILED  ] A.b (1 ms)\n")
	job := newReader(t, Patterns{}).Collect()
	log := job.AddLog(strings.NewReader(text), false)
	if _, fault := job.Results().CheckLog(log); !strings.Contains(fault, cause) {
		t.Errorf("as a log: %q", fault)
	}
	if job.AddReport("a.txt", strings.NewReader(text)); !strings.Contains(job.Results().Fault(false), cause) {
		t.Errorf("as a report: %q", job.Results().Fault(false))
	}
}

func TestEncodingsAndLimits(t *testing.T) {
	reader := newReader(t, Patterns{})
	must.Equal(t, describe(reader, strings.NewReader("1..1\rok 1\r")), "passed test 1")
	long := strings.Repeat("x", 3*maxLineBytes)
	for text, want := range map[string]string{
		"<?xml version='1.0' encoding='ISO-8859-1'?><testcase name='caf\xe9'/>": "passed café",
		"<testcase name='caf\xe9'/>":                                                "passed caf\ufffd",
		"<?xml version='1.0' encoding='nine'?><testcase/>":                          `error: the encoding "nine" is unknown; write the report in UTF-8`,
		"\x1f\x8b\x08\x00":                                                          "error: the file is compressed; leave it as plain text",
		strings.Repeat("<testsuite>", maxDepth+1):                                   "error: line 1: elements are nested deeper than the limit of 100",
		"<testsuite>" + strings.Repeat(long, 86):                                    "error: line 1: a tag or a text is longer than the limit of 16 MiB",
		"[ RUN      ] A.b\n" + long + "\nOSError: 1":                                "errored A.b @3 OSError: 1",
		"[ RUN      ] A.b\n" + strings.Repeat("50%\r", maxLineBytes) + "OSError: 1": "errored A.b @2 OSError: 1",
	} {
		if got := describe(reader, strings.NewReader(text)); got != want {
			t.Errorf("%.60q: got %.200q, want %q", text, got, want)
		}
	}
	if _, err := io.ReadAll(&limited{file: strings.NewReader("four"), left: 3}); err == nil {
		t.Error("a stream past its limit was read")
	}
	full := tally{Summary: Summary{Counts: Counts{Passed: maxTests}}}
	if full.add("one more", Passed, Finding{}); full.err == nil {
		t.Error("a test past the limit was counted")
	}
	if a, b := testName(long+"a"), testName(long+"b"); a == b || len(a) > maxTestBytes {
		t.Errorf("long names became %q and %q", a, b)
	}
}

func TestConfiguredPatterns(t *testing.T) {
	reader := newReader(t, Patterns{
		Failed: []string{`^BAD (?P<test>\S+)`}, Passed: []string{`^GOOD (?P<test>\S+)`}, Skipped: []string{`^OFF (?P<test>\S+)`},
		Headlines: []string{`^drift`}, Noise: []string{`harmless`},
	})
	got := describe(reader, strings.NewReader("GOOD a\nKeyError: 1\ndrift of 3\nBAD b\nOFF c\nKeyError: harmless\nBAD d\n"))
	must.Equal(t, got, "passed a\nfailed b @3 drift of 3\nskipped c\nfailed d @7 BAD d (named only)")
	for _, bad := range []Patterns{{Failed: []string{`BAD (\S+)`}}, {Noise: []string{`(`}}} {
		if _, err := NewReader(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
