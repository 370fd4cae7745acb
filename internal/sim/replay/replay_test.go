package replay

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/examples"
	"github.com/pleasetest/pleasetest/internal/server/store/storetest"
	"github.com/pleasetest/pleasetest/internal/sim/fakegithub"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func parseConfig(t testing.TB, data []byte) *config.Config {
	t.Helper()
	configuration := must.Get(config.Parse("pleasetest.yaml", data))
	return configuration
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

// playAll makes a subtest of each scenario, named after its file.
func playAll(t *testing.T, options Options, paths []string) {
	t.Helper()
	for _, path := range paths {
		t.Run(nameOfFile(path), func(t *testing.T) {
			t.Parallel()
			if result := playFile(t.Context(), path, options); len(result.Problems()) > 0 {
				t.Error(result.Story(false))
			}
		})
	}
}

func TestAsCMSBot(t *testing.T) {
	playAll(t, Options{Config: parseConfig(t, examples.CMS)}, glob(t, "testdata/cms/*.json"))
}

func TestBeyondCMSBot(t *testing.T) {
	playAll(t, Options{Config: parseConfig(t, examples.CMS)}, glob(t, "testdata/cms/beyond/*"))
}

func TestThreadsOnPostgreSQL(t *testing.T) {
	playAll(t, Options{Config: parseConfig(t, examples.CMS), Database: storetest.Postgres(t)}, glob(t, "testdata/cms/thread-*"))
}

func TestRandomScenarios(t *testing.T) {
	samples := os.Getenv("PLEASETEST_TEST_SAMPLES")
	directory := filepath.Join(samples, "..", "conformance", "scenarios", "random")
	if _, err := os.Stat(directory); samples == "" || err != nil {
		t.Skip("needs the conformance corpus beside $PLEASETEST_TEST_SAMPLES")
	}
	playAll(t, Options{Config: parseConfig(t, examples.CMS)}, glob(t, filepath.Join(directory, "*.json")))
}

func TestMinimalExample(t *testing.T) {
	playAll(t, Options{Config: parseConfig(t, examples.Minimal)}, glob(t, "testdata/minimal/*"))
}

func TestTeamsAndMilestones(t *testing.T) { playWithOwnConfig(t, "testdata/teams") }

func TestTriageAndComparisons(t *testing.T) { playWithOwnConfig(t, "testdata/triage") }

func TestNamedStagesStandingWithAndClosing(t *testing.T) { playWithOwnConfig(t, "testdata/requests") }

func TestNothingMergesWithoutEvidence(t *testing.T) { playWithOwnConfig(t, "testdata/safety") }

func TestPipelineFile(t *testing.T) { playWithOwnConfig(t, "testdata/pipeline-file") }

func TestReloadEditsTheTextInForce(t *testing.T) {
	policy := []byte("repositories: [a/b]\r\ncategories: {core: {signers: [one], paths: [src/]}}\r\npipelines: {default: {stages: {build: make}}}\r\n")
	const opened = "steps:\n- open: {files: {src/a: x}}\n"
	for steps, want := range map[string]string{
		`- reload: {replace: {"[one]": "[two]", "}}\npipe": "}}\n\npipe"}}` + "\n- restart: {}\n- {comment: {by: two, body: '+1'}, expect: {reaction: '+1'}}": "",
		"- reload: {replace: {one: two}}\n- reload: {replace: {one: three}}":                                                                                  `:4:22: "one" is in the configuration 0 times`,
		"- reload: {replace: {'[': '('}}":         `"[" is in the configuration 3 times`,
		"- reload: {replace: {signers: singers}}": "step 1: the reload keeps the last good configuration",
	} {
		got := strings.Join(playText(t, policy, opened+steps).Problems(), "\n")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", steps, got, want)
		}
	}
}

func playWithOwnConfig(t *testing.T, directory string) {
	t.Helper()
	file := directory + "/pleasetest.yaml"
	configuration := must.Get(config.Load(file))
	playAll(t, Options{Config: configuration}, without(glob(t, directory+"/*"), []string{file}))
}

func playText(t *testing.T, policy []byte, scenario string) Result {
	t.Helper()
	return playFile(t.Context(), must.WriteFile(t, t.TempDir()+"/story.yaml", scenario), Options{Config: parseConfig(t, policy)})
}

func TestJSONOfAStepBeforeOpening(t *testing.T) {
	got := playText(t, examples.Minimal, "steps: [restart: {}]").JSON()
	want := `{"name":"story","steps":[{"labels":[],"state":"","reaction":null,"run":null,"abort":false,"precheck":false,` +
		`"announce":[],"text":"","gpu_jobs":[],"triage":{},"culprits":{},"requests":{"reads":0,"writes":0}}]}`
	must.Equal(t, got, want)
}

func TestJSONOfARun(t *testing.T) {
	result := playText(t, examples.Minimal, `
steps:
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: please test}
  - comment: {by: outsider, body: Nice work.}
`)
	var printed struct{ Steps []map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(result.JSON()), &printed); err != nil || len(printed.Steps) != 3 {
		t.Fatalf("%v: %s", err, result.Story(false))
	}
	want := `{"enable":[],"gpus":[],"with":[],"release":"","arch":"","workflows":[],"build_only":false,"params":{}}`
	must.Equal(t, string(printed.Steps[1]["run"]), want)
	if requests := result.Steps[1].Requests; requests.Reads == 0 || requests.Writes == 0 {
		t.Errorf("a test request counted %+v", requests)
	}
	if prose := result.Steps[2]; prose.Requests.Writes != 0 || prose.Text != "" {
		t.Errorf("prose counted %+v and the text %q", prose.Requests, prose.Text)
	}
}

func TestStoryMarksWhatIsUnmet(t *testing.T) {
	result := playText(t, examples.Minimal, `steps:
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: please test}
    expect: {state: merged}
  - finish: success
  - finish: failure
`)
	story := result.Story(false)
	for _, want := range []string{
		"FAIL story", `1  maintainer comments "please test"`, "reaction: +1", "labels: +tests-started -tests-pending", "run: test",
		`UNMET (line 3) state: wanted "merged", got "open"`, "announces: result", "that run had already ended (passed)",
	} {
		must.Contain(t, story, want)
	}
	if quoted := "| +1\n"; strings.Contains(story, quoted) || !strings.Contains(result.Story(true), quoted) {
		t.Errorf("only the verbose story should quote the result comment:\n%s", result.Story(true))
	}
	if problems := result.Problems(); len(problems) != 1 || !strings.Contains(problems[0], "story.yaml:3: step 1: state") {
		t.Errorf("problems = %q", problems)
	}
}

func TestFinishEndsOnlyTheRunMeant(t *testing.T) {
	result := playText(t, examples.CMS, `
repo: cms-sw/cmssw
base: CMSSW_15_0_X
steps:
  - open: {files: {FWCore/Framework/src/Event.cc: one}}
  - comment: {by: tester, body: please test}
  - comment: {by: tester, body: please test for el9_amd64_gcc14}
  - finish: failure
    expect: {has: [tests-started], announce: [result]}
  - comment: {by: tester, body: status}
    after: 1000000 # past every lease, time limit and queue deadline
    expect: {has: [tests-started], announce: []}
  - finish: {result: success, step: 1}
    expect: {has: [tests-approved], announce: [result]}
`)
	if len(result.Problems()) > 0 {
		t.Error(result.Story(false))
	}
}

func TestImpossibleActionStopsTheScenario(t *testing.T) {
	result := playText(t, examples.Minimal, `steps:
  - open: {files: {src/a.c: one}}
  - comment: {by: maintainer, body: please test}
  - finish: {result: failure, results: {amd_mi300x: {fit: crash}}}
  - ready: {}
`)
	want := `story.yaml:4: step 2: the results name "amd_mi300x", and the run has no job on that flavour`
	if problems := result.Problems(); len(result.Steps) != 2 || len(problems) != 1 || !strings.HasSuffix(problems[0], want) {
		t.Errorf("played %d steps, with the problems %q", len(result.Steps), problems)
	}
}

func TestFilesPlayInOrderPastABrokenOne(t *testing.T) {
	directory := t.TempDir()
	must.WriteFile(t, directory+"/a.yaml", "steps: [open: {files: {src/a.c: one}}, push: {}, push: {}]")
	must.WriteFile(t, directory+"/b.JSON", `{"steps": [`)
	must.WriteFile(t, directory+"/more/c.yml", "steps: [restart: {}]")
	must.WriteFile(t, directory+"/notes.txt", "not a scenario")
	must.WriteFile(t, directory+"/.hidden/d.yaml", "not a scenario")
	paths, err := Find([]string{directory, filepath.Join(directory, "missing.yaml")})
	must.OK(t, err)
	var got []string
	for result := range PlayFiles(t.Context(), paths, Options{Config: parseConfig(t, examples.Minimal)}) {
		got = append(got, strings.Join(strings.Fields(result.Story(false))[:2], " "))
	}
	must.Equal(t, got, []string{"ok a", "FAIL b", "ok c", "FAIL missing"})
	if _, err := Find([]string{t.TempDir()}); err == nil {
		t.Error("an empty directory is no error")
	}
}

func TestRequestsForARealThread(t *testing.T) {
	result := playFile(t.Context(), "testdata/cms/thread-rocm-update.json", Options{Config: parseConfig(t, examples.CMS)})
	var reads, writes int
	for _, step := range result.Steps {
		reads, writes = reads+step.Requests.Reads, writes+step.Requests.Writes
	}
	t.Logf("thread-rocm-update: %d reads, %d writes", reads, writes)
	if len(result.Problems()) > 0 || reads > 24 || writes > 60 {
		t.Errorf("want at most 24 reads and 60 writes, and no problem:\n%s", result.Story(false))
	}
}

// openedPlayer has opened a pull request, and not yet told the bot.
func openedPlayer(t *testing.T) *player {
	t.Helper()
	options := Options{Config: parseConfig(t, examples.Minimal)}
	s, err := parse("s.yaml", []byte("steps: [open: {files: {src/a.c: one}}]"), options)
	must.OK(t, err)
	p := newPlayer(t.Context(), s)
	t.Cleanup(func() {
		if err := p.close(); err != nil {
			t.Error(err)
		}
	})
	must.OK(t, p.setUp(options))
	must.OK(t, s.Steps.V[0].action.do(p))
	return p
}

func wantFault(t *testing.T, p *player, want string) {
	t.Helper()
	if faults := p.faults.take(); !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, want) }) {
		t.Errorf("faults = %q, want one with %q", faults, want)
	}
}

func TestUnknownRouteAndBotErrorAreFaults(t *testing.T) {
	p := openedPlayer(t)
	p.world.github.FailNext(http.MethodPost, "/comments", fakegithub.Fault{})
	must.OK(t, p.runUntilIdle())
	wantFault(t, p, "the bot failed")

	answer, err := http.Get(p.world.github.URL() + "/emojis")
	must.OK(t, err)
	answer.Body.Close()
	p.countRequests(true)
	wantFault(t, p, "does not know GET /emojis")
}

func TestRepeatedAnnouncementIsAFault(t *testing.T) {
	p := openedPlayer(t)
	must.OK(t, p.runUntilIdle())
	for _, comment := range p.thread.Comments() {
		if _, err := p.thread.Comment(p.world.github.BotLogin(), comment.Body); err != nil {
			t.Fatal(err)
		}
	}
	p.observeWrites(false)
	wantFault(t, p, "announced welcome on example/project#100 twice")
}

func TestWebhooksFollowTheirMode(t *testing.T) {
	fresh := []fakegithub.Delivery{{GUID: "one"}}
	for mode, want := range map[string][3]int{"": {1, 0, 0}, deliverTwice: {1, 1, 0}, deliverNever: {0, 0, 0}, deliverLate: {0, 0, 1}} {
		m := webhookQueue{mode: mode}
		first, second := m.take(fresh), m.take(nil)
		if got := [3]int{len(first), len(second), len(m.late)}; got != want {
			t.Errorf("%q: delivered at once, again and late: %v, want %v", mode, got, want)
		}
	}
}

func TestJenkinsIsNeverAsked(t *testing.T) {
	spool, path := t.TempDir(), filepath.Join(t.TempDir(), "scenario.yaml")
	const scenario = `steps:
  - open: {title: Fix, files: {a.c: fixed}}
  - comment: {by: tester, body: please test}
  - finish: success
    expect: {has: [tests-approved]}
`
	must.OK(t, os.WriteFile(path, []byte(scenario), 0o600))
	for _, keys := range []string{"", "shadow: true\ncms_bot: former-bot"} {
		text := fmt.Appendf(nil, "repositories: [a/b]\ntesters: tester\npipelines: {p: {jenkins: {directory: %q, account: former-bot}}}\n%s", spool, keys)
		problems := playFile(t.Context(), path, Options{Config: parseConfig(t, text)}).Problems()
		if files, err := os.ReadDir(spool); err != nil || len(files)+len(problems) > 0 {
			t.Errorf("with %q: files %v, problems %q, %v", keys, files, problems, err)
		}
	}
}
