package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// formats are tried in this order. A file in none of them is read as a log.
var formats = []format{
	junitFormat,
	ctestFormat,
	gtestFormat,
	catch2Format,
	doctestFormat,
	boostFormat,
	cppUnitFormat,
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

var (
	errUnknownFormat = errors.New("not a known report format")

	anyXML = regexp.MustCompile(`\A\s*<(\?xml|!--|!DOCTYPE|[\w:.-]+(\s+[\w:.-]+=["']|/?>\s*(<|\z)))`)
)

// parserFor chooses by the start of a file.
func parserFor(head []byte) parser {
	plain := strings.ReplaceAll(termtext.Strip(string(head)), "\r", "\n")
	for _, f := range formats {
		if f.start.MatchString(plain) {
			return f.read
		}
	}
	switch {
	case anyXML.MatchString(plain):
		// The walker says what is wrong with it.
		return junitFormat.read
	case isOneJSONValue(plain):
		return func(*Reader, *bufio.Reader, *tally) error { return fmt.Errorf("this JSON is %w", errUnknownFormat) }
	}
	return (*Reader).readLog
}

// isOneJSONValue tells a JSON document, or its start, from a log whose first line is JSON.
func isOneJSONValue(head string) bool {
	head = strings.TrimSpace(head)
	if !hasAnyPrefix(head, "{", "[") {
		return false
	}
	decoder := json.NewDecoder(strings.NewReader(head))
	err := decoder.Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF) || err == nil && decoder.InputOffset() == int64(len(head))
}

// formatNames is "A, B or C".
func formatNames() string {
	var names []string
	for _, f := range formats {
		names = append(names, f.name)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
