package replay

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

const executeConfig = "testdata/execute/pleasetest.yaml"

func TestQuarantineAndRetriesWithRealJobs(t *testing.T) {
	const path = "testdata/quarantine/pleasetest.yaml"
	playAll(t, Options{Config: must.Get(config.Load(path)), Execute: true}, without(glob(t, "testdata/quarantine/*"), []string{path}))
}

func TestRealJobs(t *testing.T) {
	playAll(t, Options{Config: must.Get(config.Load(executeConfig)), Execute: true}, without(glob(t, "testdata/execute/*"), []string{executeConfig}))
}

func policyWith(stages, more string) []byte {
	return []byte("style: github\nrepositories: [a/b]\npipeline: default\nmerge: {automatic: true}\ntesters: [author]\ncategories: {core: {signers: [one], paths: ['**']}}\n" +
		"pipelines: {default: {stages: " + stages + "}, style: {stages: {lint: test ! -e tabs}}}\n" + more)
}

func execute(ctx context.Context, t *testing.T, policy []byte, scenario string) Result {
	t.Helper()
	return playFile(ctx, must.WriteFile(t, t.TempDir()+"/story.yaml", scenario), Options{Config: parseConfig(t, policy), Execute: true})
}

func TestUnmetExpectationShowsTheFailedJobsLog(t *testing.T) {
	result := execute(t.Context(), t, policyWith(`{build: "seq 100; echo the last words; exit 3"}`, ""),
		"steps: [{open: {files: {a: one}}, expect: {has: tests-approved}}]")
	for _, text := range []string{result.Story(false), strings.Join(result.Problems(), "\n")} {
		must.Contain(t, text, "job build: failed", "| 100\n", "| the last words")
		if strings.Contains(text, "| 50\n") {
			t.Errorf("the whole log is shown:\n%s", text)
		}
	}
}

func TestPrechecksAndBuildsAfterMergesAreExecuted(t *testing.T) {
	journal := t.TempDir() + "/journal"
	policy := policyWith(`{build: 'echo "${PLEASETEST_PULL_REQUEST:-ib}" $(ls) >>`+journal+`'}`,
		"branches: {main: {precheck: style}}\nintegration_builds: [{branch: main, after_merge: true}]")
	result := execute(t.Context(), t, policy, `
base_files: {a: one}
steps:
- land: {number: 7, author: author, files: {b: two}}
- {open: {files: {tabs: x}}, expect: {precheck: true, run: null}}
- {push: {files: {tabs: null, c: three}}, expect: {precheck: true, has: tests-approved}}
- {comment: {by: one, body: "+1"}, expect: {state: merged}}
`)
	must.Equal(t, result.Problems(), nil)
	must.Equal(t, string(must.Get(os.ReadFile(journal))), "ib a\nib a b\n100 a b c\nib a b c\n")
}

func TestACachedTreeIsBuiltOnlyInPart(t *testing.T) {
	journal := t.TempDir() + "/journal"
	policy := policyWith(`{build: {cache: [out/], run: 'for f in a b; do [ out/$f -nt $f ] || tee -a `+journal+` <$f >out/$f; done'}}`,
		"integration_builds: [{branch: main}]")
	result := execute(t.Context(), t, policy, `
base_files: {a: "a1 ", b: "b1 "}
steps:
- ib: {}
- {open: {files: {a: "a2 "}}, expect: {has: tests-approved}}
- {push: {files: {a: "a1 ", b: "b2 "}}, expect: {has: tests-approved}}
- ib: {}
`)
	must.Equal(t, result.Problems(), nil)
	must.Equal(t, string(must.Get(os.ReadFile(journal))), "a1 b1 a2 a1 b2 ")
}

func TestBaseFilesAndLandNeedNoRealJobs(t *testing.T) {
	result := playText(t, policyWith("{build: make}", "integration_builds: [{branch: main, after_merge: true}]"), `
base_files: {a: one, b: one}
steps:
- open: {files: {a: two, b: null}}
- land: {number: 101, author: author, files: {c: three}}
  expect: {run: null}
- ib: {}
- {finish: success, expect: {has: tests-approved}}
`)
	must.Equal(t, result.Problems(), nil)
}

func TestRealJobsTakeNoMadeUpEndings(t *testing.T) {
	result := execute(t.Context(), t, policyWith("{build: make}", "integration_builds: [{branch: main}]"), `steps:
- open: {files: {a: one}}
- finish: success
- code_checks: success
- ib: {numbers: {build: {size: 1}}}
- land: {number: 100, files: {a: two}}
- land: {}
`)
	must.Contain(t, strings.Join(result.Problems(), "\n"), `"finish" says how jobs end`, `"code_checks" says how`, `"ib" says how`,
		"a/b#100 exists already", `"land" needs "number"`, `"land" needs "files"`)
}

func TestInterruptedJobLeavesNothing(t *testing.T) {
	started, temporary := t.TempDir()+"/started", t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ctx, interrupt := context.WithCancel(t.Context())
	done := make(chan Result)
	go func() {
		done <- execute(ctx, t, policyWith(`{build: "mkdir -p d/e; chmod 500 d; echo $$ >`+started+`; exec sleep 600"}`, ""), "steps: [open: {files: {a: one}}]")
	}()
	var pid []byte
	must.Eventually(t, "the job to start", func() bool { pid, _ = os.ReadFile(started); return len(pid) > 0 })
	interrupt()
	must.FailWith(t, (<-done).err, context.Canceled)
	if _, err := os.Stat("/proc/" + strings.TrimSpace(string(pid))); err == nil {
		t.Error("the job still runs")
	}
	must.Equal(t, len(must.Get(os.ReadDir(temporary))), 0)
}
