package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/cmsbot"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// A thread that waits is asked about again after firstAdoptPoll, doubling up to lastAdoptPoll.
const (
	firstAdoptPoll = 50 * time.Millisecond
	lastAdoptPoll  = 10 * time.Second
)

// adoptionReport is what adopt prints as JSON.
type adoptionReport struct {
	Repository string              `json:"repository"`
	DryRun     bool                `json:"dry_run"`
	AdoptedAt  time.Time           `json:"adopted_at,omitzero"`
	Repeated   bool                `json:"repeated"`
	Warnings   []string            `json:"warnings"`
	Threads    []api.AdoptedThread `json:"threads"`
}

func newAdoptCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adopt OWNER/REPO",
		Short: "Take a repository over from cms-bot, with its signatures, holds and test verdicts",
		Long: "Take a repository over from cms-bot, and print for each open thread what is taken and what is not.\n" +
			"First grant the permissions that `pleasetest doctor` lists, and then stop cms-bot.\n" +
			"It needs --server and an admin's token, since only the server can read GitHub.\n" +
			"The server does the work, so it goes on if this command is interrupted. Repeating it changes nothing.",
		Example: "  pleasetest adopt example/project --dry-run --server https://ci.example.org\n" +
			"  pleasetest adopt example/project --server https://ci.example.org",
		Args: oneArgument("repository"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only print what would be taken; store and write nothing")
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	return withServer(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		return adopt(cmd, client, args[0], *dryRun, *asJSON)
	})
}

func adopt(cmd *cobra.Command, client *api.Client, repository string, dryRun, asJSON bool) error {
	owner, name, _ := strings.Cut(repository, "/")
	if owner == "" || name == "" || strings.Contains(name, "/") {
		return fmt.Errorf("%q is not a repository; write it as example/project", repository)
	}
	path, method, suffix := "adoptions/"+url.PathEscape(owner)+"/"+url.PathEscape(name), http.MethodPost, ""
	if dryRun {
		method, suffix = http.MethodGet, "/preview"
	}
	adoption, err := api.Call[api.Adoption](cmd.Context(), client, method, path, nil)
	if err != nil {
		return err
	}
	report := adoptionReport{
		Repository: adoption.Repository, DryRun: dryRun, AdoptedAt: adoption.AdoptedAt, Repeated: adoption.Repeated,
		Warnings: adoption.Warnings, Threads: []api.AdoptedThread{},
	}
	for _, warning := range adoption.Warnings {
		cmd.PrintErrln("Warning: " + safetext.Printable(warning))
	}
	for _, number := range adoption.Numbers {
		thread, err := awaitAdoption(cmd, client, fmt.Sprint(path, "/", number, suffix))
		if err != nil && !dryRun {
			return fmt.Errorf("%w; the server goes on adopting, and repeating this command shows the rest", err)
		} else if err != nil {
			return err
		}
		if report.Threads = append(report.Threads, thread); !asJSON {
			output.AdoptedThread(cmd.OutOrStdout(), thread)
		}
	}
	if asJSON {
		if err := output.JSON(cmd.OutOrStdout(), report); err != nil {
			return err
		}
	}
	return report.printSummary(cmd)
}

func awaitAdoption(cmd *cobra.Command, client *api.Client, path string) (api.AdoptedThread, error) {
	printed := ""
	for wait := firstAdoptPoll; ; wait = min(2*wait, lastAdoptPoll) {
		thread, err := api.Call[api.AdoptedThread](cmd.Context(), client, http.MethodGet, path, nil)
		if err != nil || thread.State != api.AdoptionWaiting {
			return thread, err
		}
		if thread.Why != "" && thread.Why != printed {
			printed = thread.Why
			cmd.PrintErrf("#%d waits: %s\n", thread.Number, safetext.Printable(printed))
		}
		select {
		case <-cmd.Context().Done():
			return thread, cmd.Context().Err()
		case <-time.After(wait):
		}
	}
}

func (r adoptionReport) printSummary(cmd *cobra.Command) error {
	counts := map[string]int{}
	for _, thread := range r.Threads {
		counts[thread.State]++
		for _, finding := range thread.Findings {
			counts[finding.Outcome]++
		}
	}
	cmd.PrintErrf("Open threads: %d. Taken: %d. Not taken: %d. Unanswered, to be written again: %d.\n",
		len(r.Threads), counts[cmsbot.Taken], counts[cmsbot.NotTaken], counts[cmsbot.Unanswered])
	name, at := safetext.Printable(r.Repository), r.AdoptedAt.UTC().Format(time.RFC3339)
	switch {
	case r.Repeated:
		cmd.PrintErrf("%s was adopted at %s already; this is what was found then.\n", name, at)
	case r.DryRun:
		cmd.PrintErrln("This was a dry run: nothing has changed.")
	default:
		cmd.PrintErrf("Adopted %s at %s.\n", name, at)
	}
	if failing := counts[api.AdoptionFailing]; failing > 0 {
		return fmt.Errorf("%d of the threads could not be read; repeat this command when the cause is gone", failing)
	}
	return nil
}
