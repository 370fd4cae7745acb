package main

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
)

func newIBCommand() *cobra.Command {
	return commandGroup("ib", "List, show and trigger integration builds",
		newIBListCommand(), newIBShowCommand(), newIBTriggerCommand(), newIBNextCommand())
}

func newIBListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List integration builds, newest first",
		Example: "  pleasetest ib list --series CMSSW_15_1_X --limit 5",
		Args:    cobra.NoArgs,
	}
	series := cmd.Flags().String("series", "", "only the builds whose names start with this `release`")
	repo := cmd.Flags().String("repo", "", "only the builds of this `owner/name`")
	limit := cmd.Flags().Int("limit", 20, "how many to list")
	before := cmd.Flags().Int64("before", 0, "only the builds older than the one with this `id`")
	return withList(cmd, "There is no such build yet. Start one with `pleasetest ib trigger`.", func(cmd *cobra.Command, client *api.Client, _ []string) ([]api.IB, error) {
		switch {
		case *limit < 1:
			return nil, errors.New("the limit must be 1 or more")
		case *before < 0:
			return nil, errors.New("--before must be the id of a build")
		}
		query := url.Values{"repository": {*repo}, "series": {*series}, "after": {strconv.FormatInt(*before, 10)}}
		return listPages[api.IB](cmd.Context(), client, "ibs", query, *limit)
	}, output.IBs)
}

func newIBTriggerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trigger [SERIES]",
		Short:   "Build now, even if nothing has changed",
		Long:    "Build now, even if nothing has changed. SERIES is the start of the builds' names, and is needed if there are several.",
		Example: "  pleasetest ib trigger CMSSW_15_1_X",
		Args:    cobra.MaximumNArgs(1),
	}
	arch := cmd.Flags().String("arch", "", "build only this `architecture`")
	repo := cmd.Flags().String("repo", "", "the repository, as `owner/name`, if several have the series")
	return withList(cmd, "", func(cmd *cobra.Command, client *api.Client, args []string) ([]api.IB, error) {
		return api.Call[[]api.IB](cmd.Context(), client, http.MethodPost, "ibs", api.TriggerIB{Repository: *repo, Series: cmp.Or(args...), Arch: *arch})
	}, output.IBs)
}

func newIBShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show a build's commits, jobs and failed tests",
		Example: "  pleasetest ib show CMSSW_15_1_X_2026-03-02-1100",
		Args:    oneArgument("build"),
	}
	repo := cmd.Flags().String("repo", "", "the repository, as `owner/name`, if several have a build of that name")
	return withOutput(cmd, "print a JSON array, with one build for each architecture", func(cmd *cobra.Command, client *api.Client, args []string) ([]api.IB, error) {
		path := "ibs/" + url.PathEscape(args[0]) + "?repository=" + url.QueryEscape(*repo)
		page, err := api.Call[api.Page[api.IB]](cmd.Context(), client, http.MethodGet, path, nil)
		return page.Items, err
	}, output.IBDetails)
}
