package config

import (
	"strings"
	"testing"
	"time"
)

const pipelineInJenkins = "pipelines: {default: {jenkins: {directory: /spool, context: ci, settle: 5s}}}\n"

func TestReporterFallsBackOnTheCMSBot(t *testing.T) {
	config := mustParse(t, pipelineInJenkins+`
cms_bot: "@Robot"
repositories:
  org/repo: {cms_bot: {results: "https://ci.example/SDT/"}}
`)
	r := config.Repositories[0]
	equal(t, *r.CMSBot, CMSBot{"robot", "cms", "https://ci.example/SDT", 2 * time.Minute})
	equal(t, r.ReporterOf(r.Branches[0].Pipeline), CMSBot{"robot", "ci", "https://ci.example/SDT", 5 * time.Second})
	equal(t, config.Logins(), list("robot"))
	equal(t, mustParse(t, oneRepository+onePipeline).Repositories[0].Reporters().Empty(), true)
}

func TestBadReporterIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		pipelineInJenkins:                                                    "account",
		onePipeline + "cms_bot: {context: cms}":                              "names no account",
		onePipeline + "cms_bot: {}":                                          "names no account",
		onePipeline + "cms_bot: 'a, b'":                                      "only one account",
		onePipeline + "cms_bot: {account: a, context: cms/12}":               "not the first word",
		onePipeline + "cms_bot: {account: a, results: ci.example}":           "not an address",
		onePipeline + "cms_bot: {account: a, results: 'https://u:secret@x'}": "not an address",
	} {
		_, err := Parse("f", []byte(oneRepository+text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestJenkinsProblems(t *testing.T) {
	const signedIn = "user: robot, token: {env: TOKEN}, "
	const remote = "url: 'https://ci.example.org/', " + signedIn
	for _, c := range []struct{ keys, more, want string }{
		{"directory: /spool, parameters: {RUN_LABEL: 'a && b'}", "", ""},
		{remote + "jobs: {test: /folder/tests/}", "", ""},
		{"url: 'http://127.0.0.1:8080', " + signedIn + "jobs: {test: t}", "", ""},
		{"timeout: 1h", "", "one way to be reached"},
		{remote + "directory: /spool", "", "one way to be reached"},
		{"directory: spool", "", "would depend on where"},
		{"directory: /spool, user: robot", "", "are for the remote API"},
		{"url: 'https://ci.example.org', jobs: {test: t}", "", "needs a user and its API token"},
		{"url: 'https://robot:hush@ci.example.org', " + signedIn + "jobs: {test: t}", "", "holds a credential"},
		{"url: 'http://ci.example.org', " + signedIn + "jobs: {test: t}", "", "plain http"},
		{remote + "jobs: {test: 'https://ci.example.org/job/t'}", "", "not the name of a Jenkins job"},
		{remote + "jobs: {test: ../t}", "", "not the name of a Jenkins job"},
		{remote + "header: {name: 'X-User: robot', env: V}, jobs: {test: t}", "", "needs a name, without its value"},
		{remote + "header: {name: host, env: V}, jobs: {test: t}", "", "cannot carry a sign-on"},
		{remote + "header: {name: X-User}, jobs: {test: t}", "", "needs one place"},
		{remote + "header: {name: authorization, env: V}, jobs: {test: t}", "", "are sent in this header too"},
		{"url: 'https://ci.example.org', user: u, header: {name: X-User, env: V}, jobs: {test: t}", "", "needs a user and its API token"},
		{"directory: /spool, header: {name: X-User, env: V}", "", "are for the remote API"},
		{remote + "jobs: {abort: a}", "", "no Jenkins job for tests"},
		{remote + "jobs: {test: t}", "precheck: p", "no Jenkins job for pre-checks"},
		{remote + "jobs: {test: t}", "arch: el8\nintegration_builds: [{branch: main}]", "no Jenkins job for integration builds"},
		{"directory: /spool", "integration_builds: [{branch: main}]", "without an architecture"},
		{`directory: /spool, parameters: {A: "b\nC=d"}`, "", "cannot carry the value"},
		{`directory: /spool, parameters: {A: 'b\'}`, "", "cannot carry the value"},
		{"directory: /spool, parameters: {'A=b': c}", "", "not the name of a parameter"},
		{"directory: /spool}, stages: {a: b", "", "has stages and is handed to Jenkins"},
	} {
		_, err := Parse("test", []byte("repositories: [a/b]\npipelines: {p: {jenkins: {account: builder, "+c.keys+"}}}\n"+c.more))
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("%s: got %v, want %q", c.keys, err, c.want)
		}
	}
}
