package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

// serverWithFile has a pipeline for tests, a pre-check, a release build, Jenkins and another repository.
const serverWithFile = `
repositories:
  org/repo:
    pipeline_file: %s
    branches: {main: {precheck: checks}, old: {pipeline: handed}}
  org/other: {pipeline: theirs, optional_tests: [theirs]}
pipeline: default
cms_bot: {account: old-bot}
gpus: {nvidia_h100: sm_90}
secrets:
  UPLOAD: {env: A, pull_requests: true}
  SIGNING: {env: B, pull_requests: true}
  THEIRS: {env: C, pull_requests: true}
integration_builds:
  - {repository: org/repo, branch: main, pipeline: release}
  - {repository: org/other, branch: main}
pipelines:
  default:
    stages:
      build: {run: make, tags: [big], timeout: 30m, queue_deadline: 2h}
      upload: {run: ./upload, tags: [inside], image: "tools:1", secrets: [UPLOAD], timeout: 5m, queue_deadline: 1h}
  checks: {stages: {lint: {run: make lint, timeout: 5m, queue_deadline: 1h}}}
  release: {stages: {sign: {run: ./sign, tags: [vault], secrets: [SIGNING], gpu: {count: 2}, timeout: 4h, artifacts: out/}}}
  handed: {jenkins: {directory: /tmp/requests}}
  theirs: {stages: {build: {run: make, tags: [theirs], secrets: [THEIRS], image: theirs, artifacts: out/}}}
`

func fileUnder(t testing.TB, key string) *PipelineFile {
	t.Helper()
	return mustParse(t, fmt.Sprintf(serverWithFile, key)).Repository("org/repo").PipelineFile
}

func ownStage(pipeline, keys string) []byte {
	return fmt.Appendf(nil, "pipelines:\n  %s:\n    stages:\n      own: {run: make, %s}\n", pipeline, keys)
}

func TestPipelineFileKey(t *testing.T) {
	equal(t, fileUnder(t, "./ci/pipelines.yaml").Path, "ci/pipelines.yaml")
	equal(t, fileUnder(t, "false") == nil, true)
	config := mustParse(t, onePipeline+"pipeline_file: {path: a.yaml, tags: x}\nrepositories: {a/a: {pipeline_file: b.yaml}, a/b: {pipeline_file: off}}\n")
	tags, _ := config.Repository("a/a").PipelineFile.Granted()
	equal(t, append(tags, config.Repository("a/a").PipelineFile.Path), list("x b.yaml"))
	equal(t, config.Repository("a/b").PipelineFile == nil, true)

	for _, key := range []string{"true", `""`, "../a.yaml", "ci/", "a//b", `"*.yaml"`, "."} {
		_, err := Parse("f", fmt.Appendf(nil, serverWithFile, key))
		must.Fail(t, err, "is not the path of a file")
	}
	_, err := Parse("f", fmt.Appendf(nil, serverWithFile, `{path: a, secrets: UPLOADS, images: "[a]"}`))
	must.Fail(t, err, `did you mean "UPLOAD"`)
	must.Fail(t, err, "is not the name of an image")
}

func TestPipelineFileHasTheKeysOfTheServersStages(t *testing.T) {
	const stages = `
    env: {A: b}
    stages:
      test: {needs: build, run: make test, shards: 2, grace: 1m, when: {enabled: gpu}}
      build: {run: make, matrix: {CXX: [gcc, clang]}, cache: ~/.cache, artifacts: out/}
`
	const head = oneRepository + "gpus: {nvidia_h100: sm_90}\npipeline_file: f\n"
	onServer := mustParse(t, head+"pipelines:\n  default:"+stages).Pipelines()
	own := must.Get(mustParse(t, head+onePipeline).Repositories[0].PipelineFile.Parse([]byte("pipelines:\n  DEFAULT:" + stages))).Pipelines
	equal(t, string(must.Get(json.Marshal(own))), string(must.Get(json.Marshal(onServer))))
}

func TestWhatAPipelineFileMayAskFor(t *testing.T) {
	const more = `{path: f, tags: [Arm], images: ["cuda/*:1*", "/sif/*/a"], secrets: [UPLOAD, THEIRS], max_timeout: 2h, max_gpus: 1}`
	for _, c := range []struct{ key, pipeline, keys, problem string }{
		{"f", "default", "tags: [BIG, inside], image: 'tools:1', timeout: 30m, queue_deadline: 2h", ""},
		{"f", "default", "tags: [big, inside], image: 'tools:1', secrets: upload", ""},
		{"f", "default", "baseline_artifacts: sign", ""},
		{"f", "default", "gpu: true", ""},
		{"f", "release", "tags: [vault, big], secrets: SIGNING, gpu: {count: 2}, timeout: 4h", ""},
		{more, "default", "tags: arm, image: 'cuda/base:13', secrets: [UPLOAD, THEIRS], timeout: 2h, gpu: true", ""},

		{"f", "default", "tags: theirs", `f:4:30: the server does not allow the tag "theirs" here; use big, inside, or`},
		{"f", "default", "image: theirs", `f:4:31: the server does not allow the image "theirs"`},
		{"f", "default", "secrets: THEIRS", `f:4:33: the server does not allow the secret "THEIRS" here`},
		{"f", "default", "secrets: THEIR", `f:4:33: the server does not allow the secret "THEIR" here; ask`},
		{"f", "default", "when: {enabled: theirs}", `unknown optional test "theirs"`},
		{"f", "default", "baseline_artifacts: build", `unknown stage with artifacts in an integration build "build"`},
		// These are the release build's, which no pull request runs.
		{"f", "default", "tags: vault", `does not allow the tag "vault"`},
		{"f", "default", "secrets: SIGNING", `does not allow the secret "SIGNING"`},
		{"f", "default", "gpu: {count: 2}", "f:4:37: the server limits the cards of a job to 1"},
		{"{path: f, max_gpus: 0}", "default", "gpu: true", "f:4:29: the server limits the cards of a job to 0"},
		{"f", "default", "timeout: 31m", "f:4:33: the server limits a timeout to 30m0s"},
		{"f", "default", "queue_deadline: 3h", "limits a queue deadline to 2h0m0s"},
		{"f", "default", "secrets: UPLOAD, tags: inside", "only in a stage with the tag inside and the image tools:1"},
		{"f", "default", "secrets: UPLOAD, image: 'tools:1'", "only in a stage with the tag inside"},
		{"f", "default", "env: {CUDA_VISIBLE_DEVICES: '0,1'}", "the runner sets"},
		{"f", "default", "matrix: {PLEASETEST_IB: [a]}", "the runner sets"},
		{"f", "default", "shards: 257", "more than the limit of 256 jobs"},
		{more, "default", "gpu: {count: 2}", "f:4:37: the server limits the cards of a job to 1"},
		{more, "default", "image: 'cuda/a/b:13'", "does not allow the image"},
		{more, "default", "image: /sif/../a", "does not allow the image"},
		{more, "checks", "gpu: true", "a pre-check runs code that nobody has vouched for"},
		{"f", "defualt", "", `f:2:3: the server has no pipeline "defualt" to replace; use one of: default, checks, release, handed`},
		{"f", "theirs", "tags: x", `f:2:3: the server has no pipeline "theirs" to replace`},
		{"f", "handed", "", "to Jenkins, so it has no stages to replace"},
	} {
		_, err := fileUnder(t, c.key).Parse(ownStage(c.pipeline, c.keys))
		problems, _ := errors.AsType[Problems](err)
		if c.problem == "" && err != nil || c.problem != "" && (len(problems) != 1 || !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%s: {%s} gave: %v\nwant only: %s", c.pipeline, c.keys, err, c.problem)
		}
	}
}

func TestDefaultTimesOfAPipelineFileAreCut(t *testing.T) {
	stage := must.Get(fileUnder(t, "f").Parse(ownStage("default", ""))).Pipelines[0].Stages[0]
	equal(t, []time.Duration{stage.Timeout, stage.QueueDeadline}, []time.Duration{30 * time.Minute, 2 * time.Hour})
}

func TestOnlyTheStagesOfAPipelineFileAreRead(t *testing.T) {
	own := must.Get(fileUnder(t, "f").Parse([]byte(`
testers: [author]
pipeline_file: {tags: vault}
pipelines:
  default: {stages: {a: b}, jenkins: {url: /x}}
  handed: {stages: {a: b}}
  elsewhere: {stages: {a: {run: b, tags: vault}}}
`)))
	equal(t, own.Unread, list("testers pipeline_file pipelines.default.jenkins pipelines.handed pipelines.elsewhere"))
	equal(t, own.Pipelines, must.Get(fileUnder(t, "f").Parse([]byte("pipelines: {default: {stages: {a: b}}}"))).Pipelines)
}

func TestASlipInAPipelineFileLeavesNoStageOutUnnoticed(t *testing.T) {
	for text, want := range map[string]string{
		"testers: [author]\n":                                                `f:1:1: unknown key "testers"`,
		"secrets: {A: {file: /etc/key}}\n":                                   `f:1:1: unknown key "secrets"`,
		"pipeline_file: {tags: vault}\n":                                     `f:1:1: unknown key "pipeline_file"`,
		"pipelines: {default: {jenkins: {directory: /x}}}\n":                 "f:1:23: only the server can hand",
		"pipelines: {default: {stages: {a: b}, c: d}}\n":                     `f:1:39: unknown key "c"`,
		"pipelines: {checks: {stages: {a: b}}, defualt: {stages: {a: b}}}\n": `no pipeline "defualt"`,
		"pipelines: {ci: {stages: {a: b}}}\n":                                `no pipeline "ci"`,
		"pipelines: {default: {stages: {a: b}}, Default: {stages: c}}\n":     "given twice",
		"pipelines: {default: }\n":                                           "has no stage",
		"# nothing yet\n":                                                    "the file is empty",
	} {
		_, err := fileUnder(t, "f").Parse([]byte(text))
		must.Fail(t, err, want)
	}
}

func TestAShortPipelineFileCannotAskForEndlessWork(t *testing.T) {
	numbered := func(format string, count int) (text string) {
		for i := range count {
			text += fmt.Sprintf(format, i)
		}
		return text
	}
	values := "[" + numbered("%d,", 64) + "]"
	for _, c := range []struct {
		keys    string
		stages  int
		problem string
	}{
		{"", 1025, "f:1029:7: the stages up to this one are over the limit of 1024 stages"},
		{"env: {" + numbered("V%d: a, ", 100) + "}", 201, "20000 variables"},
		{"matrix: {A: " + values + ", B: " + values + "}", 5, "16384 matrix cells"},
		{"matrix: {A: [a], exclude: {A: " + values + "}}", 32, `2000 values in "exclude"`},
		{`when: {paths: ["re:.{1000}"]}`, 20, "2000 path patterns"},
		{`when: {paths: ["` + strings.Repeat("{*,*,*,*}", 6) + `"]}`, 1, "2000 path patterns"},
	} {
		text := "x-stage: &s {run: make, " + c.keys + "}\npipelines:\n  default:\n    stages:\n" + numbered("      s%d: *s\n", c.stages)
		_, err := fileUnder(t, "f").Parse([]byte(text))
		must.Fail(t, err, c.problem)
	}
}

func TestSchemaOfAPipelineFile(t *testing.T) {
	validate := validatorOf(t, PipelineFileSchema())
	must.OK(t, validate(string(ownStage("default", "matrix: {A: [b]}"))))
	must.Fail(t, validate("pipelines: {default: {jenkins: {directory: /x}}}"), "jenkins")
	must.Fail(t, validate("testers: [a]"), "testers")
}

func FuzzPipelineFile(f *testing.F) {
	for _, keys := range []string{"tags: big, timeout: 1m", "secrets: UPLOAD, tags: inside, image: 'tools:1'", "gpu: true}\n      Own: {needs: own", "matrix: {A: [b]}"} {
		f.Add(ownStage("default", keys))
	}
	file := fileUnder(f, "f")
	f.Fuzz(func(t *testing.T, data []byte) {
		own, _ := file.Parse(data)
		for _, pipeline := range own.Pipelines {
			for _, s := range pipeline.Stages {
				names := fmt.Sprint(s.Tags, s.Secrets, s.Image)
				gains := strings.Contains(names, "vault") || strings.Contains(names, "SIGNING") || s.GPU != nil && s.GPU.Count > 1 || s.Timeout > 30*time.Minute
				if pipeline.Jenkins != nil || pipeline.Name == "default" && gains {
					t.Errorf("%q gave %+v", data, s)
				}
			}
		}
	})
}
