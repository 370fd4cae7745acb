package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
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
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		report, err := fetchShadowReport(cmd.Context(), client, strings.Join(args, ""))
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), report)
		case len(report.Repositories) == 0:
			cmd.PrintErrln("No repository is in shadow, or waits to be adopted. A private one shows only with an admin's token.")
		}
		for _, repo := range report.Repositories {
			printShadowRepository(cmd.OutOrStdout(), repo)
		}
		for _, pull := range report.Items {
			printShadowPull(cmd.OutOrStdout(), pull)
		}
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

// printLine keeps people's text from driving the terminal.
func printLine(out io.Writer, format string, values ...any) {
	fmt.Fprintln(out, safetext.Printable(fmt.Sprintf(format, values...)))
}

func printShadowRepository(out io.Writer, repo api.ShadowRepository) {
	printLine(out, "%s", repo.Why)
	printLine(out, "  open pull requests: %d compared, %d agreeing, %d differing, %d perhaps only lag, %d not read yet",
		repo.Compared, repo.Agreeing, repo.Differing, repo.Lagging, repo.Unread)
	if repo.Merged > 0 {
		printLine(out, "  merged lately: %d, of which this bot would have merged %d", repo.Merged, repo.MergedAlike)
	}
	var numbers []string
	for _, number := range repo.AsFound {
		numbers = append(numbers, "#"+strconv.Itoa(number))
	}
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
