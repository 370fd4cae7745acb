package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const (
	oneRepository = "repositories: Org/Repo\n"
	onePipeline   = "pipelines: {default: {stages: {test: make}}}\n"
)

func mustParse(t testing.TB, text string) *Config {
	t.Helper()
	config, err := Parse("f", []byte(text))
	must.OK(t, err)
	return config
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	byText := cmp.Transformer("Strings", Patterns.Strings)
	must.Equal(t, got, want, byText, cmpopts.EquateEmpty())
}

func list(names string) []string { return strings.Fields(names) }

func TestDefaults(t *testing.T) {
	config := mustParse(t, oneRepository+onePipeline)
	r := config.Repository("org/REPO")
	equal(t, config.Pacing, Pacing{PerMinute: 70, PerHour: 450, Other: Rate{PerMinute: 120, PerHour: 4000}})
	equal(t, config.Repository("org/other") == nil, true)
	equal(t, r.Name, "Org/Repo")
	equal(t, r.BotNames, list("pleasetest"))
	equal(t, r.LinkableOwners, list("org"))
	equal(t, r.OverrideReasons, list("manual-override ib-failure external-failure"))
	equal(t, r.Merge, Merge{Method: "merge", WaitForCompanions: true, FreshFor: 7 * 24 * time.Hour})
	equal(t, r.Rules, Rules{PushQuietTime: 10 * time.Second})
	equal(t, r.OptionalTests, nil)
	equal(t, r.ParameterKeys(), list("arch enable gpu gpus pull_request pull_requests release workflow workflows"))
	equal(t, r.Branch("any/branch").Pipeline, &Pipeline{Name: "default", Stages: []*Stage{
		{Name: "test", Run: "make", Build: true, Timeout: time.Hour, QueueDeadline: 6 * time.Hour},
	}})
}

func TestPeople(t *testing.T) {
	config := mustParse(t, oneRepository+onePipeline+`
groups:
  All: [group:core, @Org/GPU-Team]
  core: @Alice @bob
testers: [group:all, ALICE, "renovate[bot]"]
categories:
  a: {signers: [group:core]}
  release: carol
release_category: Release
watchers: {dave: docs/}
`)
	r := config.Repositories[0]
	equal(t, r.Testers, People{Logins: list("alice bob renovate[bot]"), Teams: list("org/gpu-team")})
	equal(t, r.Signers(), People{Logins: list("alice bob carol")})
	equal(t, r.Coordinators(), People{Logins: list("carol")})
	equal(t, []bool{r.Testers.HasLogin("Bob"), r.Testers.HasLogin("carol"), r.Merge.Automatic}, []bool{true, false, true})
	equal(t, config.Logins(), list("alice bob carol dave renovate[bot]"))
}

func TestRepositoryReplacesListsAndSingleSwitches(t *testing.T) {
	config := mustParse(t, onePipeline+`
style: github
testers: alice
hold_managers: bob
merge: {automatic: yes, method: squash}
release: 15.10
repositories:
  o/plain:
  o/own:
    testers: carol
    hold_managers: []
    merge: {automatic: no}
    rules: {test_on_push: off, push_quiet_time: 0}
    branches: {main: , "release/*": {release: 14.0}}
`)
	plain, own := config.Repository("o/plain"), config.Repository("o/own")
	equal(t, [][]string{plain.Testers.Logins, plain.HoldManagers.Logins}, [][]string{{"alice"}, {"bob"}})
	equal(t, [][]string{own.Testers.Logins, own.HoldManagers.Logins}, [][]string{{"carol"}, nil})
	equal(t, plain.Merge, Merge{Automatic: true, Method: "squash", WaitForCompanions: true, FreshFor: 7 * 24 * time.Hour})
	equal(t, own.Merge, Merge{Method: "squash", WaitForCompanions: true, FreshFor: 7 * 24 * time.Hour})
	equal(t, own.Rules, Rules{ReviewsSign: true, WritersTest: true, ForbidSelfSigning: true, AnySignerForUnowned: true, RequireEnabledTests: true, CancelOnClose: true})
	equal(t, own.Branch("main").Target.String(), "15.10")
	equal(t, own.Branch("release/x").Target.String(), "14.0")
	equal(t, own.Branch("Main") == nil, true)
	equal(t, own.Targets.Releases, list("14.0 15.10"))
}

func TestLastOwnerRuleWins(t *testing.T) {
	r := mustParse(t, oneRepository+onePipeline+`
categories: {a: alice, b: bob}
owners:
  - {paths: "**", categories: a}
  - {paths: lib/, categories: [B, a]}
  - {paths: lib/vendor/, categories: []}
`).Repositories[0]
	equal(t, r.OwnersOf("x"), list("a"))
	equal(t, r.OwnersOf("lib/x"), list("a b"))
	equal(t, r.OwnersOf("lib/vendor/x"), nil)
	equal(t, r.OwnersOfPackage("lib/core"), list("a b"))
}

func TestStages(t *testing.T) {
	r := mustParse(t, oneRepository+`
gpus: {rocm_mi300: , big: sm_90, other: {brand: CUDA, queue_deadline: 1d}}
optional_tests: slow
arch: x86
pipelines:
  default:
    stages:
      last: {run: c, needs: [first], gpu: {only: [rocm, BIG], count: 2}, when: {enabled: Slow, archs: X86}}
      first: {run: a, env: {JOBS: 4}, tags: RDMA, timeout: 5 min, optional: true, gpu: no}
      alone: {run: b, gpu: true}
`).Repositories[0]
	const wait = 6 * time.Hour
	equal(t, r.GPUs.Flavours, []Flavour{
		{Name: "big", Brand: "nvidia", Arch: "sm_90", QueueDeadline: wait},
		{Name: "other", Brand: "nvidia", QueueDeadline: 24 * time.Hour},
		{Name: "rocm_mi300", Brand: "amd", QueueDeadline: wait},
	})
	equal(t, r.OptionalTests, []OptionalTest{{Name: "slow"}, {Name: GPUTest}})
	equal(t, r.Branch("main").Pipeline.Stages, []*Stage{
		{Name: "first", Run: "a", Env: map[string]string{"JOBS": "4"}, Tags: list("rdma"), Timeout: 5 * time.Minute, QueueDeadline: wait, Optional: true, Build: true},
		{
			Name: "last", Run: "c", Needs: list("first"), Timeout: time.Hour, QueueDeadline: wait,
			GPU: &GPUNeed{Only: list("amd big"), Count: 2}, When: Condition{Enabled: list("slow"), Archs: list("x86")},
		},
		{Name: "alone", Run: "b", Timeout: time.Hour, QueueDeadline: wait, GPU: &GPUNeed{Count: 1}},
	})
}

func TestLoadKeepsTheCauseOfAFailedRead(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "absent.yaml"))
	must.FailWith(t, err, fs.ErrNotExist)
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page := must.Get(os.ReadFile("../docs/reference/configuration.md"))
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		if kind.Kind() == reflect.Slice {
			visit(kind.Elem())
		}
		if kind.Kind() != reflect.Struct {
			return
		}
		for field := range kind.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			inPage := strings.Contains(string(page), "`"+key+"`") || strings.Contains(string(page), "`"+key+".") || strings.Contains(string(page), "."+key+"`")
			if key != "" && (!inPage || field.Tag.Get("doc") == "") {
				t.Errorf("the key %q lacks its doc tag or its row in docs/reference/configuration.md", key)
			}
			visit(field.Type)
		}
	}
	visit(reflect.TypeFor[rawFile]())
}

func FuzzParse(f *testing.F) {
	f.Add(examples.Minimal)
	f.Add(examples.CMS)
	f.Add([]byte(manyProblems))
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := Parse("f", data)
		if problems, ok := errors.AsType[Problems](err); ok {
			for _, p := range problems {
				if p.Line < 1 || p.Cause == "" || p.Fix == "" {
					t.Errorf("incomplete problem %+v", p)
				}
			}
			return
		}
		for _, r := range config.Repositories {
			for _, branch := range r.Branches {
				if branch.Pipeline == nil && branch.TakesPullRequests() {
					t.Errorf("branch %q has no pipeline", branch.Name)
				}
			}
		}
	})
}

// largeProject has 21 categories over 1,580 packages, and 1,627 watcher patterns.
func largeProject() string {
	var text strings.Builder
	text.WriteString(oneRepository + onePipeline + "categories:\n")
	for category := range 21 {
		fmt.Fprintf(&text, "  c%d:\n    signers: signer%d\n    paths:\n", category, category)
		for pkg := category; pkg < 1580; pkg += 21 {
			fmt.Fprintf(&text, "    - Sub%d/Pkg%d\n", pkg/10, pkg)
		}
	}
	text.WriteString("watchers:\n")
	for i := range 1627 {
		if i%8 == 0 {
			fmt.Fprintf(&text, "  watcher%d:\n  - re:Sub%d/.*Test\n", i, i/10)
		} else {
			fmt.Fprintf(&text, "  - Sub%d/Pkg%d\n", i/10, i)
		}
	}
	return text.String()
}

func BenchmarkParseLargeProject(b *testing.B) {
	text := largeProject()
	for b.Loop() {
		mustParse(b, text)
	}
}

func BenchmarkOwnersAndWatchersOf3000Files(b *testing.B) {
	r := mustParse(b, largeProject()).Repositories[0]
	for b.Loop() {
		for i := range 3000 {
			path := fmt.Sprintf("Sub%d/Pkg%d/src/f.cc", i%1580/10, i%1580)
			if len(r.OwnersOf(path)) != 1 {
				b.Fatal("no single owner for", path)
			}
			for _, watcher := range r.Watchers {
				watcher.Paths.Match(path)
			}
		}
	}
}
