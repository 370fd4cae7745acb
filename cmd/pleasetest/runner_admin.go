package main

import (
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/queue"
)

func newRunnerListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the runners, their cards, jobs and problems",
		Example: "  pleasetest runner list --server https://ci.example.org",
		Args:    cobra.NoArgs,
	}
	return withList(cmd, "No runner has connected yet. Start one with `pleasetest runner`.", get[[]queue.Runner]("runners"), output.Runners)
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
		method, notice := http.MethodPut, "Drained %s. It finishes its jobs and gets no more until --undo.\n"
		if *undo {
			method, notice = http.MethodDelete, "%s gets jobs again.\n"
		}
		_, err := api.Call[api.Done](cmd.Context(), client, method, "runners/"+url.PathEscape(args[0])+"/drain", api.Reason{Reason: *reason})
		if err == nil {
			cmd.PrintErrf(notice, args[0])
		}
		return err
	})
}
