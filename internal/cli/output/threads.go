package output

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/gate"
	"github.com/pleasetest/pleasetest/internal/text/lists"
)

// Thread prints what blocks a thread, its signatures and its runs.
func Thread(out io.Writer, thread api.Thread) error {
	var text strings.Builder
	line := func(format string, args ...any) { printLine(&text, format, args...) }
	line("%s#%d: %s", thread.Repository, thread.Number, thread.Title)
	if thread.PullRequest {
		line("%s, by %s, into %s at %.7s", thread.State, thread.Author, thread.Base, thread.Head)
	} else {
		line("%s issue, by %s", thread.State, thread.Author)
	}
	line("%s", thread.URL)
	if reason := gate.Reason(thread.Silent); reason.ReadOnly() {
		line("%s. What follows is what this bot would do.", shadow.Gate{}.Explain(reason, thread.Repository))
	}
	line("")
	line("%s", thread.Summary)
	for _, blocker := range thread.Blockers {
		if len(blocker.Who) > 0 {
			blocker.Why += " Ask " + strings.Join(blocker.Who, ", ") + "."
		}
		line("  - %s", blocker.Why)
	}
	if thread.MergeRefusal != "" {
		line("  - %s", thread.MergeRefusal)
	}
	names := lists.Map(thread.Labels, func(label api.Label) string { return label.Name })
	if len(names) > 0 {
		line("")
		line("Labels: %s", strings.Join(names, ", "))
	}
	_, err := io.WriteString(out, text.String())
	return cmp.Or(err,
		printSection(out, signatureRows(thread.Signatures), "CATEGORY", "STATUS", "BY", "COMMIT"),
		printSection(out, currentRunRows(thread.Runs), "RUN", "KIND", "STATE", "TARGET", "BY"),
	)
}

func signatureRows(signatures []api.Signature) (rows [][]string) {
	for _, s := range signatures {
		if s.ByTests {
			s.By = "the tests"
		}
		if s.Lapse != nil {
			s.Status, s.By, s.Commit = "lapsed", s.Lapse.By, s.Lapse.Commit
		}
		rows = append(rows, []string{s.Category, s.Status, s.By, fmt.Sprintf("%.7s", s.Commit)})
	}
	return rows
}

func currentRunRows(runs []api.ThreadRun) (rows [][]string) {
	for _, run := range runs {
		if run.Current {
			rows = append(rows, []string{fmt.Sprint(run.ID), run.Kind, run.State, run.Target, run.Requester})
		}
	}
	return rows
}

// Parked prints the parked lanes.
func Parked(out io.Writer, parked []api.Parked) error {
	var rows [][]string
	for _, p := range parked {
		rows = append(rows, []string{
			p.Name, p.Lane, p.Since.Local().Format(time.DateTime), p.NextTry.Local().Format(time.DateTime), strconv.Itoa(p.Failures), p.Error,
		})
	}
	return Table(out, []string{"NAME", "LANE", "SINCE", "NEXT TRY", "FAILURES", "ERROR"}, rows)
}

// Waiting prints the events and writes that wait in a thread.
func Waiting(out io.Writer, waiting []api.Waiting) error {
	var rows [][]string
	for _, w := range waiting {
		rows = append(rows, []string{w.ID, w.Lane, w.Kind, max(time.Since(w.Since), 0).Round(time.Second).String(), w.Error})
	}
	return Table(out, []string{"ID", "LANE", "KIND", "AGE", "ERROR"}, rows)
}
