package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/test/must"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

const configuration = `
repositories: [example/project]
categories: {core: {signers: [signer], paths: ["**"]}}
gpus: {nvidia_h100: sm_90, amd_mi300x: gfx942}
optional_tests: [gpu, profiling]
parameters:
  - {keys: build_type, variable: BUILD_TYPE, choices: [Debug, Release]}
pipelines:
  default:
    stages:
      build: make
      docs: {run: make docs, when: {paths: ["docs/**"]}}
      profile: {needs: build, optional: true, run: make profile, when: {enabled: profiling}}
      cuda: {needs: build, gpu: {only: nvidia}, run: make check}
`

func specOf(t *testing.T, source Source, request Request) (ci.RunSpec, error) {
	t.Helper()
	cfg := must.Get(config.Parse("test", []byte(configuration)))
	policy := cfg.Repositories[0]
	source.Checkout.BaseBranch = "main"
	spec, err := Spec(cfg, policy, source, request)
	if shared := policy.Branch("main").Pipeline; !shared.Stage("profile").Optional || shared.Stage("docs").When.Paths.Empty() {
		t.Error("the configuration's own pipeline was changed")
	}
	return spec, err
}

func TestANamedStageBringsItsNeedsAndDecidesTheRun(t *testing.T) {
	spec, err := specOf(t, Source{}, Request{Stages: []string{"profile"}, Parameters: map[string]string{"BUILD_TYPE": "debug", "workflows": "1.0, 2.5"}})
	must.OK(t, err)
	stages := lists.Map(spec.Pipeline.Stages, func(s *config.Stage) string { return fmt.Sprint(s.Name, " ", s.Optional) })
	must.Equal(t, fmt.Sprint(stages, spec.Enabled, spec.Variables, spec.Workflows), "[build false profile false] [profiling] map[BUILD_TYPE:Debug] [1.0 2.5]")
}

func TestPathsLimitOnlyAPullRequestsStages(t *testing.T) {
	for heads, limited := range []bool{false, true} {
		spec, err := specOf(t, Source{Checkout: ci.Checkout{Heads: make([]ci.Head, heads)}}, Request{})
		if err != nil || slices.Contains(outline(Jobs(spec)), "docs") == limited {
			t.Errorf("with %d heads: %v, %+v", heads, err, outline(Jobs(spec)))
		}
	}
}

func TestRefusalsSayWhatWouldBeRight(t *testing.T) {
	for refusal, request := range map[string]Request{
		"has: default":                    {Pipeline: "nightly"},
		"did you mean profiling?":         {Enable: []string{"profilng"}},
		"only with --flavour nvidia_h100": {Stages: []string{"cuda"}, Flavours: []string{"rocm"}},
		"no release":                      {Target: config.Target{Release: "v2"}},
		"no parameter":                    {Parameters: map[string]string{"LD_PRELOAD": "x"}},
		"give --flavour":                  {Parameters: map[string]string{"gpu": "nvidia"}},
	} {
		if _, err := specOf(t, Source{}, request); err == nil || !strings.Contains(err.Error(), refusal) {
			t.Errorf("%+v: got %v, want it to say %s", request, err, refusal)
		}
	}
}
