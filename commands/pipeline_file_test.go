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
