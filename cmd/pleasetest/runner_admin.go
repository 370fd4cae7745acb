package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

func newRunnerListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the runners, their cards, jobs and problems",
		Example: "  pleasetest runner list --server https://ci.example.org",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		runners, err := api.Call[[]queue.Runner](cmd.Context(), client, http.MethodGet, "runners", nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), runners)
		case len(runners) == 0:
			cmd.PrintErrln("No runner has connected yet. Start one with `pleasetest runner`.")
			return nil
		}
		var rows [][]string
		for _, runner := range runners {
			rows = append(rows, runnerRow(runner))
		}
		return printTable(cmd.OutOrStdout(), []string{"NAME", "STATE", "CARDS", "TAGS", "JOBS", "PROBLEMS"}, rows)
	})
}

func runnerRow(runner queue.Runner) []string {
	state, problems := "live", slices.Clone(runner.Problems)
	if runner.Drained {
		state, problems = "drained", append(problems, "drained: "+runner.DrainReason)
	}
	if !runner.Live {
		state = "gone since " + runner.LastSeen.Local().Format(time.DateTime)
	}
	counts := map[string]int{}
	for _, card := range runner.Cards {
		counts[card.Flavour]++
		if card.Problem != "" {
			problems = append(problems, card.ID+": "+card.Problem)
		}
	}
	var cards, jobs []string
	for _, flavour := range slices.Sorted(maps.Keys(counts)) {
		cards = append(cards, fmt.Sprintf("%d %s", counts[flavour], flavour))
	}
	if runner.Simulated {
		cards = append(cards, "simulated")
	}
	for _, job := range runner.Jobs {
		jobs = append(jobs, fmt.Sprintf("%d (%s)", job.Job, job.Stage))
	}
	return []string{runner.Name, state, strings.Join(cards, ", "), strings.Join(runner.Tags, ","), strings.Join(jobs, ", "), strings.Join(problems, "; ")}
}

func newRunnerDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "drain NAME",
		Short:   "Give a runner no more jobs; those that it has go on",
		Example: "  pleasetest runner drain gpu-node-1 --reason \"fan replacement\"\n  pleasetest runner drain gpu-node-1 --undo",
		Args:    oneArgument("runner"),
	}
	reason := cmd.Flags().String("reason", "", "why, for the list of runners")
	undo := cmd.Flags().Bool("undo", false, "give it jobs again")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		method, news := http.MethodPut, "Drained %s. It finishes its jobs and gets no more until --undo.\n"
		if *undo {
			method, news = http.MethodDelete, "%s gets jobs again.\n"
		}
		_, err := api.Call[api.Done](cmd.Context(), client, method, "runners/"+url.PathEscape(args[0])+"/drain", api.Reason{Reason: *reason})
		if err == nil {
			cmd.PrintErrf(news, args[0])
		}
		return err
	})
}
