package main

import (
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
)

func newFlavourCommand() *cobra.Command {
	cmd := commandGroup("flavour", "List, pause and resume the kinds of GPU",
		newFlavourListCommand(), newFlavourPauseCommand(), newFlavourResumeCommand())
	cmd.Aliases = []string{"flavor"}
	return cmd
}

func newFlavourListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the flavours, their usable cards and their pauses",
		Example: "  pleasetest flavour list --server https://ci.example.org",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		flavours, err := api.Call[[]api.Flavour](cmd.Context(), client, http.MethodGet, "flavours", nil)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), flavours)
		}
		var rows [][]string
		for _, flavour := range flavours {
			paused := ""
			if flavour.Pause != nil {
				paused = flavour.Pause.Reason + " (" + flavour.Pause.By + ")"
			}
			rows = append(rows, []string{flavour.Name, flavour.Arch, strconv.Itoa(flavour.Cards), paused})
		}
		return printTable(cmd.OutOrStdout(), []string{"FLAVOUR", "ARCH", "CARDS", "PAUSED"}, rows)
	})
}

func pausePath(flavour string) string { return "flavours/" + url.PathEscape(flavour) + "/pause" }

func newFlavourPauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pause FLAVOUR",
		Short:   "Start no more jobs on a flavour; those that run go on",
		Example: `  pleasetest flavour pause nvidia_h100 --reason "driver upgrade until noon"`,
		Args:    oneArgument("flavour"),
	}
	reason := cmd.Flags().String("reason", "", "why; it is shown on the pull requests that wait")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		_, err := api.Call[api.Done](cmd.Context(), client, http.MethodPut, pausePath(args[0]), api.Reason{Reason: *reason})
		if err == nil {
			cmd.PrintErrf("Paused %s. Its jobs wait until `pleasetest flavour resume %[1]s`, or until their queue deadline.\n", args[0])
		}
		return err
	})
}

func newFlavourResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resume FLAVOUR",
		Short:   "End a flavour's pause",
		Example: "  pleasetest flavour resume nvidia_h100",
		Args:    oneArgument("flavour"),
	}
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		_, err := api.Call[api.Done](cmd.Context(), client, http.MethodDelete, pausePath(args[0]), nil)
		if err == nil {
			cmd.PrintErrf("Resumed %s.\n", args[0])
		}
		return err
	})
}
