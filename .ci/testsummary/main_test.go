package main

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSummary(t *testing.T) {
	const packageLine = "ok  \tp\t0.1s\n"
	for name, c := range map[string]struct {
		output, action, mayNeed, want string
		ok                            bool
	}{
		"a pass is quiet":     {"    a_test.go:1: a note\n", "pass", "", "", true},
		"a failure is shown":  {"    a_test.go:1: wrong\n", "fail", "", "    a_test.go:1: wrong\n", false},
		"an ordinary skip":    {"    a_test.go:1: not on Linux\n", "skip", "", "", true},
		"a missing service":   {"    a_test.go:1: needs git\n", "skip", "", "FAIL (skipped)\tp T: needs git\n", false},
		"another is allowed":  {"    a_test.go:1: needs git\n", "skip", "SAMPLES", "FAIL (skipped)\tp T: needs git\n", false},
		"this one is allowed": {"    a_test.go:1: needs SAMPLES\n", "skip", "SAMPLES", "skipped\tp T: needs SAMPLES\n", true},
		"a test cut short":    {"panic: late\n", "pause", "", "--- UNFINISHED: T\npanic: late\n", true},
	} {
		var in, out strings.Builder
		for _, e := range []event{
			{"output", "p", "T", "=== RUN   T\n"}, {"output", "p", "T", c.output}, {c.action, "p", "T", ""},
			{"output", "p", "", "PASS\n"}, {"output", "p", "", packageLine}, {"pass", "p", "", ""},
		} {
			if err := json.NewEncoder(&in).Encode(e); err != nil {
				t.Fatal(err)
			}
		}
		if ok := summarize(strings.NewReader(in.String()), &out, c.mayNeed); ok != c.ok || out.String() != c.want+packageLine {
			t.Errorf("%s: got %t and %q", name, ok, out.String())
		}
	}
}
