package config

import (
	"maps"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func withPipeline(text string) string {
	return "repositories: [org/repo]\ncategories: {core: {signers: [core-signer], paths: [src/]}}\npipelines:\n  default:\n" + text
}

func TestAMatrixHasACellForEachCombinationThatIsNotLeftOut(t *testing.T) {
	for matrix, want := range map[string][]Cell{
		`{MODE: [debug, release], CXX: [gcc, clang]}`:                             {"CXX=gcc, MODE=debug", "CXX=clang, MODE=debug", "CXX=gcc, MODE=release", "CXX=clang, MODE=release"},
		`{CXX: [gcc, clang], MODE: [debug, release], exclude: {CXX: clang}}`:      {"CXX=gcc, MODE=debug", "CXX=gcc, MODE=release"},
		`{exclude: [{A: 1, B: x}, {A: [2, 3], B: y}], A: [1, 2, 3], B: [x, y]}`:   {"A=1, B=y", "A=2, B=x", "A=3, B=x"},
		`{PYTHON: [3.9, 3.10], LTO: on}`:                                          {"LTO=on, PYTHON=3.9", "LTO=on, PYTHON=3.10"},
		`{FLAGS: ["", "-O2 -g", "-fsanitize=address,undefined", 'say "A=b", C']}`: {`FLAGS=""`, `FLAGS="-O2 -g"`, `FLAGS="-fsanitize=address,undefined"`, `FLAGS="say \"A=b\", C"`},
	} {
		config := mustParse(t, withPipeline("    stages: {s: {run: make, matrix: "+matrix+"}}"))
		must.Equal(t, onlyStage(config).Cells(), want)
	}
}

func TestAStagesVariablesLieOverItsPipelines(t *testing.T) {
	config := mustParse(t, withPipeline("    env: {A: all, B: all}\n    stages: {build: {run: make, env: {B: own}}, lint: make lint}"))
	stages := config.Repositories[0].Branches[0].Pipeline.Stages
	must.Equal(t, []map[string]string{stages[0].Env, stages[1].Env}, []map[string]string{{"A": "all", "B": "own"}, {"A": "all", "B": "all"}})
}

func TestMistakesInMatricesAndShards(t *testing.T) {
	ten := "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	for keys, want := range map[string]string{
		`matrix: {}`:                                         "has no variable",
		`matrix: [gcc, clang]`:                               "takes a mapping",
		`matrix: {CXX: []}`:                                  `"CXX" has no value`,
		`matrix: {CXX: [gcc, gcc]}`:                          "twice",
		`matrix: {cuda-version: [12]}`:                       "not the name of an environment variable",
		`matrix: {PLEASETEST_SHARD: 1}`:                      "the runner sets",
		`matrix: {A: "two\nlines"}`:                          "must be one line",
		`matrix: {A: [1], include: [{A: 2}]}`:                "but this is a mapping",
		`matrix: {CXX: [gcc, clang], exclude: {CXX: clagn}}`: `did you mean "clang"`,
		`matrix: {CXX: [gcc, clang], exclude: {CCX: clang}}`: "unknown variable of the matrix",
		`matrix: {CXX: [gcc, clang], exclude: [{}]}`:         "names no variable",
		`matrix: {CXX: [gcc, clang], exclude: {CXX: }}`:      `has no value in "exclude"`,
		`matrix: {CXX: [gcc], exclude: {CXX: gcc}}`:          "every cell",
		`needs: build, matrix: {CXX: [gcc, icc], MODE: [a]}`: "no cell that matches CXX=icc, MODE=a",
		`shards: 0`:                            "too small",
		`shards: 255`:                          "limit of 256 jobs",
		`shards: 9223372036854775807`:          "",
		"shards: 26, matrix: {A: " + ten + "}": "limit of 256 jobs",
		strings.ReplaceAll("matrix: {A: #, B: #, C: #, D: #, E: #, F: #, G: #}", "#", ten): "limit of 256 jobs",
	} {
		_, err := Parse("pleasetest.yaml", []byte(withPipeline("    stages:\n      build: {run: make, matrix: {CXX: [gcc, clang]}}\n      unit: {run: make, "+keys+"}")))
		must.Fail(t, err, "pleasetest.yaml:", want)
	}
}

func FuzzCell(f *testing.F) {
	f.Add("gcc", `a", B="b`)
	f.Add("", "\\")
	f.Fuzz(func(t *testing.T, a, b string) {
		variables := map[string]string{"A": a, "B": b}
		cell := NewCell(variables)
		if !maps.Equal(cell.Variables(), variables) {
			t.Fatalf("%q gives %q", cell, cell.Variables())
		}
		must.Equal(t, cell.Matches(NewCell(map[string]string{"A": b, "C": a})), a == b)
	})
}
