package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// maxPageSize is the most that the API lists at once.
const maxPageSize = 200

func newRunCommand() *cobra.Command {
	return commandGroup("run", "List, show, start and cancel runs, or try a pipeline here",
		newRunListCommand(), newRunShowCommand(), newRunCancelCommand(), newRunStartCommand(), newRunLocalCommand())
}

// oneID asks for the number of a run or a job.
func oneID(what string) cobra.PositionalArgs {
	return cobra.MatchAll(oneArgument(what), func(_ *cobra.Command, args []string) error {
		if id, err := strconv.ParseInt(args[0], 10, 64); err != nil || id <= 0 {
			return fmt.Errorf("a %s goes by its number, not %.40q; %s", what, args[0], whereIDsAre[what])
		}
		return nil
	})
}

var whereIDsAre = map[string]string{"run": "see `pleasetest run list`", "job": "`pleasetest run show RUN` lists a run's jobs"}

// fetchByID reads a run or a job.
func fetchByID[T any](ctx context.Context, client *api.Client, what, id string) (T, error) {
	found, err := api.Call[T](ctx, client, http.MethodGet, what+"s/"+url.PathEscape(id), nil)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusNotFound {
		err = fmt.Errorf("%s %s: %w; %s", what, id, err, whereIDsAre[what])
	}
	return found, err
}

func newRunListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List runs, newest first",
		Example: "  pleasetest run list --state running\n  pleasetest run list --repo example/project --pull 12 --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	repo := cmd.Flags().String("repo", "", "only the runs of this `owner/name`")
	pull := cmd.Flags().Int("pull", 0, "only the runs of the pull request with this `number`, in --repo")
	state := cmd.Flags().String("state", "", "only the runs in this `state`, such as running, passed or failed")
	limit := cmd.Flags().Int("limit", 20, "how many to list")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		switch {
		case *limit < 1:
			return errors.New("--limit must be at least 1")
		case *pull != 0 && *repo == "":
			return errors.New("--pull needs --repo")
		}
		query := url.Values{"repository": {*repo}, "pull_request": {strconv.Itoa(*pull)}, "state": {*state}}
		runs, err := listRuns(cmd.Context(), client, query, *limit)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), runs)
		case len(runs) == 0:
			cmd.PrintErrln("There is no such run. Comment `please test` on a pull request, or use `pleasetest run start`.")
			return nil
		}
		var rows [][]string
		for _, r := range runs {
			rows = append(rows, []string{
				strconv.FormatInt(r.ID, 10), subjectOf(r), shortSHA(r.Commit), r.Kind, r.State, r.Requester, r.CreatedAt.Local().Format(time.DateTime), r.Detail,
			})
		}
		return printTable(cmd.OutOrStdout(), []string{"RUN", "OF", "COMMIT", "KIND", "STATE", "BY", "ASKED", "DETAIL"}, rows)
	})
}

func listRuns(ctx context.Context, client *api.Client, query url.Values, limit int) ([]api.RunSummary, error) {
	runs := []api.RunSummary{}
	for {
		query.Set("limit", strconv.Itoa(min(limit-len(runs), maxPageSize)))
		page, err := api.Call[api.Page[api.RunSummary]](ctx, client, http.MethodGet, "runs?"+query.Encode(), nil)
		if runs = append(runs, page.Items...); err != nil || page.Next == "" || len(runs) >= limit {
			return runs, err
		}
		query.Set("after", page.Next)
	}
}

func subjectOf(r api.RunSummary) string {
	if r.PullRequest != 0 {
		return r.Repository + "#" + strconv.Itoa(r.PullRequest)
	}
	return r.Repository + " " + cmp.Or(r.IB, r.Branch)
}

func shortSHA(sha string) string { return sha[:min(len(sha), 7)] }

func newRunShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show RUN", Short: "Show a run's jobs and failed tests", Example: "  pleasetest run show 42", Args: oneID("run")}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		run, err := fetchByID[api.Run](cmd.Context(), client, "run", args[0])
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), run)
		}
		return showRun(cmd.OutOrStdout(), run)
	})
}

func showRun(out io.Writer, run api.Run) error {
	fact := func(name string, values ...string) {
		if text := joinSet(", ", values...); text != "" {
			fmt.Fprintf(out, "%s: %s\n", name, safetext.Printable(text))
		}
	}
	fact(fmt.Sprintf("Run %d", run.ID), run.State, run.Detail)
	fact("Of", subjectOf(run.RunSummary)+" at "+run.Commit)
	fact("Asked", joinSet(" by ", run.CreatedAt.Local().Format(time.DateTime), run.Requester))
	fact("Jenkins", strings.ReplaceAll(run.External, "_", " "))
	if !run.DeadlineAt.IsZero() {
		fact("Deadline", run.DeadlineAt.Local().Format(time.DateTime))
	}
	fact("Target", run.Release, run.Arch)
	fact("Enabled", run.Enabled...)
	fact("Workflows", run.Workflows...)
	for _, name := range slices.Sorted(maps.Keys(run.Variables)) {
		fact("Variable", name+"="+run.Variables[name])
	}
	var jobs, failures [][]string
	for _, j := range run.Jobs {
		jobs = append(jobs, []string{
			strconv.FormatInt(j.ID, 10), j.Stage, j.Flavour, jobState(j.State, j.Optional, j.Simulated),
			testTally(j.Tests.Passed, j.Tests.Failed+j.Tests.Errored, j.Tests.Skipped), timeTaken(j.StartedAt, j.EndedAt), j.Runner, jobDetail(j),
		})
	}
	for _, f := range run.Failures {
		failures = append(failures, []string{f.Class, strconv.FormatInt(f.Job, 10), f.Test, f.Headline})
	}
	err := cmp.Or(
		printSection(out, jobs, "JOB", "STAGE", "FLAVOUR", "STATE", "TESTS", "TIME", "RUNNER", "DETAIL"),
		printSection(out, failures, "CLASS", "JOB", "TEST", "HEADLINE"),
	)
	if run.MoreFailures > 0 {
		fmt.Fprintf(out, "and %d more\n", run.MoreFailures)
	}
	return err
}

// printSection prints a table after an empty line, unless it has no rows.
func printSection(out io.Writer, rows [][]string, heading ...string) error {
	if len(rows) == 0 {
		return nil
	}
	fmt.Fprintln(out)
	return printTable(out, heading, rows)
}

// joinSet joins the parts that are not empty.
func joinSet(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

func jobState(state string, optional, simulated bool) string {
	if optional {
		state += " (optional)"
	}
	if simulated {
		state += " (simulated card)"
	}
	return state
}

func jobDetail(j api.JobSummary) string {
	switch {
	case j.Paused != "":
		return "its flavour is paused: " + j.Paused
	case j.Unserved:
		return "no live runner can take it; see `pleasetest runner list`"
	case j.Place > 0:
		return joinSet("; ", fmt.Sprintf("number %d in the queue", j.Place), j.Detail)
	}
	return joinSet(" ", j.Detail, j.URL)
}

func testTally(passed, failed, skipped int) string {
	part := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return strconv.Itoa(n) + " " + what
	}
	return joinSet(", ", part(failed, "failed"), part(passed, "passed"), part(skipped, "skipped"))
}

func timeTaken(start, end time.Time) string {
	if start.IsZero() || end.IsZero() {
		return ""
	}
	return end.Sub(start).Round(time.Second).String()
}

func newRunCancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Cancel a run and stop its jobs",
		Example: `  pleasetest run cancel 42 --reason "the node is being rebooted"`,
		Args:    oneID("run"),
	}
	reason := cmd.Flags().String("reason", "", "why; it is shown with the run, and in its pull request's history")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		_, err := api.Call[api.Done](cmd.Context(), client, http.MethodPost, "runs/"+url.PathEscape(args[0])+"/cancel", api.Reason{Reason: *reason})
		if err == nil {
			cmd.PrintErrf("Cancelled run %s.\n", args[0])
		}
		return err
	})
}
