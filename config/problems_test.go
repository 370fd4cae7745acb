package config

import (
	"errors"
	"strings"
	"testing"
)

const manyProblems = `repositories: [org/repo, Org/Repo]
groups:
  leads: [alice]
testres: [leads]
categories:
  core:
    singers: [group:laeds]
  docs:
    paths: ["docs/[a"]
  tests: alice
pipelines:
  default:
    stages:
      a: {run: make, needs: c, timeout: 90}
      b: {run: make, needs: [a, biuld]}
      c: {run: make, needs: b}
      build: make
`

func TestAllProblemsAreReportedAtOnce(t *testing.T) {
	_, err := Parse("f", []byte(manyProblems))
	if err == nil {
		t.Fatal("no error")
	}
	equal(t, strings.Split(err.Error(), "\n"), []string{
		`f:1:26: repository "Org/Repo" is given twice, first on line 1; remove or rename one`,
		`f:4:1: unknown key "testres"; did you mean "testers"?`,
		`f:4:11: "leads" is a group, but here it would be a GitHub login; write group:leads, or rename the group if the login is meant`,
		`f:7:5: unknown key "singers"; did you mean "signers"?`,
		`f:7:15: unknown group "laeds"; did you mean "leads"?`,
		`f:8:3: category "docs" has no signer, so its pull requests could never be approved; add someone under "signers", or set "approved_by_tests: true"`,
		`f:9:13: "docs/[a" is not a valid pattern: a bracket or brace is not closed; write a path such as src/, a glob such as "**/*.cu", or "re:" and a regular expression in Go's syntax`,
		`f:10:3: the bot's own labels or commands use the name "tests"; give the category another name`,
		`f:14:7: stages need each other: a -> c -> b -> a; remove one of these from "needs"`,
		`f:14:41: "timeout" takes a length of time, but this is "90"; write a number and a unit, as in 30s, 10m, 1h30m or 2d`,
		`f:15:33: unknown stage "biuld"; did you mean "build"?`,
	})
}

func TestOneMistakeIsOneProblem(t *testing.T) {
	stage := func(keys string) string { return "pipelines: {p: {stages: {s: {run: x, " + keys + "}}}}" }
	const gpu = "gpus: {nvidia_t4: sm_75}\n"
	for _, c := range []struct {
		text  string
		line  int
		cause string
	}{
		{"repositories: repo", 1, "not the name of a repository"},
		{"repositories: []", 1, "names no repository"},
		{"pipelines: {}", 1, "has no pipeline"},
		{"pacing: {other: {per_minute: 0}}", 1, "0 is too small"},
		{"pacing: {per_hour: 9, other: {per_hour: 9}}", 1, "one budget for all writes"},
		{"pacing: {per_hour: 0}", 1, "0 is too small"},
		{"shadow: true", 1, "no cms-bot to shadow"},
		{"style:", 1, "the style is left empty"},
		{"merge: {method: sqash}", 1, `unknown merge method "sqash"`},
		{"testers: [First Last]", 1, "not a GitHub login"},
		{"testers: [a@example.org]", 1, "not a GitHub login"},
		{"groups:\n  a: group:b\n  b: group:a", 3, "groups contain each other: a -> b -> a"},
		{"groups: {empty: []}\ncategories: {a: group:empty}", 2, "has no signer"},
		{"categories:\n  a: x\n  A: y", 3, "given twice, first on line 2"},
		{"categories: {unowned: x}", 1, "own labels or commands"},
		{"categories: {1: x}", 1, "own labels or commands"},
		{"categories: {two words: x}", 1, "not a valid category name"},
		{"categories: {" + strings.Repeat("c", 42) + ": x}", 1, "has 51 characters"},
		{"release_category: orp", 1, `unknown category "orp"`},
		{"categories: {a: {approved_by_tests: yes}}\nrelease_category: a", 2, "cannot be approved by tests"},
		{"owners:\n- paths: src/", 2, "needs both"},
		{"watchers: [alice]", 1, "watches no path"},
		{"path_labels: {Hold: src/}", 1, "bot's own labels"},
		{"categories: {a: x}\ntypes: {additive: a-pending}", 2, "bot's own labels"},
		{"types: {additive: tests-ib-failure}", 1, "bot's own labels"},
		{"types:\n  exclusive: {bug: fix}\n  additive: {patch: Fix}", 3, `spelling "fix" is given twice`},
		{"path_labels: {GPU: a}\ntypes: {additive: gpu}", 2, "are one label"},
		{"override_reasons: approved", 1, "bot's own labels"},
		{"opt_out: {title_prefixes: ['']}", 1, "every thread"},
		{"limits: {files_warn: 10, files_refuse: 5}", 1, "comes after the refusal"},
		{"branches:\n  '**':\n  main:", 3, "never reached"},
		{"branches: {'re:(': }", 1, "missing closing )"},
		{"branches:\n  main:\n  old: {retarget: mian}", 3, `unknown branch "mian"`},
		{"branches:\n  a: {closed: true}\n  b: {retarget: a}", 3, "takes no pull requests itself"},
		{"require_precheck: true", 1, "none is named"},
		{"release: x\narch: X", 2, "could not tell"},
		{"release: a/b", 1, "not a valid release name"},
		{"pipeline: other", 1, `unknown pipeline "other"`},
		{"pipelines: {a: {stages: {s: x}}, b: {stages: {s: x}}}\nbranches: main", 2, "several pipelines"},
		{"pipelines: {p: {stages: {s: }}}", 1, "nothing to run"},
		{stage("needs: s"), 1, "s -> s"},
		{stage("timeout: 0"), 1, "too short"},
		{stage("gpu: true"), 1, "no flavour is defined"},
		{stage("when: {enabled: slow}"), 1, `unknown optional test "slow"`},
		{stage("env: {CUDA_VISIBLE_DEVICES: 0}"), 1, "the runner sets"},
		{gpu + stage("gpu: amd"), 2, `unknown flavour or brand "amd"`},
		{gpu + stage("gpu: true") + "\nprecheck: p", 3, "has a GPU stage"},
		{gpu + "optional_tests: cuda", 2, "already means something"},
		{"gpus: h100", 1, "cannot be told"},
		{"gpus: {amd_mi300: sm_90}", 1, "architecture of nvidia"},
		{"gpus: {nvidia_h100: 9.0}", 1, "not a GPU architecture"},
		{"gpus: {nvidia_t4: {on_demand: true}}", 1, "would run nothing"},
		{"ignorable_checks: {names: a, variable: BASH_ENV}", 1, "must not set it"},
		{"parameters: {keys: a, variable: PATH}", 1, "must not set it"},
		{"parameters: {keys: a, variable: LD, suffixes: preload}", 1, `"LD_PRELOAD" changes how programs run`},
		{"parameters: {keys: a, variable: PLEASETEST_TOKEN}", 1, "the runner sets"},
		{"parameters: {keys: a, variable: A=B}", 1, "not the name of an environment variable"},
		{"parameters: {keys: a}", 1, "sets nothing"},
		{"parameters: {keys: a, sets: gpus, list: true}", 1, `takes only "keys"`},
		{"parameters: {keys: a, variable: A, pattern: '['}", 1, "not a valid regular expression"},
		{"parameters: {keys: a, variable: A, choices: x, using: {all: y}}", 1, "does not take the value"},
		{"parameters:\n- {keys: a, variable: A, suffixes: x}\n- {keys: a_x, variable: B}", 3, `key "a_x" is given twice`},
		{"parameters:\n- {keys: a, variable: A}\n- {keys: b, variable: A}", 3, `variable "A" is given twice`},
	} {
		text := c.text + "\n"
		if !strings.Contains(text, "repositories:") {
			text += oneRepository
		}
		if !strings.Contains(text, "pipelines:") {
			text += onePipeline
		}
		_, err := Parse("f", []byte(text))
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || problems[0].Line != c.line || !strings.Contains(problems[0].Cause, c.cause) {
			t.Errorf("%s\ngave: %v\nwant: only line %d, %s", c.text, err, c.line, c.cause)
		}
	}
}
