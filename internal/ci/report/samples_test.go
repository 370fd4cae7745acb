package report

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/pleasetest/pleasetest/internal/test/must"
)

func sample(t *testing.T, path ...string) []byte {
	t.Helper()
	return must.Get(os.ReadFile(must.Sample(t, path...)))
}

func expectedRows(t *testing.T, folder string) (rows [][]string) {
	t.Helper()
	for _, line := range strings.Split(strings.TrimSpace(string(sample(t, folder, "expected.tsv"))), "\n")[1:] {
		rows = append(rows, strings.Split(line, "\t"))
	}
	return rows
}

func TestSampleReports(t *testing.T) {
	reader := newReader(t, Patterns{})
	for _, folder := range []string{"reports", "field/reports"} {
		for _, row := range expectedRows(t, folder) {
			s, err := reader.Read(bytes.NewReader(sample(t, folder, row[0])), nil)
			if got := fmt.Sprint(s.Tests(), s.Passed, s.Failed, s.Errored, s.Skipped); err != nil || got != strings.Join(row[1:], " ") {
				t.Errorf("got %s and %v, want %v", got, err, row)
			}
		}
	}
	invalid := must.Get(os.ReadDir(must.Sample(t, "reports", "invalid")))
	for _, file := range invalid {
		if s, err := reader.Read(bytes.NewReader(sample(t, "reports", "invalid", file.Name())), nil); err == nil && s.OK() {
			t.Errorf("%s is a pass", file.Name())
		}
	}
}

func TestSampleHeadlinesInXML(t *testing.T) {
	for _, row := range expectedRows(t, "field/logs") {
		if !strings.HasSuffix(row[0], ".xml") {
			continue
		}
		var failed []string
		s, err := newReader(t, Patterns{}).Read(bytes.NewReader(sample(t, "field/logs", row[0])), func(c Case) {
			if c.Status.bad() {
				failed = append(failed, c.Test)
			}
		})
		if err != nil || strings.Join(failed, ",") != row[2] || !strings.Contains(s.Headline, row[1]) {
			t.Errorf("got %q, %q and %v, want %q", failed, s.Headline, err, row)
		}
	}
}

func TestSampleLogs(t *testing.T) {
	for _, row := range expectedRows(t, "logs") {
		var failed []string
		s, err := newReader(t, Patterns{}).Read(bytes.NewReader(sample(t, "logs", row[0])), func(c Case) {
			if c.Status.bad() {
				failed = append(failed, c.Test)
			}
		})
		if err != nil || cmp.Or(strings.Join(failed, ","), "-") != row[1] || strconv.Itoa(s.Line) != row[2] || !strings.Contains(s.Headline, row[3]) {
			t.Errorf("got %q, line %d, %q and %v, want %q", failed, s.Line, s.Headline, err, row)
		}
	}
}
