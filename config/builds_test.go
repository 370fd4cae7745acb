package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestTheCMSBuildIsTheBaselineOfBothRepositories(t *testing.T) {
	config := mustParse(t, string(examples.CMS))
	build := config.IntegrationBuilds[0]
	equal(t, []string{build.Name, build.Target.String(), build.Zone.String(), build.Pipeline.Name},
		list("CMSSW_15_1_X CMSSW_15_1_X/el8_amd64_gcc12 Europe/Zurich tests"))
	equal(t, build.Flavours, list("amd_mi300x amd_w7900 nvidia_h100 nvidia_l40s"))
	equal(t, config.HasBaseline("CMS-SW/cmsdist", "IB/CMSSW_15_1_X/master"), true)
	equal(t, config.HasBaseline("cms-sw/cmsdist", "master"), false)
}

func TestABuildForEachArchitecture(t *testing.T) {
	builds := mustParse(t, oneRepository+onePipeline+`gpus: {nvidia_a: sm_90, amd_b: gfx942}
targets: {archs: [x86, arm]}
integration_builds:
  - {branch: release/1.0, archs: [x86, ARM], enable: none}
  - branch: main
    gpus: rocm
    schedule: 0  11,23 * * *
`).IntegrationBuilds
	var got []string
	for _, b := range builds {
		got = append(got, strings.Join([]string{b.Name, b.Target.Arch, b.Zone.String(), strings.Join(b.Flavours, ","), strings.Join(b.Schedule, ";")}, "|"))
	}
	equal(t, got, []string{"release-1.0|x86|UTC||", "release-1.0|arm|UTC||", "main||UTC|amd_b|0 11,23 * * *"})
}

func TestProblemsOfBuildsAndResults(t *testing.T) {
	for text, want := range map[string]string{
		`integration_builds: {schedule: "@daily"}`:                    "names no branch",
		`integration_builds: {branch: "rel/*"}`:                       "not the name of one branch",
		`integration_builds: {branch: main, repository: org/rep}`:     `did you mean "Org/Repo"`,
		`integration_builds: {branch: main, schedule: "0 25 * * *"}`:  "above maximum (23)",
		`integration_builds: {branch: main, schedule: "0 0 30 2 *"}`:  "never comes",
		`integration_builds: {branch: main, schedule: "@every 1h"}`:   "is not a schedule",
		`integration_builds: {branch: main, schedule: "TZ=UTC"}`:      "is not a schedule",
		`integration_builds: {branch: main, time_zone: Geneva}`:       "not a time zone",
		`integration_builds: {branch: main, time_zone: Local}`:        "not a time zone",
		`integration_builds: {branch: main, with: org/data}`:          "not a repository with its branch",
		`integration_builds: {branch: main, with: {org/repo: other}}`: "the repository that is built",
		`integration_builds: {branch: main, gpus: nvidia}`:            "GPU flavour",
		`integration_builds: [{branch: main}, {branch: main}]`:        `also called "main"`,
		`log_patterns: {failed: 'FAIL (\S+)'}`:                        "where the test's name is",
		`log_patterns: {noise: '.*'}`:                                 "even an empty line",
		`log_patterns: {headlines: '(a'}`:                             "not a valid pattern",
		`comparisons: {numbers: a}`:                                   "no threshold",
		`comparisons: {increase: 1}`:                                  "names no number",
		`comparisons: {numbers: a, increase: 90MiB}`:                  "job's own unit",
	} {
		if _, err := Parse("f", []byte(oneRepository+onePipeline+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestABuildWithAnEmptyPipelineIsRefused(t *testing.T) {
	_, err := Parse("f", []byte(oneRepository+`pipelines: {a: {stages: {x: y}}, b: {stages: {x: y}}}
branches: {main: {closed: true}}
integration_builds: {branch: main, pipeline: ""}`))
	must.Contain(t, fmt.Sprint(err), "nothing says which pipeline")
}

func TestBaselineArtifactsNameAStageThatLeavesSome(t *testing.T) {
	const stages = oneRepository + "pipelines: {p: {stages: {plots: {run: x, artifacts: out}, compare: {run: x, baseline_artifacts: Plots}}}}\n"
	config := mustParse(t, stages+"integration_builds: {branch: main}")
	equal(t, config.IntegrationBuilds[0].Pipeline.Stage("compare").BaselineArtifacts, list("plots"))
	_, err := Parse("f", []byte(stages))
	must.Fail(t, err, "no integration build leaves artifacts")
}

func TestThresholds(t *testing.T) {
	r := mustParse(t, oneRepository+onePipeline+`comparisons:
  - {numbers: "memory *", increase: 0.1, decrease: 90}
  - {numbers: time, increase: 10%}`).Repositories[0]
	equal(t, r.Comparison("time of day") == nil, true)
	memory, time := r.Comparison("memory a/b"), r.Comparison("time")
	equal(t, []bool{memory.Exceeded(1.0, 1.1), memory.Exceeded(1, 1.11), memory.Exceeded(100, 10), memory.Exceeded(100, 9)}, []bool{false, true, false, true})
	equal(t, []bool{time.Exceeded(50, 55), time.Exceeded(50, 56), time.Exceeded(50, 1), time.Exceeded(0, 1)}, []bool{false, true, false, true})
}

func TestTwoRepositoriesMayBuildTheSameName(t *testing.T) {
	const head = `
repositories: [org/a, org/b]
targets: {archs: [el9]}
pipeline: default
pipelines: {default: {stages: {build: make}}, theirs: {jenkins: {directory: /requests}}}
integration_builds:
`
	for _, test := range []struct{ a, b, refusal string }{
		{"tag: true", "tag: true", ""},
		{"with: {org/b: main}, tag: true", "after_merge: true", ""},
		{"with: {org/b: main}, tag: true", "tag: true", "both would tag org/b"},
		{"pipeline: theirs", "pipeline: default", ""},
		{"pipeline: theirs", "pipeline: theirs", "Jenkins tells builds apart only by name"},
	} {
		_, err := Parse("f", []byte(head+"  - {repository: org/a, branch: main, archs: el9, "+test.a+"}\n  - {repository: org/b, branch: main, archs: el9, "+test.b+"}\n"))
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
