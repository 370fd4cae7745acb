package config

import (
	"fmt"
	"strings"

	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

// A pull request writes the pipeline file, and aliases let a short one ask for any amount of work.
// So these are counted over all its stages, before any is loaded.
var fileLimits = []struct {
	what  string
	most  int
	count func(rawPipeline, rawStage) int
}{
	{"stages", 4 * MaxJobs, func(rawPipeline, rawStage) int { return 1 }},
	{"variables", 20_000, func(p rawPipeline, s rawStage) int { return len(p.Env) + len(s.Env) }},
	{"matrix cells, with those left out", 4 * maxCombinations, countCombinations},
	{`values in "exclude"`, 2000, countExcluded},
	{"path patterns, with their braces written out", 2000, countPatterns},
}

const (
	// plenty is over every limit, and keeps products from overflowing.
	plenty = 1 << 15
	// A pattern counts once for each of these in its length, and a regular expression with a counted repetition as many.
	bytesPerPattern       = 100
	patternsPerRepetition = 100
)

// withinFileLimits reports the stage at which a limit is passed.
func (l *loader) withinFileLimits(pipelines yamlfile.Map[rawPipeline]) bool {
	for _, limit := range fileLimits {
		total := 0
		for _, pipeline := range pipelines {
			for _, stage := range pipeline.Value.Stages {
				if total += limit.count(pipeline.Value, stage.Value); total > limit.most {
					l.Add(stage.Pos, fmt.Sprintf("the stages up to this one are over the limit of %d %s", limit.most, limit.what), "use fewer")
					return false
				}
			}
		}
	}
	return true
}

func countCombinations(_ rawPipeline, stage rawStage) int {
	cells := 1
	for _, variable := range stage.Matrix.V.Variables {
		cells = min(cells*max(len(variable.Value), 1), plenty)
	}
	return cells
}

func countExcluded(_ rawPipeline, stage rawStage) (values int) {
	for _, exclusion := range stage.Matrix.V.Exclude {
		for _, variable := range exclusion.Variables {
			values += max(len(variable.Value), 1)
		}
	}
	return values
}

func countPatterns(_ rawPipeline, stage rawStage) (total int) {
	for _, pattern := range stage.When.Paths {
		count := 1 + len(pattern.V)/bytesPerPattern
		braces := strings.Split(pattern.V, "{")[1:]
		if strings.HasPrefix(strings.TrimSpace(pattern.V), regexpMark) {
			count += patternsPerRepetition * len(braces)
		} else {
			for _, alternatives := range braces {
				count = min(count*(1+strings.Count(alternatives, ",")), plenty)
			}
		}
		total += count
	}
	return total
}
