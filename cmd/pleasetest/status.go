package main

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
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
	return withOutput(cmd, "print a JSON object", func(cmd *cobra.Command, client *api.Client, args []string) (api.Thread, error) {
		path, err := threadPath(args[0])
		if err != nil {
			return api.Thread{}, err
		}
		thread, err := api.Call[api.Thread](cmd.Context(), client, http.MethodGet, path, nil)
		if err != nil {
			err = fmt.Errorf("%.100q: %w", args[0], err)
		}
		return thread, err
	}, output.Thread)
}

func threadPath(argument string) (string, error) {
	parts := threadArgument.FindStringSubmatch(strings.TrimSpace(argument))
	if parts == nil {
		return "", fmt.Errorf("%.100q is not a pull request or an issue; write it as owner/repo#12, or give its address", argument)
	}
	return "threads/" + strings.Join(parts[1:], "/"), nil
}
