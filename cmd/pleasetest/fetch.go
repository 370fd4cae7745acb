package main

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
)

// fetcher asks the API for what a command prints.
type fetcher[T any] func(cmd *cobra.Command, client *api.Client, args []string) (T, error)

func get[T any](path string) fetcher[T] {
	return func(cmd *cobra.Command, client *api.Client, _ []string) (T, error) {
		return api.Call[T](cmd.Context(), client, http.MethodGet, path, nil)
	}
}

// withOutput makes a command that fetches a value and prints it, as text or with --json as JSON.
func withOutput[T any](cmd *cobra.Command, jsonUsage string, fetch fetcher[T], asText func(io.Writer, T) error) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, jsonUsage)
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		value, err := fetch(cmd, client, args)
		if err != nil {
			return err
		}
		return show(cmd, value, *asJSON, asText)
	})
}

func show[T any](cmd *cobra.Command, value T, asJSON bool, asText func(io.Writer, T) error) error {
	if asJSON {
		return output.JSON(cmd.OutOrStdout(), value)
	}
	return asText(cmd.OutOrStdout(), value)
}

// send makes a request that has no answer, and prints a notice if it succeeds.
func send(cmd *cobra.Command, client *api.Client, method, path string, request any, notice string) error {
	_, err := api.Call[api.Done](cmd.Context(), client, method, path, request)
	if err == nil {
		cmd.PrintErrln(notice)
	}
	return err
}

// withList is withOutput for a list. ifEmpty, if set, is said in place of an empty table.
func withList[T any](cmd *cobra.Command, ifEmpty string, fetch fetcher[[]T], asText func(io.Writer, []T) error) *cobra.Command {
	return withOutput(cmd, "print a JSON array", fetch, func(out io.Writer, items []T) error {
		if len(items) == 0 && ifEmpty != "" {
			cmd.PrintErrln(ifEmpty)
			return nil
		}
		return asText(out, items)
	})
}

// pageSize is within the limit of every list in the API.
const pageSize = 100

// listPages reads pages until it has limit items, or there are no more.
func listPages[T any](ctx context.Context, client *api.Client, path string, query url.Values, limit int) ([]T, error) {
	items := []T{}
	for {
		query.Set("limit", strconv.Itoa(min(limit-len(items), pageSize)))
		page, err := api.Call[api.Page[T]](ctx, client, http.MethodGet, path+"?"+query.Encode(), nil)
		if items = append(items, page.Items...); err != nil || page.Next == "" || len(items) >= limit {
			return items, err
		}
		query.Set("after", page.Next)
	}
}
