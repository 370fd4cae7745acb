package commands

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/test/must"
)

func TestHelpNamesNoStageThatAPipelineFileMayReplace(t *testing.T) {
	const text = "repositories: a/b\npipeline_file: f\npipelines: {default: {stages: {build: make, unit: make test}}}\n"
	policy := must.Get(config.Parse("f", []byte(text))).Repositories[0]
	must.Equal(t, retestExamples(policy), []string{"please retest"})
}

func TestAStageOfAPipelineFileMayLookLikeAnotherWord(t *testing.T) {
	const text = "repositories: a/b\npipeline_file: f\ngpus: {nvidia_h100: sm_90}\npipelines: {default: {stages: {test: make}}}\n"
	policy := must.Get(config.Parse("f", []byte(text))).Repositories[0]
	for body, want := range map[string]string{
		"please test cuda":              "test only stage cuda",
		"please test stage cuda, build": "test only stages cuda, build",
		"please test stage cuda nvidia": "test only stage cuda, nvidia",
		"retest stage cuda":             "retest only stage cuda",
		"retest cuda":                   "retest nvidia_h100",
		"please test fork":              "test only stage fork",
		"please retest fork":            "retest only stage fork",
	} {
		command := Parse(body, policy)
		must.Equal(t, command.String(), want)
		checkReadsBack(t, command, policy)
	}
}
