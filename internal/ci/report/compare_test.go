package report

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// failureIn reads a text as a runner would: as the text of a JUnit failure, or as its output.
func failureIn(tb testing.TB, element, text string) Finding {
	tb.Helper()
	var escaped strings.Builder
	must.OK(tb, xml.EscapeText(&escaped, []byte(text)))
	collector := new(Reader).Collect()
	collector.AddReport("r", strings.NewReader(fmt.Sprintf(`<testcase name="t" status="fail"><%s>%s</%[1]s></testcase>`, element, escaped.String())))
	return collector.Results().Clean(nil).Failures[0].Finding
}

func stated(tb testing.TB, text string) Finding { return failureIn(tb, "failure", text) }

type pair struct{ heading, baseline, here string }

func pairs() (all []pair) {
	for _, text := range strings.Split(string(must.Get(os.ReadFile("testdata/pairs.txt"))), "\n=== ")[1:] {
		var p pair
		p.heading, text, _ = strings.Cut(text, "\n")
		p.baseline, p.here, _ = strings.Cut(text, "\n~~~\n")
		all = append(all, p)
	}
	return all
}

func TestPairsOfFailures(t *testing.T) {
	for _, p := range pairs() {
		want := map[bool]Match{true: Same, false: Different}[strings.HasPrefix(p.heading, "same:")]
		for _, element := range []string{"failure", "system-out"} {
			if element != "failure" && strings.HasSuffix(p.heading, "(stated)") {
				continue
			}
			here, baseline := failureIn(t, element, p.here), failureIn(t, element, p.baseline)
			if got := here.Compare(baseline); got != want {
				t.Errorf("%s, in <%s>: got %d\n%s\n%s", p.heading, element, got, shapes(baseline), shapes(here))
			}
			if want == Different && p.here != p.baseline && !slices.ContainsFunc(here.Contrast(baseline), func(row ContrastRow) bool { return row.Differs }) {
				t.Errorf("%s, in <%s>: no difference is shown", p.heading, element)
			}
		}
	}
}

func shapes(f Finding) (text string) {
	for _, c := range f.Causes {
		text += fmt.Sprintf("%q ", signatureOf(c).shape)
	}
	return text
}

// noisyCauses have {noise}, and a {value} that makes them causes of their own.
var noisyCauses = []string{
	"{dir}/test/grid_test.cc:{line}: Failure\nExpected equality of these values:\n  cells\n    Which is: {value}\n  3",
	"{dir}/test/sum_test.cc:{line}: Failure\nThe difference between got and want is {value}.0312{digits}, which exceeds 1e-6",
	"Traceback (most recent call last):\n  File \"{dir}/pkg/ops.py\", line {line}, in step{value}\n    run()\nKeyError: 'k'",
	"AssertionError: {value} != 8 (seed={id})",
	"torch.OutOfMemoryError: in layer {value}: CUDA out of memory. Tried to allocate {id}.00 MiB. GPU {small} has {id} bytes free.",
	"k.cu:{line}: void f(): block: [{id},0,0], thread: [{small},0,0] Assertion `i < {value}` failed.",
	"[rank{small}]:[E{date} {time}.{id} ProcessGroupNCCL.cpp:{line}] [Rank {small}] NCCL error {value}",
	"=={id}==ERROR: AddressSanitizer: SEGV on unknown address {address}\n    #0 {address} in pop{value} {dir}/src/ring.c:{line}",
	"{host}: Test NCCL failure common.cu:{line} 'error {value}'",
	"(Worker pid={id}) ERROR 05-23 {time} [core.py:{line}] ValueError: unsupported head size {value}",
	"thread 'sums' ({id}) panicked at src/lib.rs:{line}:5:\nassertion `left == right` failed\n  left: {value}\n right: 3",
	"OSError: cannot open /tmp/tmp{id}xyzab/part{value}.json on device {small} after {id} ms",
}

var hole = regexp.MustCompile(`\{\w+\}`)

func withNoise(r *rand.Rand, causes []string) string {
	causes = slices.Clone(causes)
	r.Shuffle(len(causes), func(i, j int) { causes[i], causes[j] = causes[j], causes[i] })
	noise := map[string]func() string{
		"{dir}": func() string {
			return fmt.Sprintf([]string{"/work/%d", "/home/ci/job-%d/repo", "/scratch/%d/build"}[r.IntN(3)], r.IntN(999))
		},
		"{line}":    func() string { return fmt.Sprint(1 + r.IntN(2000)) },
		"{id}":      func() string { return fmt.Sprint(1 + r.IntN(1<<22)) },
		"{small}":   func() string { return fmt.Sprint(r.IntN(8)) },
		"{digits}":  func() string { return fmt.Sprint(r.IntN(1e9)) },
		"{date}":    func() string { return fmt.Sprintf("%d%02d", 1+r.IntN(12), 1+r.IntN(28)) },
		"{time}":    func() string { return fmt.Sprintf("%02d:%02d:%02d", r.IntN(24), r.IntN(60), r.IntN(60)) },
		"{address}": func() string { return fmt.Sprintf("%#x", 1+r.Uint64N(1<<(8+r.IntN(40)))) },
		"{host}":    func() string { return fmt.Sprintf([]string{"lynx-%d", "gpu%03d", "nid%06d"}[r.IntN(3)], r.IntN(999)) },
	}
	return hole.ReplaceAllStringFunc(strings.Join(causes, "\n\n"), func(name string) string { return noise[name]() })
}

// someCauses are all different. Now and then there are more than are kept one by one.
func someCauses(r *rand.Rand) (causes []string) {
	n := 2 + r.IntN(6)
	if r.IntN(30) == 0 {
		n = maxCauses - 10 + r.IntN(10)
	}
	for value := range n {
		causes = append(causes, strings.ReplaceAll(noisyCauses[r.IntN(len(noisyCauses))], "{value}", fmt.Sprint(value)))
	}
	return causes
}

func TestNoiseChangesNoMatchAndAFurtherCauseAlwaysDoes(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		element := []string{"failure", "system-out"}[seed%2]
		causes := someCauses(r)
		all, fewer := failureIn(t, element, withNoise(r, causes)), failureIn(t, element, withNoise(r, causes[1:]))
		again := failureIn(t, element, withNoise(r, causes))
		if again.Compare(all) != Same || fewer.Compare(all) != Same {
			t.Errorf("seed %d: noise changed the match: %+v %+v", seed, again.Contrast(all), fewer.Contrast(all))
		}
		if all.Compare(fewer) != Different {
			t.Errorf("seed %d: a further cause is hidden: %s", seed, causes[0])
		}
	}
}

func TestWhatIsPastALimitIsStillCompared(t *testing.T) {
	many := func(line, n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("a.cc:%d: Failure\nelement %d is wrong\n", line, i)
		}
		return text
	}
	long := func(pid int, middle string) string {
		return fmt.Sprint("error: pid ", pid, strings.Repeat(" x", maxCauseBytes), middle, strings.Repeat(" y", maxCauseBytes))
	}
	threads := func(n int) (text string) {
		for i := range n {
			text += fmt.Sprintf("k.cu:1: thread: [%d,0,0] Assertion `i < n` failed.\n", i)
		}
		return text
	}
	for name, c := range map[string]struct{ baseline, same, different string }{
		"causes":                {many(3, 2*maxCauses), many(5, 2*maxCauses), many(3, 2*maxCauses-1) + "KeyError: 1"},
		"a place among threads": {threads(2 * maxCauses), threads(3), threads(2*maxCauses) + strings.Replace(threads(1), ":1:", ":2:", 1)},
		"a line":                {long(1, " a"), long(22222, " a"), long(1, " b")},
		"threads":               {threads(2 * maxSigned), threads(1), threads(2*maxSigned) + "KeyError: 1"},
	} {
		baseline := stated(t, c.baseline)
		if stated(t, c.same).Compare(baseline) != Same || stated(t, c.different).Compare(baseline) != Different || len(baseline.Causes) > maxCauses+1 {
			t.Errorf("%s: got %.500s", name, shapes(baseline))
		}
	}
}

func TestAJobKeepsDigestsOfTheCausesThatItHasNoRoomFor(t *testing.T) {
	var results Results
	whole := stated(t, "KeyError: "+strings.Repeat("k", maxCauseBytes-100))
	for i := range MaxFailures {
		results.Failures = append(results.Failures, Case{Test: fmt.Sprint(i), Finding: whole})
	}
	last := results.Clean(nil).Failures[MaxFailures-1].Finding
	if last.Causes[0].Text != "" || whole.Compare(last) != Same || last.Compare(whole) != Same || last.Compare(stated(t, "KeyError: j")) != Different {
		t.Errorf("got %.200q", last.Causes)
	}
}

func TestCausesAreMasked(t *testing.T) {
	results := Results{Failures: []Case{{Finding: stated(t, "KeyError: 1\nOSError: hunter2")}}, Retried: []Case{{Within: "hunter2", Finding: stated(t, "OSError: hunter2")}}}
	if got := fmt.Sprint(results.Clean(strings.NewReplacer("hunter2", "***").Replace)); strings.Contains(got, "hunter2") || !strings.Contains(got, "OSError: ***") {
		t.Error(got)
	}
}

func TestResultsWithoutCauses(t *testing.T) {
	const known, further = "a.cc:7: Failure\nValue of: sorted\n  Actual: false", "\nb.cc:9: Failure\nValue of: unique"
	old := func(headline, excerpt string) Finding { return Finding{Headline: headline, Excerpt: excerpt} }
	released := old("a.cc:7: Value of: sorted Actual: false", known)
	named := func(ending string) Finding {
		f := Finding{Headline: "1/1 Test #1: a ...***" + ending + "  0.1 sec", NamedOnly: true}
		if ending != "Failed" {
			f.Causes = []Cause{{Text: ending}}
		}
		return f
	}
	for name, c := range map[string]struct {
		here, baseline Finding
		want           Match
	}{
		"the excerpt has all":            {stated(t, strings.Replace(known, ":7", ":8", 1)), released, Same},
		"a further cause":                {stated(t, known+further), released, NotCompared},
		"a further cause comes first":    {stated(t, further+"\n"+known), released, NotCompared},
		"another cause":                  {stated(t, further), released, Different},
		"only a headline":                {stated(t, "KeyError: 1\n  in detail"), old("KeyError: 1", ""), NotCompared},
		"a headline that is not today's": {stated(t, "KeyError: 1\n  in detail\nOSError: 2\n  in detail"), old("OSError: 2", ""), NotCompared},
		"an old runner":                  {released, stated(t, known), NotCompared},
		"an old runner twice":            {released, released, NotCompared},
		"an old runner's other cause":    {released, stated(t, further), Different},
		"a bare exit code there":         {stated(t, known), old("exit status 1", ""), Different},
		"named twice":                    {named("Failed"), named("Failed"), NotCompared},
		"named there":                    {stated(t, known), named("Failed"), NotCompared},
		"a time-out twice":               {named("Timeout"), named("Timeout"), NotCompared},
		"a time-out for a failure":       {named("Timeout"), named("Failed"), Different},
		"a failure for a time-out":       {stated(t, known), named("Timeout"), Different},
	} {
		if got := c.here.Compare(c.baseline); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestContrast(t *testing.T) {
	const equality = "a.cc:%d: Failure\nExpected equality of these values:\n  cells\n    Which is: %d\n  3\n"
	here, baseline := stated(t, "OSError: known\n"+fmt.Sprintf(equality, 9, 7)+"KeyError: 1"), stated(t, fmt.Sprintf(equality, 7, 41)+"OSError: known")
	must.Equal(t, here.Contrast(baseline), []ContrastRow{
		{Here: "a.cc:9: Failure", Baseline: "a.cc:7: Failure"},
		{Here: "cells", Baseline: "cells"},
		{Here: "Which is: 7", Baseline: "Which is: 41", Differs: true},
		{Here: "KeyError: 1", Differs: true},
	})
	long := func(pid int, end string) Finding {
		return stated(t, fmt.Sprint("error: pid ", pid, strings.Repeat(" x", maxCellBytes), " returned ", end))
	}
	must.Equal(t, long(1, "700").Contrast(long(2, "719")), []ContrastRow{{Here: "…x x x returned 700", Baseline: "…x x x returned 719", Differs: true}})
}

// FuzzCauses gathers the causes of any text, and compares them.
func FuzzCauses(f *testing.F) {
	for _, p := range pairs() {
		f.Add(p.baseline, p.here)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		here, baseline := stated(t, a), failureIn(t, "system-out", b)
		here.Compare(baseline)
		for _, row := range here.Contrast(baseline) {
			checkLine(t, row.Here, maxCellBytes)
			checkLine(t, row.Baseline, maxCellBytes)
		}
		// A reordering defeats the short cut for equal lists.
		reversed := slices.Clone(here.Causes)
		if slices.Reverse(reversed); !slices.ContainsFunc(here.Causes, func(c Cause) bool { return len(lacking([]Cause{c}, reversed)) > 0 }) {
			return
		}
		t.Errorf("a cause of %q does not match itself", a)
	})
}

func TestWhatIsLeftOfAKnownFailureExcusesNothing(t *testing.T) {
	const banner = "========= COMPUTE-SANITIZER\n"
	must.Equal(t, stated(t, banner).Compare(stated(t, banner+"========= Invalid __global__ read of size 4 bytes")), NotCompared)
}

func TestTheCausesOfAJobOutsideItsTests(t *testing.T) {
	const known = "a.cc:1:1: error: no such type\n"
	job := func(log string) Finding { return must.Get(new(Reader).ReadLog(strings.NewReader(log), nil)).Finding }
	quiet := strings.Repeat("compiling\n", burstGap+1)
	for log, want := range map[string]Match{
		"the first mirror failed\n" + quiet + known: Same,
		known + "make: *** [all] Error 2\n":         Same,
		known + quiet + "b.cc:1:1: error: no name":  Different,
		known + quiet + "the check of b failed":     Different,
		"the check of b failed\n" + known:           Different,
		"--- FAIL: TestB (0.00s)\n" + quiet + known: Different,
	} {
		if got := job(log).Compare(job(known)); got != want {
			t.Errorf("%q: got %d, want %d", log, got, want)
		}
	}
}
