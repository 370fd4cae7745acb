package config

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxJobs is the most jobs that a run may have, over all its stages, flavours, cells and shards.
const MaxJobs = 256

// Cell is one combination of a matrix's values, such as "CXX=gcc, MODE=debug", or empty without a matrix.
// Its variables are sorted, so that reordering a matrix keeps each cell's baseline. It is stored data.
type Cell string

var (
	plainValue  = regexp.MustCompile(`^[^\s",]+$`)
	cellSetting = regexp.MustCompile(`(\w+)=("(?:[^"\\]|\\.)*"|[^\s",]+)`)
)

// NewCell returns the cell in which some variables have those values.
func NewCell(variables map[string]string) Cell {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := variables[name]
		if !plainValue.MatchString(value) {
			value = strconv.Quote(value)
		}
		settings = append(settings, name+"="+value)
	}
	return Cell(strings.Join(settings, ", "))
}

// Variables are what a job of the cell gets.
func (c Cell) Variables() map[string]string {
	variables := map[string]string{}
	for _, setting := range cellSetting.FindAllStringSubmatch(string(c), -1) {
		name, value := setting[1], setting[2]
		if value[0] == '"' {
			value, _ = strconv.Unquote(value) // NewCell quoted it
		}
		variables[name] = value
	}
	return variables
}

// Matches tells whether two cells agree on each variable that both have.
func (c Cell) Matches(other Cell) bool {
	if c == other || c == "" || other == "" {
		return true
	}
	theirs := other.Variables()
	for name, value := range c.Variables() {
		if there, shared := theirs[name]; shared && there != value {
			return false
		}
	}
	return true
}

// Cells lists those that the stage has a job for. A stage without a matrix has the empty one.
func (s *Stage) Cells() []Cell {
	if len(s.Matrix) == 0 {
		return []Cell{""}
	}
	return s.Matrix
}
