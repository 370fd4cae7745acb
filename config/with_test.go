package config

import (
	"fmt"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestAStandingWithIsInheritedAndNotDoubled(t *testing.T) {
	config := mustParse(t, onePipeline+`repositories: [org/app, org/lib]
with: [org/app, "https://github.com/org/lib.git", org/data: stable]
branches:
  main: {}
  old: {with: {org/lib: v1}}
  alone: {with: []}
integration_builds: {repository: org/app, branch: main, with: {Org/Data: next}}
`)
	app, lib := config.Repository("org/app"), config.Repository("org/lib")
	equal(t, app.Branch("main").With, []RepositoryBranch{{"org/lib", ""}, {"org/data", "stable"}})
	equal(t, lib.Branch("main").With, []RepositoryBranch{{"org/app", ""}, {"org/data", "stable"}})
	equal(t, app.Branch("old").With, []RepositoryBranch{{"org/lib", "v1"}})
	equal(t, len(app.Branch("alone").With), 0)
	equal(t, config.IntegrationBuilds[0].With, []RepositoryBranch{{"org/lib", ""}})
	equal(t, config.HasBaseline("org/lib", "main"), false)
}

func TestProblemsOfAStandingWith(t *testing.T) {
	many := "with:\n"
	for i := range maxStandingWith + 1 {
		many += fmt.Sprintf("  - org/lib%d\n", i)
	}
	const jenkins = "pipelines: {old: {jenkins: {directory: /spool, account: bot}}}\n"
	for text, want := range map[string]string{
		onePipeline + `with: lib`:                "not the name of a repository",
		onePipeline + `with: [org/lib@main]`:     `"owner/name: branch"`,
		onePipeline + `with: {org/lib: "rel/*"}`: "not the name of one branch",
		onePipeline + `with: [org/lib, Org/Lib]`: "given twice",
		onePipeline + many:                       "more than 20",
		jenkins + `with: org/lib`:                "would not check out",
	} {
		_, err := Parse("f", []byte(oneRepository+text))
		must.Contain(t, fmt.Sprint(err), want)
	}
}
