package wording

import (
	"strings"

	"github.com/pleasetest/pleasetest/internal/ci/report"
)

// maxContrasts is how many failures of a comment are set beside the baseline's. The run's page has them all.
const maxContrasts = 3

// contrastTable sets the lines of a failure beside the baseline's, with those that differ in bold.
func contrastTable(rows []report.ContrastRow) string {
	if len(rows) == 0 {
		return ""
	}
	lines := []string{"| Here | In the IB |", "|---|---|"}
	for _, row := range rows {
		lines = append(lines, "| "+contrastCell(row.Here, row.Differs)+" | "+contrastCell(row.Baseline, row.Differs)+" |")
	}
	return strings.Join(lines, "\n")
}

func contrastCell(text string, differs bool) string {
	if text == "" {
		return ""
	}
	// A bar ends a cell even inside code.
	cell := strings.ReplaceAll(Code(text), "|", `\|`)
	if differs {
		return "**" + cell + "**"
	}
	return cell
}
