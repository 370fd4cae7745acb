package report

import (
	"bufio"
	"regexp"
	"strings"
)

// formats are tried in this order. A file in none of them is read as a log.
var formats = []format{
	junitFormat,
	goTestFormat,
	tapFormat,
}

// format is one kind of test report.
type format struct {
	// name is how messages call it.
	name string
	// start matches the first 64 KiB of such a file, without colours and with "\n" for each "\r".
	start *regexp.Regexp
	read  parser
}

// parser adds each test of a file to a tally. It returns an error for a broken file, and calls
// incomplete if tests may be missing; either keeps the job from passing.
type parser func(*Reader, *bufio.Reader, *tally) error

// formatNames is "A, B or C".
func formatNames() string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
