package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/ib"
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

const maxComingIBs = 10000

func newIBNextCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "next",
		Short:   "Print the coming scheduled builds of a configuration file",
		Example: "  pleasetest ib next --config pleasetest.yaml --from 2026-03-28T12:00:00Z --count 4",
		Args:    cobra.NoArgs,
	}
	path := cmd.Flags().String("config", usualConfigFile, "the configuration `file`")
	from := cmd.Flags().String("from", "", "list the builds after this `time`, in RFC 3339 form (default: now)")
	count := cmd.Flags().Int("count", 10, "how many to list")
	asJSON := cmd.Flags().Bool("json", false, "print a line of JSON for each")
	allowEnvironment(cmd.Flags(), "config")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		after := time.Now()
		if *from != "" {
			// RFC 3339 allows a lower-case t and z, and a space for the t.
			if after, err = time.Parse(time.RFC3339, strings.Replace(strings.ToUpper(strings.TrimSpace(*from)), " ", "T", 1)); err != nil {
				return fmt.Errorf("--from %q is not a time such as 2026-03-28T12:00:00Z or 2026-03-28T13:00:00+01:00", *from)
			}
		}
		if *count < 1 || *count > maxComingIBs {
			return fmt.Errorf("--count must be from 1 to %d", maxComingIBs)
		}
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		return printSlots(cmd, ib.Coming(cfg, after, *count), *asJSON)
	}
	return cmd
}

func printSlots(cmd *cobra.Command, slots []ib.Slot, asJSON bool) error {
	if len(slots) == 0 {
		cmd.PrintErrln(`No integration build has a "schedule".`)
		return nil
	}
	if asJSON {
		for _, slot := range slots {
			slot.Time = slot.Time.UTC()
			if err := output.JSON(cmd.OutOrStdout(), slot); err != nil {
				return err
			}
		}
		return nil
	}
	var rows [][]string
	for _, slot := range slots {
		if slot.Repository != "" {
			slot.Name += " (" + slot.Repository + ")"
		}
		rows = append(rows, []string{slot.Name, slot.Time.Format(time.RFC3339), slot.Time.UTC().Format(time.RFC3339)})
	}
	return output.Table(cmd.OutOrStdout(), []string{"NAME", "IN ITS ZONE", "UTC"}, rows)
}
