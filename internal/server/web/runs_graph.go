package web

import (
	"fmt"
	"slices"

	"github.com/pleasetest/pleasetest/internal/api"
)

// The graph's measures, in pixels. run.css puts a stage's name at the height of nodeY.
const (
	nodeY      = 24
	lanePitch  = 16
	lanesWidth = 72
	laneMargin = 8
)

// stageGraph has a row for each stage, so that it reads downwards at any width. Beside
// the rows, a stage keeps a lane as far as the last stage that needs it.
type stageGraph struct {
	Width int
	Rows  []stageRow
}

type stageRow struct {
	Name, State string
	Jobs        []api.JobSummary
	Needs       []string
	// X places the node. Joins are the paths into it, and Through the lanes that cross the whole row.
	X       int
	Joins   []string
	Through []int
	// Continues says that a later stage needs it.
	Continues bool
}

func stageRowsOf(jobs []api.JobSummary) (rows []stageRow) {
	stageOf := map[int64]string{}
	for _, job := range jobs {
		stageOf[job.ID] = job.Stage
		i := slices.IndexFunc(rows, func(row stageRow) bool { return row.Name == job.Stage })
		if i < 0 {
			i, rows = len(rows), append(rows, stageRow{Name: job.Stage, State: job.State})
		}
		row := &rows[i]
		if row.Jobs = append(row.Jobs, job); outweighs(job.State, row.State) {
			row.State = job.State
		}
		for _, id := range job.Needs {
			if !slices.Contains(row.Needs, stageOf[id]) {
				row.Needs = append(row.Needs, stageOf[id])
			}
		}
	}
	return rows
}

func graphOf(jobs []api.JobSummary) stageGraph {
	rows := stageRowsOf(jobs)
	lastNeeded := map[string]int{}
	for i, row := range rows {
		for _, need := range row.Needs {
			lastNeeded[need] = i
		}
	}
	// lanes holds the stage in each, or nothing.
	var lanes []string
	sources := make([][]int, len(rows))
	for i := range rows {
		row := &rows[i]
		for lane, stage := range lanes {
			if slices.Contains(row.Needs, stage) {
				sources[i] = append(sources[i], lane)
			}
			if lastNeeded[stage] > i {
				row.Through = append(row.Through, lane)
			} else {
				lanes[lane] = ""
			}
		}
		if row.X = slices.Index(lanes, ""); row.X < 0 {
			row.X, lanes = len(lanes), append(lanes, "")
		}
		if row.Continues = lastNeeded[row.Name] > i; row.Continues {
			lanes[row.X] = row.Name
		}
	}
	pitch := max(1, min(lanePitch, lanesWidth/max(1, len(lanes)-1)))
	x := func(lane int) int { return laneMargin + lane*pitch }
	for i := range rows {
		row := &rows[i]
		row.X = x(row.X)
		for _, lane := range sources[i] {
			row.Joins = append(row.Joins, fmt.Sprintf("M%d 0Q%[1]d %d %d %[2]d", x(lane), nodeY, row.X))
		}
		for j, lane := range row.Through {
			row.Through[j] = x(lane)
		}
	}
	return stageGraph{Width: x(len(lanes)-1) + laneMargin, Rows: rows}
}
