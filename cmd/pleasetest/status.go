package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cmsbot/shadow"
	"github.com/pleasetest/pleasetest/internal/server/gate"
)

// threadArgument yields the owner, the repository and the number, from a name or from
// the address of a thread on GitHub or on this server.
var threadArgument = regexp.MustCompile(
	`^(?:(?:https?://)?[^/]+/(?:.*threads/)?)??([\w-]+)/(\.?[\w-][\w.-]*)(?:#|/pull/|/issues/|/)([1-9]\d{0,8})(?:[/?#].*)?$`)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status OWNER/REPO#NUMBER",
		Short:   "Show what blocks a pull request or an issue, its signatures and its runs",
		Example: "  pleasetest status acme/widgets#12\n  pleasetest status https://github.com/acme/widgets/pull/12 --json",
		Args:    oneArgument("pull request or issue"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		path, err := threadPath(args[0])
		if err != nil {
			return err
		}
		thread, err := api.Call[api.Thread](cmd.Context(), client, http.MethodGet, path, nil)
		if err != nil {
			return fmt.Errorf("%.100q: %w", args[0], err)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), thread)
		}
		return printThread(cmd.OutOrStdout(), thread)
	})
}

func threadPath(argument string) (string, error) {
	parts := threadArgument.FindStringSubmatch(strings.TrimSpace(argument))
	if parts == nil {
		return "", fmt.Errorf("%.100q is not a pull request or an issue; write it as owner/repo#12, or give its address", argument)
	}
	return "threads/" + strings.Join(parts[1:], "/"), nil
}

func printThread(out io.Writer, thread api.Thread) error {
	var text strings.Builder
	line := func(format string, args ...any) { printLine(&text, format, args...) }
	line("%s#%d: %s", thread.Repository, thread.Number, thread.Title)
	if thread.PullRequest {
		line("%s, by %s, into %s at %.7s", thread.State, thread.Author, thread.Base, thread.Head)
	} else {
		line("%s issue, by %s", thread.State, thread.Author)
	}
	line("%s", thread.URL)
	if reason := gate.Reason(thread.Silent); reason.ReadOnly() {
		line("%s. What follows is what this bot would do.", shadow.Gate{}.Explain(reason, thread.Repository))
	}
	line("")
	line("%s", thread.Summary)
	for _, blocker := range thread.Blockers {
		if len(blocker.Who) > 0 {
			blocker.Why += " Ask " + strings.Join(blocker.Who, ", ") + "."
		}
		line("  - %s", blocker.Why)
	}
	if thread.MergeRefusal != "" {
		line("  - %s", thread.MergeRefusal)
	}
	var names []string
	for _, label := range thread.Labels {
		names = append(names, label.Name)
	}
	if len(names) > 0 {
		line("")
		line("Labels: %s", strings.Join(names, ", "))
	}
	for _, table := range [][][]string{signatureTable(thread.Signatures), currentRunTable(thread.Runs)} {
		if len(table) > 1 {
			line("")
			if err := printTable(&text, table[0], table[1:]); err != nil {
				return err
			}
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}

func signatureTable(signatures []api.Signature) [][]string {
	table := [][]string{{"CATEGORY", "STATUS", "BY", "COMMIT"}}
	for _, s := range signatures {
		if s.ByTests {
			s.By = "the tests"
		}
		if s.Lapse != nil {
			s.Status, s.By, s.Commit = "lapsed", s.Lapse.By, s.Lapse.Commit
		}
		table = append(table, []string{s.Category, s.Status, s.By, fmt.Sprintf("%.7s", s.Commit)})
	}
	return table
}

func currentRunTable(runs []api.ThreadRun) [][]string {
	table := [][]string{{"RUN", "KIND", "STATE", "TARGET", "BY"}}
	for _, run := range runs {
		if run.Current {
			table = append(table, []string{fmt.Sprint(run.ID), run.Kind, run.State, run.Target, run.Requester})
		}
	}
	return table
}
