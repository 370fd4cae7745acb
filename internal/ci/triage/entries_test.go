package triage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/ci/report"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// gtestOutput takes cases as "name" or "name=failure", and other lines as "=line".
func gtestOutput(cases string) (output string) {
	for c := range strings.SplitSeq(cases, ",") {
		switch name, failure, fails := strings.Cut(c, "="); {
		case name == "":
			output += failure + "\n"
		case fails:
			output += fmt.Sprintf("[ RUN      ] S.%s\na.cc:3: Failure\n%s\n[  FAILED  ] S.%[1]s (0 ms)\n", name, failure)
		default:
			output += fmt.Sprintf("[ RUN      ] S.%s\n[       OK ] S.%[1]s (0 ms)\n", name)
		}
	}
	return output
}

// ctestJob has an entry for each list of cases. As with ctest, only one that fails shows them.
func ctestJob(fromLog bool, entries ...string) Result {
	var log, junit string
	for i, cases := range entries {
		verdict, failure, output := "   Passed", "", ""
		if strings.Contains(cases, "=") {
			verdict, failure, output = "***Failed", `<failure message="Failed"/>`, gtestOutput(cases)
		}
		log += fmt.Sprintf("%d/%d Test #%[1]d: e%[1]d ...%[3]s    0.01 sec\n%s", i+1, len(entries), verdict, output)
		junit += fmt.Sprintf(`<testcase name="e%d">%s<system-out>%s</system-out></testcase>`, i+1, failure, output)
	}
	collector := must.Get(report.NewReader(report.Patterns{})).Collect()
	if collector.AddLog(strings.NewReader(log), fromLog); !fromLog {
		collector.AddReport("r.xml", strings.NewReader("<testsuite>"+junit+"</testsuite>"))
	}
	return gpuJob("t", hip).with(func(r *Result) { r.Results = collector.Results().Clean(nil) })
}

func TestTheCasesOfACtestEntryAreTestsOfTheirOwn(t *testing.T) {
	const first, second = "a=got 41,b,c", "x=no device,y,z"
	const secondKnown = " S.x:also-in-ib e2:also-in-ib"
	for name, c := range map[string]struct {
		entries []string
		classes string
		concern Concern
	}{
		"the same":            {[]string{first, second}, "S.a:also-in-ib e1:also-in-ib" + secondKnown, NoConcern},
		"a case was added":    {[]string{first + ",d", second}, "S.a:also-in-ib e1:also-in-ib" + secondKnown, NoConcern},
		"a second case":       {[]string{"a=got 41,b=got 1,c", second}, "S.a:also-in-ib S.b:new e1:new" + secondKnown, ConcernUnexplained},
		"another value":       {[]string{"a=got 7,b,c", second}, "S.a:new e1:new" + secondKnown, ConcernUnexplained},
		"outside the cases":   {[]string{first + ",=the leak check failed", second}, "S.a:also-in-ib e1:new" + secondKnown, ConcernUnexplained},
		"a case was dropped":  {[]string{"a=got 41,b", second}, "S.a:also-in-ib e1:also-in-ib" + secondKnown, ConcernEnding},
		"an entry was mended": {[]string{"a,b,c", second}, "S.a:fixed e1:fixed" + secondKnown, NoConcern},
		"and a case dropped":  {[]string{"a,b,c", "x=no device,y"}, "S.a:fixed e1:fixed" + secondKnown, ConcernEnding},
	} {
		for _, fromLog := range []bool{true, false} {
			r := Classify(evidence(ctestJob(fromLog, c.entries...), ctestJob(fromLog, first, second)))
			got, want := slices.Sorted(strings.FieldsSeq(classes(r))), slices.Sorted(strings.FieldsSeq(c.classes))
			if !slices.Equal(got, want) || r.Concern() != c.concern {
				t.Errorf("%s, from the log %t: got %s with concern %q", name, fromLog, got, r.Concern())
			}
		}
	}
}
