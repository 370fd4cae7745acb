package output

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// AdoptedThread prints what an adoption took from a thread, and what it left.
func AdoptedThread(out io.Writer, thread api.AdoptedThread) {
	heading := fmt.Sprintf("#%d %s", thread.Number, safetext.Printable(thread.Title))
	if thread.Head != "" {
		heading += fmt.Sprintf(" (at %.7s)", safetext.Printable(thread.Head))
	}
	fmt.Fprintln(out, heading)
	if thread.State == api.AdoptionFailing || len(thread.Findings) == 0 {
		fmt.Fprintln(out, "  "+cmp.Or(safetext.Printable(thread.Why), "nothing to take"))
	}
	for _, f := range thread.Findings {
		fmt.Fprintf(out, "  %-10s  %s: %s\n", safetext.Printable(strings.ReplaceAll(f.Outcome, "-", " ")), safetext.Printable(f.Subject), safetext.Printable(f.Why))
	}
}

func printShadowRepository(out io.Writer, repo api.ShadowRepository) {
	printLine(out, "%s", repo.Why)
	printLine(out, "  open pull requests: %d compared, %d agreeing, %d differing, %d perhaps only lag, %d not read yet",
		repo.Compared, repo.Agreeing, repo.Differing, repo.Lagging, repo.Unread)
	if repo.Merged > 0 {
		printLine(out, "  merged lately: %d, of which this bot would have merged %d", repo.Merged, repo.MergedAlike)
	}
	numbers := lists.Map(repo.AsFound, func(number int) string { return "#" + strconv.Itoa(number) })
	if len(numbers) > 0 {
		printLine(out, "  taken as found, from cms-bot's labels: %s", strings.Join(numbers, " "))
	}
}

func printShadowPull(out io.Writer, pull api.ShadowPull) {
	fmt.Fprintln(out)
	printLine(out, "%s#%d %s", pull.Repository, pull.Number, pull.Title)
	since := pull.Since.Local().Format(time.DateTime)
	if pull.State == "merged" {
		printLine(out, "  merged at %s, where this bot would have waited: %s", since, strings.Join(pull.Blockers, " "))
		return
	}
	remarks := ""
	if pull.Lagging {
		remarks += ", perhaps only lag"
	}
	if pull.AsFound {
		remarks += ", taken as found"
	}
	printLine(out, "  differs since %s%s", since, remarks)
	if pull.WouldMerge {
		printLine(out, "  would have merged it")
	}
	for _, label := range pull.Remove {
		printLine(out, "  would remove %s: %s", label.Name, label.Why)
	}
	for _, label := range pull.Add {
		printLine(out, "  would add %s: %s", label.Name, label.Why)
	}
}

// Uploaded prints the server's answer to an upload.
func Uploaded(out io.Writer, answer api.Uploaded) error {
	var text string
	if answer.Job != 0 {
		text = fmt.Sprintf("Job %d of run %d has %d tests, of which %d failed.\n", answer.Job, answer.Run, answer.Tests, answer.Failed)
	}
	for _, problem := range answer.Problems {
		text += "  " + safetext.Printable(problem) + "\n"
	}
	if answer.Outcome != "" {
		text += fmt.Sprintf("Run %d has ended: %s.\n", answer.Run, safetext.Printable(answer.Outcome))
	}
	_, err := io.WriteString(out, text)
	return err
}

// Shadow prints where this bot and cms-bot differ.
func Shadow(out io.Writer, report api.ShadowReport) {
	for _, repo := range report.Repositories {
		printShadowRepository(out, repo)
	}
	for _, pull := range report.Items {
		printShadowPull(out, pull)
	}
}
