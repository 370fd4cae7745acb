package config

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

const fleet = `gpus:
  nvidia_t4: sm_75
  NVIDIA_H100: {arch: SM_90, queue_deadline: 2h}
  nvidia_b200: {arch: sm_100, on_demand: true}
  mi250: gfx90a
  lab: {brand: rocm}
`

func withStage(keys string) string {
	return oneRepository + "pipelines: {default: {stages: {s: {run: x, " + keys + "}}}}\n"
}

func onlyStage(config *Config) *Stage {
	return config.Repository("org/repo").Branch("main").Pipeline.Stage("s")
}

func TestFlavoursGetTheirBrandAndDeadline(t *testing.T) {
	equal(t, mustParse(t, withStage("gpu: true")+fleet).GPUs.Flavours, []Flavour{
		{Name: "lab", Brand: "amd", QueueDeadline: 6 * time.Hour},
		{Name: "mi250", Brand: "amd", Arch: "gfx90a", QueueDeadline: 6 * time.Hour},
		{Name: "nvidia_b200", Brand: "nvidia", Arch: "sm_100", OnDemand: true, QueueDeadline: 6 * time.Hour},
		{Name: "nvidia_h100", Brand: "nvidia", Arch: "sm_90", QueueDeadline: 2 * time.Hour},
		{Name: "nvidia_t4", Brand: "nvidia", Arch: "sm_75", QueueDeadline: 6 * time.Hour},
	})
}

func TestAStageTakesTheFlavoursThatMeetItsNeed(t *testing.T) {
	for need, want := range map[string]string{
		"true":                          "lab mi250 nvidia_b200 nvidia_h100 nvidia_t4",
		"cuda":                          "nvidia_b200 nvidia_h100 nvidia_t4",
		"[ROCm, nvidia_t4]":             "lab mi250 nvidia_t4",
		"{min_arch: sm_90}":             "lab mi250 nvidia_b200 nvidia_h100",
		"{min_arch: [sm_100, gfx942]}":  "lab nvidia_b200",
		"{only: cuda, min_arch: sm_80}": "nvidia_b200 nvidia_h100",
	} {
		config := mustParse(t, withStage("gpu: "+need)+fleet)
		var taken []string
		for _, flavour := range config.GPUs.Flavours {
			if onlyStage(config).GPU.Takes(flavour) {
				taken = append(taken, flavour.Name)
			}
		}
		equal(t, need+": "+strings.Join(taken, " "), need+": "+want)
	}
	equal(t, onlyStage(mustParse(t, withStage("gpu: false"))).GPU, nil)
	equal(t, onlyStage(mustParse(t, withStage("gpu: {count: 4, min_memory: 80GB}")+fleet)).GPU, &GPUNeed{Count: 4, MinMemoryMiB: 76293})
}

func TestArchitecturesAreOrderedByNumber(t *testing.T) {
	for _, ascending := range []string{"sm_75 sm_89 sm_90 sm_100 sm_120", "gfx908 gfx90a gfx942 gfx1100"} {
		for i, arch := range list(ascending) {
			for j, least := range list(ascending) {
				if got := ArchFits(arch, []string{least}); got != (i >= j) {
					t.Errorf("%s with %s as the least: %v", arch, least, got)
				}
			}
		}
	}
	equal(t, ArchFits("sm_90", list("sm_90a gfx942")), true)
	equal(t, ArchFits("", list("sm_80")), false)
	equal(t, ArchFits("", nil), true)
}

func TestStorage(t *testing.T) {
	equal(t, mustParse(t, oneRepository+onePipeline).Storage, Storage{256 << 20, 10 << 30, 30 * day, 7 * day, 50 << 30, 0, 0, 0})
	written := "storage: {max_log: 1.5 MiB, max_artifacts: 2gb, keep_logs: 90d, keep_artifacts: 12h, max_caches: 1TB, max_total: 2TB, reserve: 5GiB, keep_history: 365d}\n"
	equal(t, mustParse(t, oneRepository+onePipeline+written).Storage, Storage{3 << 19, 2e9, 90 * day, 12 * time.Hour, 1e12, 2e12, 5 << 30, 365 * day})
}

func TestArtifactsSecretsAndImage(t *testing.T) {
	config := mustParse(t, withStage(`artifacts: [build/, ./build, "out/**/*.xml", ../data/lib], secrets: [UPLOAD, LICENCE], image: "nvidia/cuda:13.0.0-devel"`)+
		"secrets:\n  UPLOAD: {file: /etc/upload.key}\n  LICENCE: {env: SITE_LICENCE, pull_requests: true}\n")
	equal(t, config.Secrets, []Secret{{Name: "UPLOAD", File: "/etc/upload.key"}, {Name: "LICENCE", Variable: "SITE_LICENCE", PullRequests: true}})
	stage := onlyStage(config)
	equal(t, stage.Artifacts, list("build out/**/*.xml ../data/lib"))
	equal(t, stage.Secrets, list("LICENCE UPLOAD"))
	equal(t, stage.Image, "nvidia/cuda:13.0.0-devel")
}

func TestMistakesInWhatAJobGets(t *testing.T) {
	const t4 = "gpus: {nvidia_t4: sm_75}"
	plain := oneRepository + onePipeline
	for _, c := range [][2]string{
		{withStage("gpu: {count: 0}") + t4, "0 is too small"},
		{withStage("gpu: {min_memory: 40}") + t4, `"40" is not a size`},
		{withStage("gpu: {min_arch: ampere}") + t4, "not a GPU architecture"},
		{withStage("gpu: {min_arch: [sm_70, sm_75]}") + t4, "given twice"},
		{withStage("gpu: {min_arch: sm_80}") + t4, "would never run"},
		{withStage("gpu: true, queue_deadline: 1h") + t4, "as long as its flavour allows"},
		{plain + "gpus: {arc: {brand: intel}}", `unknown brand "intel"`},
		{withStage("artifacts: /etc"), "outside the job's workspace"},
		{withStage("artifacts: build/../../../x"), "outside the job's workspace"},
		{withStage(`artifacts: "out/[a"`), "not a valid glob"},
		{withStage(`artifacts: [" "]`), "not a valid glob"},
		{withStage("image: --privileged"), "not the name of an image"},
		{withStage("image: el9; id"), "not the name of an image"},
		{withStage("secrets: UPLAOD") + "secrets: {UPLOAD: {env: A}}", `unknown secret "UPLAOD"`},
		{plain + "secrets: {A: {pull_requests: true}}", "needs one place"},
		{plain + "secrets: {A: {file: a, env: A}}", "needs one place"},
		{plain + "secrets: {PLEASETEST_TOKEN: {env: A}}", "the runner sets"},
		{plain + "storage: {max_log: 0MB}", "not a size"},
		{plain + "storage: {max_artifacts: -1GB}", "not a size"},
		{plain + "storage: {keep_logs: 0}", "too short"},
	} {
		_, err := Parse("f", []byte(c[0]))
		if problems, _ := errors.AsType[Problems](err); len(problems) != 1 || !strings.Contains(problems[0].Cause, c[1]) {
			t.Errorf("%s\ngave: %v\nwant only: %s", c[0], err, c[1])
		}
	}
}

func TestCUDAExample(t *testing.T) {
	text := must.Get(os.ReadFile("../examples/cuda/pleasetest.yaml"))
	pipeline := mustParse(t, string(text)).Repository("example/project").Branch("main").Pipeline
	equal(t, pipeline.Stage("build").Artifacts, list("build"))
	equal(t, pipeline.Stage("kernel").GPU, &GPUNeed{Only: list("nvidia"), Count: 1})
}
