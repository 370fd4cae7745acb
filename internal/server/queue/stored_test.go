package queue

import (
	"testing"
	"time"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

// pinned holds a value to the JSON that released servers store for it, in both directions.
func pinned[T any](t *testing.T, value T, stored string) {
	t.Helper()
	must.Equal(t, encode(value), stored)
	read, err := decode[T](stored)
	must.OK(t, err)
	must.Equal(t, read, value)
}

// config.Target and config.Flavour have no JSON tags, so the names of their fields are stored too.
func TestTheStoredFormOfARun(t *testing.T) {
	repository := ci.Repository{ID: 1, Name: "example/app", InstallationID: 9}
	pinned(t, ci.RunSpec{
		Repository: repository, Kind: ci.KindBuild,
		Target: config.Target{Release: "v2", Arch: "el9"}, AskedTarget: config.Target{Release: "v2"},
		Checkouts: []ci.Checkout{{
			Repository: repository, CloneURL: "https://git.example/app.git", Private: true, BaseBranch: "main", BaseSHA: "bbb",
			Heads: []ci.Head{{PullRequest: 12, SHA: "aaa"}},
		}},
		Enabled: []string{"gpu"}, EnablesNone: true, GPUs: []string{"amd"},
		Flavours:  []config.Flavour{{Name: "amd_mi300x", Brand: "amd", Arch: "gfx942", OnDemand: true, QueueDeadline: time.Second}},
		Workflows: []string{"1.0"}, With: []string{"example/lib#3"}, Variables: map[string]string{"MODE": "debug"},
		Untrusted: true, Unmerged: true,
		External: &ci.External{HandedOver: true, Account: "builder", Context: "ci", Results: "results", Settle: 2, Timeout: 3},
	}, `{"repository":{"id":1,"name":"example/app","installation_id":9},"kind":"build",`+
		`"target":{"Release":"v2","Arch":"el9"},"asked_target":{"Release":"v2","Arch":""},`+
		`"checkouts":[{"repository":{"id":1,"name":"example/app","installation_id":9},"clone_url":"https://git.example/app.git",`+
		`"private":true,"base_branch":"main","base_sha":"bbb","heads":[{"pull_request":12,"sha":"aaa"}]}],`+
		`"enabled":["gpu"],"enables_none":true,"gpus":["amd"],`+
		`"flavours":[{"Name":"amd_mi300x","Brand":"amd","Arch":"gfx942","OnDemand":true,"QueueDeadline":1000000000}],`+
		`"workflows":["1.0"],"with":["example/lib#3"],"variables":{"MODE":"debug"},"untrusted":true,"unmerged":true,`+
		`"external":{"handed_over":true,"account":"builder","context":"ci","results":"results","settle":2,"timeout":3}}`)
	pinned(t, ci.RunSpec{Parent: 4, PipelineName: "default"}, `{"repository":{"id":0,"name":"","installation_id":0},"kind":"",`+
		`"parent":4,"pipeline":"default","target":{"Release":"","Arch":""},"checkouts":null}`)
	pinned(t, ci.RunSpec{}, `{"repository":{"id":0,"name":"","installation_id":0},"kind":"","target":{"Release":"","Arch":""},"checkouts":null}`)
}

func TestTheStoredFormOfAJob(t *testing.T) {
	pinned(t, jobSpec{
		Script: "make", Env: map[string]string{"CC": "gcc"}, TimeLimit: 1, QueueDeadline: 2, Optional: true, Image: "debian",
		Artifacts: []string{"out/"}, Reports: []string{"r.xml"}, IgnoreLogFailures: true, Baseline: []string{"build"},
		Secrets: []string{"KEY"}, Needs: []int{0},
	}, `{"script":"make","env":{"CC":"gcc"},"time_limit":1,"queue_deadline":2,"optional":true,"image":"debian",`+
		`"artifacts":["out/"],"reports":["r.xml"],"ignore_log_failures":true,"baseline":["build"],"secrets":["KEY"],"needs":[0]}`)
	pinned(t, jobSpec{}, `{"script":"","time_limit":0,"queue_deadline":0}`)

	// Jobs queue under this text, so any other spelling would split a queue in two.
	pinned(t, class{
		Repositories: []string{"example/app"}, Untrusted: true, Tags: []string{"big"}, Flavour: "amd_mi300x", Cards: 2, Arch: "gfx942",
		MinArchs: []string{"gfx90a"}, MinMemoryMiB: 3, Container: true, TimeLimit: 4,
	}, `{"repos":["example/app"],"untrusted":true,"tags":["big"],"flavour":"amd_mi300x","cards":2,"arch":"gfx942",`+
		`"min_archs":["gfx90a"],"min_memory_mib":3,"container":true,"time_limit":4}`)
	pinned(t, class{}, `{"repos":null,"time_limit":0}`)

	pinned(t, jobResult{
		ExitCode: new(2), Conflict: &ci.Conflict{Repository: "example/app", PullRequest: 12, Files: []string{"a.c"}}, URL: "https://jenkins.example/1",
	}, `{"exit_code":2,"conflict":{"repository":"example/app","pull_request":12,"files":["a.c"]},"url":"https://jenkins.example/1"}`)
}

func TestTheStoredFormOfAnAttemptsInputs(t *testing.T) {
	inputs := []protocol.Input{{Attempt: 1, Stage: "build", Flavour: "amd_mi300x", Size: 2, SHA256: "abc", Failed: true}}
	const stored = `[{"attempt":1,"stage":"build","flavour":"amd_mi300x","size":2,"sha256":"abc","failed":true}]`
	pinned(t, attemptInputs{
		Needed: inputs, LogChecked: true,
		Baseline: &protocol.Baseline{Stages: []string{"build"}, Run: 3, Name: "main-1", Repository: "example/app", Inputs: inputs},
	}, `{"needed":`+stored+`,"baseline":{"stages":["build"],"run":3,"name":"main-1","repository":"example/app","inputs":`+stored+`},"log_checked":true}`)
}
