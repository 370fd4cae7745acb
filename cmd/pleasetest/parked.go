package main

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

func newParkedCommand() *cobra.Command {
	return commandGroup("parked", "List and retry the threads that always fail, and discard what stops them",
		newParkedListCommand(), newParkedShowCommand(), newParkedRetryCommand(), newParkedDiscardCommand())
}

func newParkedListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List what is parked, and why",
		Example: "  pleasetest parked list --server https://ci.example.org",
		Args:    cobra.NoArgs,
	}
	return withList(cmd, "Nothing is parked.", get[[]api.Parked]("parked"), output.Parked)
}

func newParkedRetryCommand() *cobra.Command {
	var request api.Retry
	cmd := &cobra.Command{
		Use:     "retry NAME",
		Short:   "Try a parked thread again now; it leaves the list if that succeeds",
		Example: "  pleasetest parked retry example/project#42\n  pleasetest parked retry --all",
		Args: func(_ *cobra.Command, args []string) error {
			if request.All && len(args) == 0 || !request.All && len(args) == 1 {
				return nil
			}
			return errors.New("name one thread, as in `pleasetest parked retry example/project#42`, or give --all")
		},
	}
	cmd.Flags().BoolVar(&request.All, "all", false, "retry all that is parked")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if !request.All {
			request.Name = args[0]
		}
		retried, err := api.Call[[]api.Parked](cmd.Context(), client, http.MethodPost, "parked/retry", request)
		if err == nil && len(retried) == 0 {
			cmd.PrintErrln("Nothing is parked.")
		}
		for _, p := range retried {
			cmd.PrintErrf("Trying %s again (%s).\n", safetext.Printable(p.Name), safetext.Printable(p.Lane))
		}
		return err
	})
}

func newParkedShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "List the events and writes that wait in a thread, parked or not",
		Example: "  pleasetest parked show example/project#42",
		Args:    oneArgument("thread"),
	}
	return withList(cmd, "Nothing waits.", func(cmd *cobra.Command, client *api.Client, args []string) ([]api.Waiting, error) {
		return api.Call[[]api.Waiting](cmd.Context(), client, http.MethodGet, "parked/waiting?name="+url.QueryEscape(args[0]), nil)
	}, output.Waiting)
}

func newParkedDiscardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "discard NAME ID",
		Short:   "Give up an event or a write that can never succeed",
		Example: "  pleasetest parked discard example/project#42 write-1093",
		Args:    arguments(2, 2, "name a thread and an ID from `pleasetest parked show`"),
	}
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		gone, err := api.Call[api.Discarded](cmd.Context(), client, http.MethodPost, "parked/discard", api.Discard{Name: args[0], ID: args[1]})
		if err == nil {
			cmd.PrintErrf("Discarded %s (%s). %s\n", safetext.Printable(gone.ID), safetext.Printable(gone.Kind), safetext.Printable(gone.Consequence))
		}
		return err
	})
}
