package commands

import (
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func policyWithStages() *config.Repository {
	return must.Get(config.Parse("f", []byte(`repositories: [org/app]
with: [vendor/lib]
gpus: {nvidia_h100: sm_90, amd_mi300x: gfx942}
targets: {archs: [arm64]}
pipelines: {default: {stages: {build: a, Unit: b, lint: c, coverage: d, gpu: {gpu: true, run: e}}}}
`))).Repositories[0]
}

var stageSpellings = map[string][]string{
	"test only stage unit": {
		"please test unit", "test unit", "Please test Unit.", "please test stage unit", "test only unit", "test `unit`", "test unit, unit please",
	},
	"test only stages lint, unit":                       {"please test unit, lint", "test unit lint", "test unit and lint", "test stages unit,lint"},
	"test only stage coverage":                          {"test coverage"},
	"test only stage gpu":                               {"please test gpu"},
	"test only stage gpu, nvidia":                       {"test gpu on cuda"},
	"test only stage unit with #5 for arm64 at abc1234": {"test unit with #5 for arm64 at abc1234", "test for arm64 with #5, only unit at abc1234"},
	"test only stage unit workflows 1.0":                {"test workflow 1.0 stage unit"},
	"test with vendor/lib#5":                            {"test with Vendor/Lib#5"},
	// The pipeline of the run decides whether these exist.
	"test only stage unti":        {"please test unti", "test unti"},
	"test only stages asan, tsan": {"please test asan tsan", "test asan, tsan"},
	"test only stage form":        {"please test stage form"},
	"test only stage results":     {"please test results"},

	"retest only stage unit":                          {"retest unit", "please retest only unit", "retest stage unit"},
	"retest only stage asan":                          {"retest asan", "retest only asan"},
	"retest only stage unit, nvidia_h100":             {"retest unit nvidia_h100", "retest cuda, unit", "retest unit on nvidia"},
	"retest only stage unit, amd_mi300x, nvidia_h100": {"retest unit gpu"},
	"retest amd_mi300x, nvidia_h100":                  {"retest gpu", "retest only gpu"},
	"retest only stage gpu":                           {"retest stage gpu"},
}

func TestStagesCanBeNamed(t *testing.T) {
	policy := policyWithStages()
	for canonical, bodies := range stageSpellings {
		for _, body := range append([]string{canonical}, bodies...) {
			command := Parse(body, policy)
			if got := command.String(); got != canonical {
				t.Errorf("%q is %q, want %q", body, got, canonical)
			}
			checkReadsBack(t, command, policy)
		}
	}
}

func TestASentenceAboutAStageIsProse(t *testing.T) {
	for _, body := range []string{
		"test unit failed", "test unit is flaky", "test unit tomorrow", "test unit?", "Test only change", "test only fails sometimes",
		"test stage is slow", "Test stages: build, unit", "retest did not help", "please nest those", "tset foo", "test `foo`", "build stage timeout",
	} {
		if got := Parse(body, policyWithStages()); got.Kind != "" {
			t.Errorf("%q is %q, want prose", body, got)
		}
	}
}

func TestMistakesAroundStages(t *testing.T) {
	for body, want := range map[string][2]string{
		"please test only":                {"No stage", ""},
		"please test unit again":          {`"again"`, "please test only stage unit"},
		"please test unit wiht #5":        {`"wiht"`, "please test only stage unit with #5"},
		"please test unit $(id)":          {`"$(id)"`, ""},
		"please test unit for arm64 lint": {`"lint"`, ""},
		"please test nvidia_h100":         {"kind of GPU", "enable nvidia_h100"},
		"please tset unit":                {"misspelling", "please test only stage unit"},
		"please build unit":               {`"unit"`, "please build"},
		"retest unit nvidia_h10":          {`"nvidia_h10"`, "please retest only stage unit, nvidia_h100"},
		"test with vendor/other#5":        {`"vendor"`, ""},

		"please test unit with #5 only lint":                 {"only once", ""},
		"please test " + strings.Repeat("unit,", maxItems+1): {"at most 200", ""},
	} {
		if m := Parse(body, policyWithStages()).Mistake; m == nil || !strings.Contains(m.Problem, want[0]) || m.Suggestion != want[1] {
			t.Errorf("%.60q: got %+v, want %q", body, m, want)
		}
	}
}

func FuzzStagesReadBack(f *testing.F) {
	policy := policyWithStages()
	for _, bodies := range stageSpellings {
		for _, body := range bodies {
			f.Add(body)
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		if command := Parse(body, policy); len(command.Options.Stages) > 0 {
			checkReadsBack(t, command, policy)
		}
	})
}
