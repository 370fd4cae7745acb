package report

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func checkLine(t *testing.T, text string, limit int) {
	t.Helper()
	if len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		t.Errorf("%q is not one valid line of at most %d bytes", text, limit)
	}
}

// FuzzParsers gives every input to every parser, whatever it looks like.
func FuzzParsers(f *testing.F) {
	for _, file := range files {
		f.Add(file.text)
	}
	for name := range runnersReports {
		f.Add(runnersReport(name))
	}
	for text := range oddReports {
		f.Add(text)
	}
	for _, failing := range failingLogs {
		f.Add(failing.log)
	}
	reader := newReader(f, Patterns{Failed: []string{`^BAD (?P<test>.*)`}})
	f.Fuzz(func(t *testing.T, text string) {
		describe(reader, strings.NewReader(text))
		reader.Collect().AddLastTest(strings.NewReader(text))
		for _, format := range append([]format{{read: (*Reader).readLog}}, formats...) {
			var seen Counts
			// The small buffer makes short inputs reach the handling of long lines.
			summary, _ := reader.parse(format.read, bufio.NewReaderSize(strings.NewReader(text), 128), func(c Case) {
				seen.count(c.Status)
				checkLine(t, c.Test, maxTestBytes)
				checkLine(t, c.Headline, maxHeadlineBytes)
				if len(c.Excerpt) > MaxExcerptBytes || !c.Status.bad() && !c.IsZero() {
					t.Errorf("got %+v", c)
				}
			})
			seen.Passed, seen.Skipped = seen.Passed+summary.unnamed.Passed, seen.Skipped+summary.unnamed.Skipped
			if seen != summary.Counts {
				t.Errorf("saw %+v, and the summary has %+v", seen, summary.Counts)
			}
		}
	})
}

func FuzzNumbers(f *testing.F) {
	f.Add("peak memory = 1.5e3\r\nb NaN")
	f.Add(`{"a": 1, "b": [2]}`)
	reader := newReader(f, Patterns{})
	f.Fuzz(func(t *testing.T, text string) {
		collector := reader.Collect()
		collector.AddNumbers(strings.NewReader(text))
		results := collector.Results()
		if _, err := json.Marshal(results); err != nil || len(results.Clean(nil).Numbers) != len(results.Numbers) {
			t.Errorf("got %+v and %v", results, err)
		}
	})
}
