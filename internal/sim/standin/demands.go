package standin

import (
	"slices"

	"github.com/pleasetest/pleasetest/config"
)

// Demands returns the tags, and the number of cards, with which a runner can take any stage that a configuration has or allows.
func Demands(configuration *config.Config) (tags []string, cards int) {
	cards = 1
	for _, pipeline := range configuration.Pipelines() {
		for _, stage := range pipeline.Stages {
			tags = append(tags, stage.Tags...)
			if stage.GPU != nil {
				cards = max(cards, stage.GPU.Count)
			}
		}
	}
	for _, policy := range configuration.Repositories {
		granted, most := policy.PipelineFile.Granted()
		tags, cards = append(tags, granted...), max(cards, most)
	}
	slices.Sort(tags)
	return slices.Compact(tags), cards
}
