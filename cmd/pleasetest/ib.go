package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	series := cmd.Flags().String("series", "", "only the builds whose names start with this `release`")
	repo := cmd.Flags().String("repo", "", "only the builds of this `owner/name`")
	limit := cmd.Flags().Int("limit", 20, "how many to list")
	before := cmd.Flags().Int64("before", 0, "only the builds older than the one with this `id`")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		builds, err := fetchIBs(cmd.Context(), client, url.Values{"repository": {*repo}, "series": {*series}}, *before, *limit)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), builds)
		case len(builds) == 0:
			cmd.PrintErrln("There is no such build yet. Start one with `pleasetest ib trigger`.")
			return nil
		}
		return printIBs(cmd.OutOrStdout(), builds)
	})
}

// fetchIBs reads pages until it has limit builds, or there are no more.
func fetchIBs(ctx context.Context, client *api.Client, query url.Values, before int64, limit int) ([]api.IB, error) {
	switch {
	case limit < 1:
		return nil, errors.New("the limit must be 1 or more")
	case before < 0:
		return nil, errors.New("--before must be the id of a build")
	}
	const pageSize = 100
	builds := []api.IB{}
	for after := strconv.FormatInt(before, 10); after != "" && len(builds) < limit; {
		query.Set("limit", strconv.Itoa(min(limit-len(builds), pageSize)))
		query.Set("after", after)
		page, err := api.Call[api.IBList](ctx, client, http.MethodGet, "ibs?"+query.Encode(), nil)
		if err != nil {
			return nil, err
		}
		builds, after = append(builds, page.Items...), page.Next
	}
	return builds, nil
}

func printIBs(out io.Writer, builds []api.IB) error {
	var rows [][]string
	for _, b := range builds {
		var commits, notes []string
		if b.Detail != "" {
			notes = append(notes, b.Detail)
		}
		for _, c := range b.Commits {
			commits = append(commits, shortSHA(c.SHA))
			if c.TagProblem != "" {
				notes = append(notes, "not tagged in "+c.Repository)
			}
		}
		rows = append(rows, []string{
			strconv.FormatInt(b.ID, 10), titleOf(b, builds), b.Arch, b.Cause, b.State, strings.Join(commits, ","), strings.Join(notes, "; "),
		})
	}
	return printTable(out, []string{"ID", "NAME", "ARCH", "CAUSE", "STATE", "COMMITS", "DETAIL"}, rows)
}

// titleOf adds the repository to a build's name, if another one among those shown has the same series.
func titleOf(b api.IB, shown []api.IB) string {
	if slices.ContainsFunc(shown, func(other api.IB) bool { return other.Series == b.Series && other.Repository != b.Repository }) {
		return b.Name + " (" + b.Repository + ")"
	}
	return b.Name
}

func newIBTriggerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "trigger [SERIES]",
		Short:   "Build now, even if nothing has changed",
		Long:    "Build now, even if nothing has changed. SERIES is the start of the builds' names, and is needed if there are several.",
		Example: "  pleasetest ib trigger CMSSW_15_1_X",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	arch := cmd.Flags().String("arch", "", "build only this `architecture`")
	repo := cmd.Flags().String("repo", "", "the repository, as `owner/name`, if several have the series")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		builds, err := api.Call[[]api.IB](cmd.Context(), client, http.MethodPost, "ibs", api.TriggerIB{Repository: *repo, Series: cmp.Or(args...), Arch: *arch})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), builds)
		}
		return printIBs(cmd.OutOrStdout(), builds)
	})
}

func newIBShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show a build's commits, jobs and failed tests",
		Example: "  pleasetest ib show CMSSW_15_1_X_2026-03-02-1100",
		Args:    oneArgument("build"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array, with one build for each architecture")
	repo := cmd.Flags().String("repo", "", "the repository, as `owner/name`, if several have a build of that name")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		path := "ibs/" + url.PathEscape(args[0]) + "?repository=" + url.QueryEscape(*repo)
		page, err := api.Call[api.Page[api.IB]](cmd.Context(), client, http.MethodGet, path, nil)
		builds := page.Items
		if err == nil && *asJSON {
			return printJSON(cmd.OutOrStdout(), builds)
		}
		for i := 0; i < len(builds) && err == nil; i++ {
			if i > 0 {
				fmt.Fprintln(cmd.OutOrStdout())
			}
			err = showIB(cmd.OutOrStdout(), builds[i])
		}
		return err
	})
}

func showIB(out io.Writer, b api.IB) error {
	fmt.Fprintf(out, "%s: %s\n", safetext.Printable(strings.TrimSpace(b.Name+" "+b.Arch)), safetext.Printable(strings.TrimSuffix(b.State+", "+b.Detail, ", ")))
	fmt.Fprintf(out, "Cause: %s, at %s\n", safetext.Printable(strings.TrimSuffix(b.Cause+" by "+b.Requester, " by ")), b.CreatedAt.Local().Format(time.RFC3339))
	var commits, jobs, failures [][]string
	for _, c := range b.Commits {
		commits = append(commits, []string{c.Repository, c.Branch, c.SHA, cmp.Or(c.TagProblem, c.Tag)})
	}
	for _, j := range b.Jobs {
		jobs = append(jobs, []string{strconv.FormatInt(j.ID, 10), j.Stage, j.Flavour, j.State, strconv.Itoa(j.Tests), strconv.Itoa(j.Failed), j.Runner, j.Detail})
		for _, f := range j.Failures {
			failures = append(failures, []string{f.Test, j.Stage, j.Flavour, f.Headline})
		}
	}
	return cmp.Or(
		printSection(out, commits, "REPOSITORY", "BRANCH", "COMMIT", "TAG"),
		printSection(out, jobs, "JOB", "STAGE", "FLAVOUR", "STATE", "TESTS", "FAILED", "RUNNER", "DETAIL"),
		printSection(out, failures, "FAILED TEST", "STAGE", "FLAVOUR", "HEADLINE"),
	)
}
