package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/server/store"
)

func newBackupCommand() *cobra.Command {
	var database string
	var force bool
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a SQLite database while the server runs",
		Long: "Copy a SQLite database while the server runs, and check the copy. Logs and artifacts are not in it.\n\n" +
			"To restore: stop the server, move the database and its -wal and -shm files away, and put the copy in its place.\n" +
			"Leave the -record file, which tells the tokens that were revoked since.",
		Example: "  pleasetest backup /var/backups/pleasetest-monday.db",
		Args:    oneArgument("file to write"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" || args[0] == "-" {
				return errors.New("name a file to write; a backup cannot go to the standard output")
			}
			err := store.Backup(cmd.Context(), database, args[0], force)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s exists; name another file, or replace it with --force", args[0])
			}
			if err == nil {
				cmd.PrintErrf("Wrote and checked %s.\n", args[0])
			}
			return err
		},
	}
	addDatabaseFlag(cmd.Flags(), &database)
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return cmd
}

func newRestoredCommand() *cobra.Command {
	var database string
	cmd := &cobra.Command{
		Use:   "restored",
		Short: "Say that the database was restored, where that leaves no sign",
		Long: "Most restores are noticed without this. Run it before the server starts if a disk or a machine was rolled back\n" +
			"to a snapshot. Old commands are then not carried out again, and every token waits for `pleasetest token confirm`.",
		Example: "  pleasetest restored --database /var/lib/pleasetest/pleasetest.db",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if isMissingFile(database) {
				return errNoDatabase(database)
			}
			err := withStore(cmd.Context(), database, func(s *store.Store) error { return s.MarkRestored(cmd.Context()) })
			if err == nil {
				cmd.PrintErrln("Marked the database as restored. Revoke the tokens that were revoked since, and run `pleasetest token confirm --all`.")
			}
			return err
		},
	}
	addDatabaseFlag(cmd.Flags(), &database)
	return cmd
}
