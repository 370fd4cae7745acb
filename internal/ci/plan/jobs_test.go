package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const planConfig = `
repositories:
  example/app:
categories:
  core: {signers: [core-signer], paths: [src/]}
pipelines:
  default:
    stages:
      build: {run: make}
      docs: {needs: build, run: make docs, when: {paths: [docs/]}}
`

func stage(name string, needs ...string) *config.Stage {
	return &config.Stage{Name: name, Needs: needs}
}

func gpuStage(name string, needs ...string) *config.Stage {
	return &config.Stage{Name: name, Needs: needs, GPU: &config.GPUNeed{Count: 1}}
}

func expectJobs(t *testing.T, spec ci.RunSpec, want ...string) {
	t.Helper()
	if got := outline(Jobs(spec)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func outline(jobs []Job) (lines []string) {
	name := func(job Job) string { return strings.TrimSuffix(job.Stage+"/"+job.Flavour, "/") }
	for _, job := range jobs {
		line := name(job)
		for _, position := range job.Needs {
			line += " <" + name(jobs[position])
		}
		lines = append(lines, line)
	}
	return lines
}

func TestPlan(t *testing.T) {
	fetch, build, profile, kernels := stage("fetch"), stage("build", "fetch"), stage("profile", "build"), gpuStage("kernels", "build")
	build.Build = true
	profile.When = config.Condition{Enabled: []string{"profiling"}, Archs: []string{"el9"}}
	kernels.GPU.Only = []string{"nvidia"}
	stages := []*config.Stage{fetch, build, profile, kernels, gpuStage("gpu", "kernels"), stage("sum", "gpu", "profile")}
	withoutGPUs := []string{"fetch", "build <fetch", "sum <build"}
	for name, test := range map[string]struct {
		change func(*ci.RunSpec)
		want   []string
	}{
		"a flavour needs its own": {func(*ci.RunSpec) {}, []string{
			"fetch", "build <fetch", "kernels/nvidia_h100 <build", "gpu/amd_mi300x <build", "gpu/nvidia_h100 <kernels/nvidia_h100",
			"sum <build <gpu/amd_mi300x <gpu/nvidia_h100",
		}},
		"no flavour":       {func(r *ci.RunSpec) { r.Flavours = nil }, withoutGPUs},
		"untrusted":        {func(r *ci.RunSpec) { r.Untrusted = true }, withoutGPUs},
		"build only":       {func(r *ci.RunSpec) { r.Kind = ci.KindBuild }, []string{"fetch", "build <fetch"}},
		"half a condition": {func(r *ci.RunSpec) { r.Flavours, r.Enabled = nil, []string{"profiling"} }, withoutGPUs},
		"a whole condition": {func(r *ci.RunSpec) { r.Flavours, r.Enabled, r.Target.Arch = nil, []string{"profiling"}, "el9" },
			[]string{"fetch", "build <fetch", "profile <build", "sum <build <profile"}},
	} {
		t.Run(name, func(t *testing.T) {
			spec := ci.NewRunSpec(ci.ThreadOwner(1, 1, 1), ci.KindTest, &config.Pipeline{Stages: stages}, ci.Checkout{})
			spec.Flavours = []config.Flavour{{Name: "amd_mi300x", Brand: "amd"}, {Name: "nvidia_h100", Brand: "nvidia"}}
			test.change(&spec)
			expectJobs(t, spec, test.want...)
		})
	}
}

func TestPlanFollowsChangedPaths(t *testing.T) {
	policy := must.Get(config.Parse("pleasetest.yaml", []byte(planConfig)))
	spec := ci.RunSpec{Pipeline: policy.Repository("example/app").Branch("main").Pipeline, ChangedPaths: []string{"src/a.c"}}
	expectJobs(t, spec, "build")
	spec.ChangedPaths = append(spec.ChangedPaths, "docs/a.md")
	expectJobs(t, spec, "build", "docs <build")
}
