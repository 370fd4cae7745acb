// Package output prints what the commands show. Text from jobs and people cannot drive the terminal.
package output

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// JSON writes a value as one line.
func JSON[T any](out io.Writer, value T) error { return json.NewEncoder(out).Encode(value) }

// Table aligns rows under a heading. Cells may come from jobs or people, so
// nothing in them can drive the terminal.
func Table(out io.Writer, heading []string, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{heading}, rows...) {
		cells := lists.Map(row, func(cell string) string { return cmp.Or(safetext.Printable(cell), "-") })
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

// printSection prints a table after an empty line, unless it has no rows.
func printSection(out io.Writer, rows [][]string, heading ...string) error {
	if len(rows) == 0 {
		return nil
	}
	fmt.Fprintln(out)
	return Table(out, heading, rows)
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// ShortSHA abbreviates a commit.
func ShortSHA(sha string) string { return sha[:min(len(sha), 7)] }

// printLine keeps people's text from driving the terminal.
func printLine(out io.Writer, format string, values ...any) {
	fmt.Fprintln(out, safetext.Printable(fmt.Sprintf(format, values...)))
}
