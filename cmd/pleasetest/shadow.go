package main

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
)

func newShadowCommand() *cobra.Command {
	return commandGroup("shadow", "Compare this bot with the cms-bot that it runs beside", newShadowReportCommand())
}

func newShadowReportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "report [owner/repo]",
		Short:   "List the pull requests that this bot would label or merge otherwise than cms-bot",
		Example: "  pleasetest shadow report\n  pleasetest shadow report example/project --json --server https://ci.example.org",
		Args:    cobra.MaximumNArgs(1),
	}
	return withOutput(cmd, "print a JSON object", func(cmd *cobra.Command, client *api.Client, args []string) (api.ShadowReport, error) {
		return fetchShadowReport(cmd.Context(), client, cmp.Or(args...))
	}, func(out io.Writer, report api.ShadowReport) error {
		if len(report.Repositories) == 0 {
			cmd.PrintErrln("No repository is in shadow, or waits to be adopted. A private one shows only with an admin's token.")
		}
		output.Shadow(out, report)
		return nil
	})
}

// fetchShadowReport joins all the pages.
func fetchShadowReport(ctx context.Context, client *api.Client, repository string) (api.ShadowReport, error) {
	query, pulls := url.Values{"repository": {repository}, "limit": {"200"}}, []api.ShadowPull{}
	for {
		report, err := api.Call[api.ShadowReport](ctx, client, http.MethodGet, "shadow?"+query.Encode(), nil)
		if pulls = append(pulls, report.Items...); err != nil || report.Next == "" {
			report.Items = pulls
			return report, err
		}
		query.Set("after", report.Next)
	}
}
