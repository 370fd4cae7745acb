package cmsbot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// readScript reads statuses written as "context state [description], ...", where R is cms/12/el8. A "|" marks the request.
func readScript(script string) Statuses {
	source := Source{AccountID: 7, Context: "cms", Number: 12}
	var statuses []forge.Status
	for i, item := range strings.Split(script, ", ") {
		if item == "|" {
			source.After, source.Requested = int64(i), true
			continue
		}
		context, state, _ := strings.Cut(item, " ")
		if rest, rooted := strings.CutPrefix(context, "R"); rooted {
			context = "cms/12/el8" + rest
		}
		status := forge.Status{ID: int64(i + 1), Creator: forge.User{ID: 7}, Context: context}
		state, status.Description, _ = strings.Cut(state, " ")
		if status.State = forge.StatusState(state); status.Description == "by a stranger" {
			status.Creator.ID = 8
		}
		statuses = append(statuses, status)
	}
	return ReadStatuses(statuses, source)
}

func describeRuns(read Statuses) string {
	var runs []string
	for _, run := range read.Runs {
		state := "running"
		if run.Over {
			state = map[bool]string{false: "passed", true: "failed"}[run.Failed()]
		}
		var stages []string
		for _, stage := range run.Stages {
			if !stage.Dropped {
				stages = append(stages, stage.Name)
			}
		}
		runs = append(runs, fmt.Sprint(run.Root, " ", run.Marker, " ", state, " ", stages))
	}
	return strings.ReplaceAll(strings.Join(runs, "; "), "cms/12/el8", "R")
}

func TestStatusesComeToRuns(t *testing.T) {
	const (
		begun  = "R/required pending, R pending, R/required success, "
		failed = begun + "R/addon pending, R success, R/addon error, "
	)
	for name, c := range map[string][2]string{
		"the marker is no verdict": {"R/required pending, R/required success", "R required running []"},
		"the marker is pending":    {"R/required pending, R pending, R success", "R required running [build]"},
		"a child is pending":       {begun + "R/relvals/t4 pending, R success", "R required running [build relvals/t4]"},
		"a pass":                   {begun + "R/addon pending, R success, R/addon success", "R required passed [build addon]"},
		"an error, and more to do": {begun + "R/addon error", "R required running [build addon]"},
		"an error":                 {begun + "R success, R/addon error", "R required failed [build addon]"},
		"a failure":                {begun + "R failure", "R required failed [build]"},
		"the marker's error":       {"R/required pending, R/required error", "R required failed []"},
		"an ignored error":         {begun + "R success, R/opt/x error, R/relvals/opt/y error", "R required passed [build]"},
		"optimised is not opt":     {begun + "R success, R/optimised/x error", "R required failed [build optimised/x]"},
		"a restart that passed":    {failed + "R/addon pending, R/addon success", "R required passed [build addon]"},
		"a longer architecture":    {begun + "R success, cms/12/el8_arm/addon error", "R required passed [build]"},
		"another number":           {"cms/123/el8/required pending, cms/1/el8/required pending, cms/012/el8/required pending", ""},
		"another first word":       {"cmsx/12/el8/required pending", ""},
		"a stranger":               {begun + "R success by a stranger", "R required running [build]"},
		"the old prefix":           {"cms/el8/required success, cms/el8 success, cms/123/el8 error", "cms/el8 required passed [build]"},
		"a build and a flavour": {
			begun + "cms/12/build/el8/build_only pending, cms/12/ASAN/el8/optional pending, R success",
			"R required passed [build]; cms/12/build/el8 build_only running []; cms/12/ASAN/el8 optional running []",
		},
		"a run before the request":  {failed + "|, R/required success, R success", ""},
		"an old build that lingers": {begun + "|, R/required pending, R success, R/required success", "R required running []"},
		"old children are cleared":  {failed + "|, " + begun + "R/addon success, R success", "R required passed [build]"},
		"a cleared marker":          {begun + "R/optional pending, R pending, R/required success, R/optional success, R error", "R optional failed [build]"},
	} {
		if got := describeRuns(readScript(c[0])); got != c[1] {
			t.Errorf("%s: got %q, want %q", name, got, c[1])
		}
	}
}

func TestTerseStatusesComeToRuns(t *testing.T) {
	const (
		scheduled = "R/required pending, R/required success OK, "
		terse     = "R/required success OK, R success, "
		again     = "R/required success OK, R error, R/addon error, |, "
	)
	for name, c := range map[string][2]string{
		"a build that only passes":      {scheduled + "R success", "R required passed [build]"},
		"a build that only fails":       {scheduled + "R error", "R required failed [build]"},
		"stages that only end":          {scheduled + "R success, R/addon success, R/relvals error", "R required failed [build addon relvals]"},
		"after a run that ended":        {scheduled + "R error, |, " + scheduled + "R success", "R required passed [build]"},
		"after a run that has not":      {scheduled + "R pending, |, " + scheduled + "R success", "R required running []"},
		"a marker never pending":        {terse + "R/addon pending", "R required running [build addon]"},
		"after another's status":        {"lint success by a stranger, |, R pending, R/required success, R success", "R required passed [build]"},
		"after the pre-check":           {"cms/12/code-checks success, |, R/required success, R error", "R required failed [build]"},
		"after a stranger's marker":     {"R/required pending by a stranger, |, R/required success, R success", "R required passed [build]"},
		"a second request":              {again + terse + "R/addon success", "R required passed [build]"},
		"the first called finished":     {terse + "|, R/required success Finished, R success", ""},
		"the first one's build begins":  {"R/required pending, |, R pending, R/required success OK, R success", ""},
		"a cleared marker is not its":   {again + "R pending, R/required success OK, R/optional success OK, R success", "R optional passed [build]"},
		"nor is one called finished":    {"R/optional success OK, R success, R/required success Finished", "R optional passed [build]"},
		"the marker's error stays with": {terse + "R/required error", "R required failed [build]"},
		"two architectures": {
			terse + "cms/12/el9/optional success OK, cms/12/el9 error", "R required passed [build]; cms/12/el9 optional failed [build]",
		},
	} {
		if got := describeRuns(readScript(c[0])); got != c[1] {
			t.Errorf("%s: got %q, want %q", name, got, c[1])
		}
	}
}

func TestRefusalStandsForAKnownRequest(t *testing.T) {
	const refused, accepted = "cms/12/unknown/release error", "cms/12/unknown/release success"
	for script, want := range map[string]int{
		refused: 1, refused + ", " + accepted: 0, refused + ", |": 0, "|, " + refused + ", " + accepted: 1, refused + " by a stranger": 0,
	} {
		if got := len(readScript(script).Refusals); got != want {
			t.Errorf("%s: %d refusals, want %d", script, got, want)
		}
	}
}

func TestRunForARequest(t *testing.T) {
	read := readScript("cms/12/el9/required pending, cms/12/arm/optional pending, cms/12/ASAN/el7/optional pending, cms/12/build/el9/build_only pending")
	const plain, asan = "CMSSW_15_1_X", "CMSSW_15_1_ASAN_X_2026-03-01-1100"
	target := func(release, arch string) config.Target { return config.Target{Release: release, Arch: arch} }
	for name, c := range map[string]struct {
		request Request
		root    string
	}{
		"its own":                 {Request{Target: target(plain, "arm"), Asked: target("", "arm")}, "cms/12/arm"},
		"a build":                 {Request{Build: true, Target: target(plain, "el9")}, "cms/12/build/el9"},
		"the scheduler's choice":  {Request{Target: target(plain, "el8")}, "cms/12/el9"},
		"not another request's":   {Request{Target: target(plain, "el8"), OtherArchs: []string{"el9"}}, ""},
		"not if it named one":     {Request{Target: target(plain, "el8"), Asked: target("", "el8")}, ""},
		"a flavour":               {Request{Target: target(asan, "el9"), Asked: target(asan, "")}, "cms/12/ASAN/el7"},
		"not a flavour's":         {Request{Target: target(plain, "el7"), Asked: target("", "el7")}, ""},
		"not the plain release's": {Request{Target: target("CMSSW_15_1_UBSAN_X", "el9")}, ""},
	} {
		if run, _ := read.RunFor(c.request); run.Root != c.root {
			t.Errorf("%s: got %q, want %q", name, run.Root, c.root)
		}
	}
}
