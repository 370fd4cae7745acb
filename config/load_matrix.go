package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/yamlfile"
)

const (
	maxMatrixVariables  = 8
	maxMatrixValueBytes = 200
	// maxCombinations bounds a matrix before its cells are left out.
	maxCombinations = 16 * MaxJobs
)

type rawMatrix struct {
	Exclude   []rawExclusion      `yaml:"exclude" doc:"The cells to leave out, each by some of its variables."`
	Variables yamlfile.Map[texts] `yaml:",others"`
}

type rawExclusion struct {
	yamlfile.Pos
	Variables yamlfile.Map[texts] `yaml:",others"`
}

// axis is a variable of a matrix.
type axis struct {
	name   string
	values []string
}

// matrix returns the cells in the order written, the last variable changing fastest.
func (l *loader) matrix(raw yamlfile.Value[rawMatrix]) []Cell {
	axes := l.axes(raw)
	if len(axes) == 0 {
		return nil
	}
	cells := []map[string]string{{}}
	for _, a := range axes {
		if len(cells)*len(a.values) > maxCombinations {
			l.Add(raw.Pos, fmt.Sprintf("the matrix has more cells than the limit of %d jobs in a run", MaxJobs), "use fewer values")
			return nil
		}
		var longer []map[string]string
		for _, cell := range cells {
			for _, value := range a.values {
				cell[a.name] = value
				longer = append(longer, maps.Clone(cell))
			}
		}
		cells = longer
	}
	for _, exclusion := range raw.V.Exclude {
		if len(exclusion.Variables) == 0 {
			l.Add(exclusion.Pos, `an entry of "exclude" names no variable`, "write it as in {CXX: clang, MODE: debug}")
			continue
		}
		cells = slices.DeleteFunc(cells, l.excludes(exclusion, axes))
	}
	if len(cells) == 0 {
		l.Add(raw.Pos, "every cell of the matrix is left out", `take an entry out of "exclude"`)
	}
	return lists.Map(cells, NewCell)
}

func (l *loader) axes(raw yamlfile.Value[rawMatrix]) (axes []axis) {
	variables := raw.V.Variables
	switch {
	case raw.Set && len(variables) == 0:
		l.Add(raw.Pos, "the matrix has no variable", "write it as in {CXX: [gcc, clang]}")
	case len(variables) > maxMatrixVariables:
		l.Add(raw.Pos, fmt.Sprintf("the matrix has more than the limit of %d variables", maxMatrixVariables), `move those with one value to "env"`)
		return nil
	}
	for _, entry := range variables {
		a, seen := axis{name: l.stageVariable(keyOf(entry))}, map[string]bool{}
		for _, value := range entry.Value {
			switch {
			case len(value.V) > maxMatrixValueBytes || strings.ContainsFunc(value.V, unicode.IsControl):
				l.Add(value.Pos, fmt.Sprintf("a value of a matrix must be one line, of at most %d bytes", maxMatrixValueBytes), "give it a short name, and look that up in the script")
			case seen[value.V]:
				l.Add(value.Pos, quote(value.V)+" is a value of "+quote(a.name)+" twice", "remove one")
			}
			seen[value.V], a.values = true, append(a.values, value.V)
		}
		if len(a.values) == 0 {
			l.Add(entry.Pos, quote(a.name)+" has no value in the matrix", "list its values, as in [gcc, clang]")
			continue
		}
		axes = append(axes, a)
	}
	return axes
}

// excludes returns the test for the cells that an exclusion names. A misspelt one is a problem, as it would leave nothing out.
func (l *loader) excludes(raw rawExclusion, axes []axis) func(cell map[string]string) bool {
	names := lists.Map(axes, func(a axis) string { return a.name })
	var named []axis
	for _, entry := range raw.Variables {
		a, _ := lists.Find(axes, func(a axis) bool { return a.name == entry.Key })
		if a.name == "" {
			l.Unknown(entry.Pos, "variable of the matrix", entry.Key, names)
		} else if len(entry.Value) == 0 {
			l.Add(entry.Pos, quote(a.name)+` has no value in "exclude"`, "give one, or a list of them")
		}
		for _, value := range entry.Value {
			if a.name != "" && !slices.Contains(a.values, value.V) {
				l.Unknown(value.Pos, "value of "+a.name, value.V, a.values)
			}
		}
		named = append(named, axis{entry.Key, lists.Map(entry.Value, func(value text) string { return value.V })})
	}
	return func(cell map[string]string) bool {
		return !slices.ContainsFunc(named, func(a axis) bool { return !slices.Contains(a.values, cell[a.name]) })
	}
}

// checkJobs refuses a pipeline of which even a run on one flavour is too large, and a cell that would have nothing to build on.
func (g *stageGraph) checkJobs(pipeline text) {
	jobs := 0
	for _, stage := range g.ordered {
		jobs += len(stage.Cells()) * min(max(stage.Shards, 1), MaxJobs+1)
	}
	if jobs > MaxJobs {
		g.Add(pipeline.Pos, fmt.Sprintf("pipeline %s has more than the limit of %d jobs in a run", quote(pipeline.V), MaxJobs), "use fewer cells or shards")
		return
	}
	for _, stage := range g.ordered {
		for _, name := range stage.Needs {
			unmatched := func(cell Cell) bool { return !slices.ContainsFunc(g.stages[name].Cells(), cell.Matches) }
			if cell, found := lists.Find(stage.Matrix, unmatched); found {
				g.Add(g.stages[stage.Name].at, fmt.Sprintf("stage %s needs %s, which has no cell that matches %s", quote(stage.Name), quote(name), cell),
					`give both the same matrix, or leave that cell out with "exclude"`)
			}
		}
	}
}
