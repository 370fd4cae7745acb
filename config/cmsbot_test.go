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
