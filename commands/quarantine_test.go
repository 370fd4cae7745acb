package commands

import (
	"strings"
	"testing"
	"time"
)

var quarantineNames = map[string]string{
	"Sort.Large":                 "Sort.Large",
	"`Sort.Large`":               "Sort.Large",
	"`t.py::test_Sum[a, b,c]`":   "t.py::test_Sum[a, b,c]",
	"`runs until it is stopped`": "runs until it is stopped",
	"`` quotes `x` ``":           "quotes `x`",
	"Types/Add/0.Works":          "Types/Add/0.Works",
	"sort":                       "sort",
}

func TestAQuarantineKeepsItsTestAndItsReason(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for written, want := range quarantineNames {
		got := Parse("Please QUARANTINE "+written+" until 2027-02-01, because on MI300, it hangs.\nMore.", policy)
		if got.Kind != Quarantine || got.Test != want || got.Reason != "on MI300, it hangs" || got.Until.Format(time.DateOnly) != "2027-02-01" {
			t.Errorf("%s is read as %+v", written, got)
		}
		checkReadsBack(t, got, policy)
		if got := Parse("unquarantine "+written, policy); got.Kind != Unquarantine || got.Test != want {
			t.Errorf("unquarantine %s is read as %+v", written, got)
		}
	}
}

func TestAMistakenQuarantineIsToldFromProse(t *testing.T) {
	policy := examplePolicy(t, "cms")
	for body, want := range map[string]string{
		"quarantine":                                                        "No test is named",
		"quarantine `a b":                                                   "No test is named",
		"quarantine `a b`":                                                  "needs an end date",
		"quarantine `a` because it hangs":                                   "needs an end date",
		"quarantine A.b until Monday because it hangs":                      `"Monday" is not a date`,
		"quarantine a until 2027-02-30 because it hangs":                    `"2027-02-30" is not a date`,
		"quarantine `a` until 2027-02-01":                                   "needs a reason",
		"quarantine `a` until 2027-02-01 because":                           "needs a reason",
		"quarantine a until 2027-02-01 because " + strings.Repeat("x", 201): "at most 200",
		"please unquarantine two words":                                     "Only one test",
		"quarantine is a bad idea":                                          "",
		"Quarantine lasts until Monday":                                     "",
		"quarantine `a` seems wrong to me":                                  "",
		"quarantine `a`?":                                                   "",
		"quarantine worked":                                                 "",
		"unquarantine it":                                                   "",
		"unquarantine done":                                                 "",
		"unquarantine `a` once the fix is in":                               "",
	} {
		got := Parse(body, policy)
		if want == "" && got.Kind != "" || want != "" && (got.Mistake == nil || !strings.Contains(got.Mistake.Problem, want)) {
			t.Errorf("%q is read as %q, want %q", body, got, want)
		}
	}
}

func FuzzQuarantineReadsBack(f *testing.F) {
	policy := examplePolicy(f, "cms")
	for written := range quarantineNames {
		f.Add(written, "it hangs, please!")
	}
	f.Fuzz(func(t *testing.T, test, reason string) {
		for _, body := range []string{"quarantine " + test + " until 2027-02-01 because " + reason, "unquarantine " + test} {
			if command := Parse(body, policy); command.valid() {
				checkReadsBack(t, command, policy)
			}
		}
	})
}
