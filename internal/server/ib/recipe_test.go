package ib

import (
	"testing"

	"github.com/pleasetest/pleasetest/config"
)

// A recipe that changed with an upgrade would build every branch again.
func TestTheRecipeOfAnUnchangedPipelineStays(t *testing.T) {
	const released = "af2825e26b5fda2677bb7f3c740a41b5dddbf461f993e2973612265086c6762c"
	stage := &config.Stage{Name: "unit", Run: "make test", Reports: []string{"r.xml"}, GPU: &config.GPUNeed{Count: 1}}
	build := &config.IntegrationBuild{Pipeline: &config.Pipeline{Name: "default", Stages: []*config.Stage{stage}}, Flavours: []string{"nvidia_h100"}}
	if got, err := recipeOf(build); err != nil || got != released {
		t.Errorf("got %s and %v, want %s", got, err, released)
	}
	stage.IgnoreLogFailures = true
	if got, err := recipeOf(build); err != nil || got == released {
		t.Errorf("opting out gives %s and %v", got, err)
	}
}
