package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
)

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
	repo := cmd.Flags().String("repo", "", "only the runs of this `owner/name`")
	pull := cmd.Flags().Int("pull", 0, "only the runs of the pull request with this `number`, in --repo")
	state := cmd.Flags().String("state", "", "only the runs in this `state`, such as running, passed or failed")
	limit := cmd.Flags().Int("limit", 20, "how many to list")
	const empty = "There is no such run. Comment `please test` on a pull request, or use `pleasetest run start`."
	return withList(cmd, empty, func(cmd *cobra.Command, client *api.Client, _ []string) ([]api.RunSummary, error) {
		switch {
		case *limit < 1:
			return nil, errors.New("--limit must be at least 1")
		case *pull != 0 && *repo == "":
			return nil, errors.New("--pull needs --repo")
		}
		query := url.Values{"repository": {*repo}, "pull_request": {strconv.Itoa(*pull)}, "state": {*state}}
		return listPages[api.RunSummary](cmd.Context(), client, "runs", query, *limit)
	}, output.Runs)
}

func newRunShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show RUN", Short: "Show a run's jobs and failed tests", Example: "  pleasetest run show 42", Args: oneID("run")}
	return withOutput(cmd, "print a JSON object", func(cmd *cobra.Command, client *api.Client, args []string) (api.Run, error) {
		return fetchByID[api.Run](cmd.Context(), client, "run", args[0])
	}, output.Run)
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
		path := "runs/" + url.PathEscape(args[0]) + "/cancel"
		return send(cmd, client, http.MethodPost, path, api.Reason{Reason: *reason}, "Cancelled run "+args[0]+".")
	})
}
