package output

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// IBs prints a list of integration builds.
func IBs(out io.Writer, builds []api.IB) error {
	var rows [][]string
	for _, b := range builds {
		var commits []string
		notes := []string{b.Detail}
		for _, c := range b.Commits {
			commits = append(commits, ShortSHA(c.SHA))
			if c.TagProblem != "" {
				notes = append(notes, "not tagged in "+c.Repository)
			}
		}
		rows = append(rows, []string{
			strconv.FormatInt(b.ID, 10), titleOf(b, builds), b.Arch, b.Cause, b.State, strings.Join(commits, ","), Join("; ", notes...),
		})
	}
	return Table(out, []string{"ID", "NAME", "ARCH", "CAUSE", "STATE", "COMMITS", "DETAIL"}, rows)
}

// titleOf adds the repository to a build's name, if another one among those shown has the same series.
func titleOf(b api.IB, shown []api.IB) string {
	if slices.ContainsFunc(shown, func(other api.IB) bool { return other.Series == b.Series && other.Repository != b.Repository }) {
		return b.Name + " (" + b.Repository + ")"
	}
	return b.Name
}

func showIB(out io.Writer, b api.IB) error {
	fmt.Fprintf(out, "%s: %s\n", safetext.Printable(strings.TrimSpace(b.Name+" "+b.Arch)), safetext.Printable(Join(", ", b.State, b.Detail)))
	fmt.Fprintf(out, "Cause: %s, at %s\n", safetext.Printable(Join(" by ", b.Cause, b.Requester)), b.CreatedAt.Local().Format(time.RFC3339))
	var commits, jobs, failures, searches [][]string
	for _, c := range b.Commits {
		commits = append(commits, []string{c.Repository, c.Branch, c.SHA, cmp.Or(c.TagProblem, c.Tag)})
	}
	for _, j := range b.Jobs {
		jobs = append(jobs, []string{strconv.FormatInt(j.ID, 10), j.Label(), j.Flavour, j.State, strconv.Itoa(j.Tests), strconv.Itoa(j.Failed), j.Runner, j.Detail})
		for _, f := range j.Failures {
			failures = append(failures, []string{f.Test, j.Label(), j.Flavour, f.Headline})
		}
	}
	for _, s := range b.Searches {
		for _, test := range s.Tests {
			searches = append(searches, []string{test, s.Label(), s.Flavour, s.Text})
		}
		if len(s.Tests) == 0 {
			searches = append(searches, []string{"(outside any test)", s.Label(), s.Flavour, s.Text})
		}
	}
	return cmp.Or(
		printSection(out, commits, "REPOSITORY", "BRANCH", "COMMIT", "TAG"),
		printSection(out, jobs, "JOB", "STAGE", "FLAVOUR", "STATE", "TESTS", "FAILED", "RUNNER", "DETAIL"),
		printSection(out, failures, "FAILED TEST", "STAGE", "FLAVOUR", "HEADLINE"),
		printSection(out, searches, "SEARCHED", "STAGE", "FLAVOUR", "ANSWER"),
	)
}

// IBDetails prints the commits, jobs, failed tests and searches of each build.
func IBDetails(out io.Writer, builds []api.IB) error {
	for i, build := range builds {
		if i > 0 {
			fmt.Fprintln(out)
		}
		if err := showIB(out, build); err != nil {
			return err
		}
	}
	return nil
}
