package report

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// generated streams a file of many parts, so that the input takes no memory.
type generated struct {
	part        func(i int) string
	next, parts int
	rest        string
}

func (g *generated) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if g.rest == "" {
			if g.next == g.parts {
				return n, io.EOF
			}
			g.rest = g.part(g.next)
			g.next++
		}
		copied := copy(p[n:], g.rest)
		n, g.rest = n+copied, g.rest[copied:]
	}
	return n, nil
}

// reportMemory gives all that the process has taken from the system, which bounds its peak.
func reportMemory(b *testing.B) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.Sys)/1e6, "peak-MB")
}

// BenchmarkCases collects 100,000 tests, of which every tenth fails.
func BenchmarkCases(b *testing.B) {
	const cases, cause = 100_000, "sort.cu:88: CUDA error cudaErrorInvalidValue: invalid argument"
	for _, format := range []struct{ name, head, passed, failed, tail string }{
		{"junit", "<testsuite>\n", `<testcase classname="tests.gpu.Sort" name="case%d" time="0.012"/>` + "\n",
			`<testcase classname="tests.gpu.Sort" name="case%d"><failure message="Failed">starting` + "\n" + cause + "</failure></testcase>\n", "</testsuite>"},
		{"tap", "1..100000\n", "ok - case%d\n", "not ok - case%d\n  ---\n  message: " + cause + "\n  ...\n", ""},
		{"go", "", goEvents("run T%[1]d", "output T%[1]d === RUN   T%[1]d", "output T%[1]d --- PASS: T%[1]d (0.01s)", "pass T%[1]d"),
			goEvents("run T%[1]d", "output T%[1]d === RUN   T%[1]d", "output T%[1]d "+cause, "output T%[1]d --- FAIL: T%[1]d (0.01s)", "fail T%[1]d"), goEvents("fail -")},
		{"gtest", "", "[ RUN      ] Sort.case%[1]d\n[       OK ] Sort.case%[1]d (1 ms)\n", "[ RUN      ] Sort.case%[1]d\n" + cause + "\n[  FAILED  ] Sort.case%[1]d (1 ms)\n", ""},
	} {
		b.Run(format.name, func(b *testing.B) {
			for b.Loop() {
				body := &generated{parts: cases, part: func(i int) string {
					if i%10 == 0 {
						return fmt.Sprintf(format.failed, i)
					}
					return fmt.Sprintf(format.passed, i)
				}}
				collector := newReader(b, Patterns{}).Collect()
				collector.AddReport("r", io.MultiReader(strings.NewReader(format.head), body, strings.NewReader(format.tail)))
				if r := collector.Results(); r.Counts != (Counts{Passed: cases * 0.9, Failed: cases * 0.1}) || r.Problems != nil {
					b.Fatal(r.Counts, r.Problems)
				}
			}
			reportMemory(b)
		})
	}
}

// BenchmarkLog reads 100 MB of a build's output, with the error on the last line.
func BenchmarkLog(b *testing.B) {
	const cause = "a.cc:1:1: error: no such type"
	block := strings.Repeat("2025-10-09T09:00:01Z g++ -O2 -Werror=return-type -I/opt/cuda/include -c src/Tracking/Fit.cc -o build/Fit.o\n"+
		"\x1b[32m[ 42%] Building CXX object src/CMakeFiles/tracking.dir/Fit.cc.o\x1b[0m\n", 20) + "src/Fit.cc:3:1: warning: unused variable 'n'\n"
	b.SetBytes(100e6)
	for b.Loop() {
		body := &generated{parts: 100_000_000 / len(block), part: func(int) string { return block }}
		if s, err := newReader(b, Patterns{}).ReadLog(io.MultiReader(body, strings.NewReader(cause)), nil); err != nil || s.Headline != cause {
			b.Fatal(s, err)
		}
	}
	reportMemory(b)
}

// BenchmarkCompare compares two failures of two causes each, which differ in their noise.
func BenchmarkCompare(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 0))
	causes := someCauses(r)[:2]
	here, baseline := stated(b, withNoise(r, causes)), stated(b, withNoise(r, causes))
	for b.Loop() {
		if here.Compare(baseline) != Same {
			b.Fatal(here, baseline)
		}
	}
}

// BenchmarkRepeatedCause reads a test in which 100,000 GPU threads print the same assertion.
func BenchmarkRepeatedCause(b *testing.B) {
	for b.Loop() {
		body := &generated{parts: 100_000, part: func(i int) string {
			return fmt.Sprintf("/work/1/src/index.cu:102: void gather(): block: [%d,0,0], thread: [%d,0,0] Assertion `i < size` failed.\n", i/128, i%128)
		}}
		if s, err := newReader(b, Patterns{}).ReadLog(io.MultiReader(strings.NewReader("[ RUN      ] A.b\n"), body, strings.NewReader("[  FAILED  ] A.b (1 ms)")), nil); err != nil || len(s.Causes) != 1 {
			b.Fatal(s, err)
		}
	}
	reportMemory(b)
}
