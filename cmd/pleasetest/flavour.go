package main

import (
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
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
	return withList(cmd, "", get[[]api.Flavour]("flavours"), output.Flavours)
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
		notice := fmt.Sprintf("Paused %s. Its jobs wait until `pleasetest flavour resume %[1]s`, or until their queue deadline.", args[0])
		return send(cmd, client, http.MethodPut, pausePath(args[0]), api.Reason{Reason: *reason}, notice)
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
		return send(cmd, client, http.MethodDelete, pausePath(args[0]), nil, "Resumed "+args[0]+".")
	})
}
