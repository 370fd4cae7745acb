package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/store"
)

func newTokenCommand() *cobra.Command {
	var database string
	cmd := commandGroup("token", "Create, list and revoke the tokens of runners, launchers, uploaders and admins")
	addDatabaseFlag(cmd.PersistentFlags(), &database)
	cmd.AddCommand(newTokenCreateCommand(&database), newTokenListCommand(&database), newTokenRevokeCommand(&database), newTokenConfirmCommand(&database))
	return cmd
}

func newTokenCreateCommand(database *string) *cobra.Command {
	var spec queue.TokenSpec
	var admin, launcher, uploader bool
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a token and print it, this once",
		Example: "  pleasetest token create gpu-node-1 > runner.token\n" +
			"  pleasetest token create checks --untrusted --repository example/project",
		Args: arguments(1, 1, "give the token's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			spec.Name, spec.Role = args[0], queue.RoleRunner
			switch {
			case admin && launcher:
				return errors.New("a token has one role: give --admin or --launcher, not both")
			case uploader && (admin || launcher):
				return errors.New("a token has one role: give --uploader alone")
			case uploader:
				spec.Role = queue.RoleUploader
			case admin:
				spec.Role = queue.RoleAdmin
			case launcher:
				spec.Role = queue.RoleLauncher
			}
			if isMissingFile(*database) {
				cmd.PrintErrf("Creating the database %s. The server must be given the same --database.\n", *database)
			}
			return withTokens(cmd, *database, func(q *queue.Queue) error {
				secret, err := q.CreateToken(cmd.Context(), spec)
				if err != nil {
					return err
				}
				cmd.PrintErrf("Created the %s token %s. Keep it now: it cannot be shown again.\n", spec.Role, spec.Name)
				_, err = fmt.Fprintln(cmd.OutOrStdout(), secret)
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&admin, "admin", false, "make an admin's token, not a runner's")
	flags.BoolVar(&launcher, "launcher", false, "make a launcher's token; the runners that it starts get its limits")
	flags.BoolVar(&uploader, "uploader", false, "make a token that can only upload the reports of Jenkins jobs")
	flags.StringSliceVar(&spec.Repositories, "repository", nil, "serve only this `owner/name`; may be repeated")
	flags.StringSliceVar(&spec.Tags, "tag", nil, "of the runner's tags, count only this `tag`; may be repeated")
	flags.BoolVar(&spec.Untrusted, "untrusted", false, "also take pre-checks, which run code that nobody has looked at")
	return cmd
}

func newTokenListCommand(database *string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  pleasetest token list --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withExistingTokens(cmd, *database, func(q *queue.Queue) error {
				tokens, err := q.Tokens(cmd.Context())
				switch {
				case err != nil:
					return err
				case asJSON:
					return output.JSON(cmd.OutOrStdout(), tokens)
				case len(tokens) == 0:
					cmd.PrintErrln("There are no tokens. Make one with `pleasetest token create NAME`.")
					return nil
				}
				return output.Tokens(cmd.OutOrStdout(), tokens)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func newTokenRevokeCommand(database *string) *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "Revoke a token; its runners' jobs go to others",
		Example: "  pleasetest token revoke gpu-node-1",
		Args:    arguments(1, 1, "give the token's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withExistingTokens(cmd, *database, func(q *queue.Queue) error {
				err := q.RevokeToken(cmd.Context(), args[0])
				if errors.Is(err, store.ErrNotFound) {
					// An admin repeats revocations after a restore, and the record may have done so first.
					tokens, _ := q.Tokens(cmd.Context())
					if slices.ContainsFunc(tokens, func(t queue.Token) bool { return t.Name == args[0] && !t.RevokedAt.IsZero() }) {
						cmd.PrintErrf("The token %s is already revoked.\n", args[0])
						return nil
					}
					// The argument is not repeated: it may be the secret itself.
					return errors.New("no token in use has that name; see `pleasetest token list`")
				}
				if err == nil {
					cmd.PrintErrf("Revoked the token %s.\n", args[0])
				}
				return err
			})
		},
	}
}

func newTokenConfirmCommand(database *string) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "confirm NAME...",
		Short: "Let tokens work again after the database was restored",
		Long: "After a restore, a token that may have been revoked since the backup is refused until it is confirmed.\n" +
			"Revoke those that were, and confirm the others.",
		Example: "  pleasetest token confirm gpu-node-1 gpu-node-2\n  pleasetest token confirm --all",
		RunE: func(cmd *cobra.Command, names []string) error {
			if all == (len(names) > 0) {
				return errors.New("give either the tokens' names or --all; `pleasetest token list` shows which are unconfirmed")
			}
			return withExistingTokens(cmd, *database, func(q *queue.Queue) error {
				confirmed, err := q.ConfirmTokens(cmd.Context(), names...)
				switch {
				case errors.Is(err, store.ErrNotFound):
					return errors.New("nothing was confirmed, as a name is unknown or its token is revoked; see `pleasetest token list`")
				case err != nil:
					return err
				case len(confirmed) == 0:
					cmd.PrintErrln("No token is unconfirmed.")
				default:
					cmd.PrintErrf("Confirmed %s.\n", strings.Join(confirmed, ", "))
				}
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "confirm every token that is unconfirmed")
	return cmd
}

func withTokens(cmd *cobra.Command, database string, use func(*queue.Queue) error) error {
	return withStore(cmd.Context(), database, func(s *store.Store) error { return use(queue.New(queue.Options{Store: s})) })
}

// withExistingTokens does not take a mistyped path for an empty database.
func withExistingTokens(cmd *cobra.Command, database string, use func(*queue.Queue) error) error {
	if isMissingFile(database) {
		return errNoDatabase(database)
	}
	return withTokens(cmd, database, use)
}
