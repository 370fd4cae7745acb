package ib

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
)

// A recipe that changed with an upgrade would build every branch again.
func TestTheRecipeOfAnUnchangedPipelineStays(t *testing.T) {
	const released = "af2825e26b5fda2677bb7f3c740a41b5dddbf461f993e2973612265086c6762c"
	stage := &config.Stage{Name: "unit", Run: "make test", Reports: []string{"r.xml"}, GPU: &config.GPUNeed{Count: 1}}
	build := &config.IntegrationBuild{Pipeline: &config.Pipeline{Name: "default", Stages: []*config.Stage{stage}}, Flavours: []string{"nvidia_h100"}}
	if got, err := recipeOf(build); err != nil || got != released {
		t.Errorf("got %s and %v, want %s", got, err, released)
	}
	stage.IgnoreLogFailures = true
	if got, err := recipeOf(build); err != nil || got == released {
		t.Errorf("opting out gives %s and %v", got, err)
	}
}

// The recipe hashes the names and the order of the fields of these types.
func TestTheRecipeOfAPipelineWithEveryFieldStays(t *testing.T) {
	const released = "04a8f0737943a44f8a3498148798cc00c03207ae2400dd5cb33f2dd2a6abba17"
	list := func(items ...string) []string { return items }
	stage := &config.Stage{
		Name: "unit", Run: "make test", Needs: list("build"), Env: map[string]string{"CC": "gcc"}, Tags: list("big"),
		Timeout: 1, QueueDeadline: 2, Optional: true, Build: true,
		When:  config.Condition{Enabled: list("gpu"), Releases: list("v2"), Archs: list("el9")},
		GPU:   &config.GPUNeed{Only: list("amd"), Count: 3, MinMemoryMiB: 4, MinArchs: list("gfx90a")},
		Image: "debian", Artifacts: list("out/"), Secrets: list("KEY"), Reports: list("r.xml"), BaselineArtifacts: list("fetch"),
		IgnoreLogFailures: true,
	}
	jenkins := &config.Jenkins{
		Directory: "requests", URL: "https://jenkins.example", User: "bot",
		Token:     config.Secret{Name: "TOKEN", File: "token", Variable: "JENKINS_TOKEN", PullRequests: true},
		Jobs:      config.JenkinsJobs{Test: "test", Abort: "abort", Precheck: "precheck", IB: "ib"},
		UserTests: true, Parameters: map[string]string{"A": "a"}, Timeout: 5, Account: "builder", Context: "ci", Results: "results", Settle: 6,
	}
	build := &config.IntegrationBuild{
		Pipeline: &config.Pipeline{Name: "default", Stages: []*config.Stage{stage}, Jenkins: jenkins},
		Enabled:  list("profiling"), Flavours: list("amd_mi300x"), Parameters: map[string]string{"B": "b"},
	}
	if got, err := recipeOf(build); err != nil || got != released {
		t.Errorf("got %s and %v, want %s", got, err, released)
	}
}
