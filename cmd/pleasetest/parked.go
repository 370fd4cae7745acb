package main

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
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
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		parked, err := api.Call[[]api.Parked](cmd.Context(), client, http.MethodGet, "parked", nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), parked)
		case len(parked) == 0:
			cmd.PrintErrln("Nothing is parked.")
			return nil
		}
		var rows [][]string
		for _, p := range parked {
			rows = append(rows, []string{
				p.Name, p.Lane, p.Since.Local().Format(time.DateTime), p.NextTry.Local().Format(time.DateTime), strconv.Itoa(p.Failures), p.Error,
			})
		}
		return printTable(cmd.OutOrStdout(), []string{"NAME", "LANE", "SINCE", "NEXT TRY", "FAILURES", "ERROR"}, rows)
	})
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
		Args:    exactly(1, "name one thread, as in `pleasetest parked show example/project#42`"),
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON array")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		waiting, err := api.Call[[]api.Waiting](cmd.Context(), client, http.MethodGet, "parked/waiting?name="+url.QueryEscape(args[0]), nil)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), waiting)
		case len(waiting) == 0:
			cmd.PrintErrln("Nothing waits.")
			return nil
		}
		var rows [][]string
		for _, w := range waiting {
			rows = append(rows, []string{w.ID, w.Lane, w.Kind, max(time.Since(w.Since), 0).Round(time.Second).String(), w.Error})
		}
		return printTable(cmd.OutOrStdout(), []string{"ID", "LANE", "KIND", "AGE", "ERROR"}, rows)
	})
}

func newParkedDiscardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "discard NAME ID",
		Short:   "Give up an event or a write that can never succeed",
		Example: "  pleasetest parked discard example/project#42 write-1093",
		Args:    exactly(2, "name a thread and an ID from `pleasetest parked show`, as in `pleasetest parked discard example/project#42 write-1093`"),
	}
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		gone, err := api.Call[api.Discarded](cmd.Context(), client, http.MethodPost, "parked/discard", api.Discard{Name: args[0], ID: args[1]})
		if err == nil {
			cmd.PrintErrf("Discarded %s (%s). %s\n", safetext.Printable(gone.ID), safetext.Printable(gone.Kind), safetext.Printable(gone.Consequence))
		}
		return err
	})
}

func exactly(count int, usage string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != count {
			return errors.New(usage)
		}
		return nil
	}
}
