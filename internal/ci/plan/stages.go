package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// StageError is a stage that was asked for by name, and that would have no job in the request as it is.
type StageError struct {
	Stage string
	// Flag is the one of `run start` that takes the Choices: "release", "arch" or "flavour".
	Flag    string
	Choices []string
}

func (e *StageError) Error() string {
	if len(e.Choices) == 0 {
		return fmt.Sprintf("the stage %s runs on no configured %s", e.Stage, e.Flag)
	}
	return fmt.Sprintf("the stage %s runs only with --%s %s", e.Stage, e.Flag, strings.Join(e.Choices, " or "))
}

// StageNames lists a pipeline's stages.
func StageNames(pipeline *config.Pipeline) []string {
	return lists.Map(pipeline.Stages, func(s *config.Stage) string { return s.Name })
}

// SetStages gives a request its own copy of a pipeline: all of it, or the stages asked for and those that they need.
// It enables the tests that the stages asked for depend on.
func SetStages(spec *ci.RunSpec, pipeline *config.Pipeline, asked []string) error {
	for _, name := range asked {
		if pipeline.Stage(name) == nil {
			return Unknown("stage", name, StageNames(pipeline))
		}
	}
	spec.Pipeline, spec.Stages = new(*pipeline), asked
	spec.Pipeline.Stages = nil
	wanted := slices.Clone(asked)
	for _, original := range slices.Backward(pipeline.Stages) {
		if len(asked) > 0 && !slices.Contains(wanted, original.Name) {
			continue
		}
		stage := *original
		wanted = append(wanted, stage.Needs...)
		if slices.Contains(asked, stage.Name) {
			if err := require(spec, &stage); err != nil {
				return err
			}
		}
		spec.Pipeline.Stages = append(spec.Pipeline.Stages, &stage)
	}
	slices.Reverse(spec.Pipeline.Stages)
	return nil
}

// require makes sure that a stage which was asked for by name runs, and decides the run.
func require(spec *ci.RunSpec, stage *config.Stage) error {
	stage.Optional, stage.When.Paths = false, config.Patterns{}
	when := stage.When
	switch {
	case len(when.Releases) > 0 && indexFold(when.Releases, spec.Target.Release) < 0:
		return &StageError{stage.Name, "release", when.Releases}
	case len(when.Archs) > 0 && indexFold(when.Archs, spec.Target.Arch) < 0:
		return &StageError{stage.Name, "arch", when.Archs}
	}
	if len(when.Enabled) > 0 && !slices.ContainsFunc(when.Enabled, func(test string) bool { return indexFold(spec.Enabled, test) >= 0 }) {
		enable(spec, when.Enabled[0])
	}
	if stage.GPU != nil {
		enable(spec, config.GPUTest)
	}
	return nil
}

// CheckStageFlavours refuses a GPU stage that was asked for, and that takes none of the request's flavours.
func CheckStageFlavours(spec ci.RunSpec, gpus config.GPUs) error {
	for _, name := range spec.Stages {
		if need := spec.Pipeline.Stage(name).GPU; need != nil && !slices.ContainsFunc(spec.Flavours, need.Takes) {
			return &StageError{name, "flavour", FlavourNames(config.GPUs{Flavours: lists.Filter(gpus.Flavours, need.Takes)})}
		}
	}
	return nil
}
