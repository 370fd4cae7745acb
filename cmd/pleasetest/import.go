package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/cmsbot/importer"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

func newImportCommand() *cobra.Command {
	var options importer.Options
	cmsBot := &cobra.Command{
		Use:   "cms-bot DIR",
		Short: "Print a configuration made from a checkout of cms-bot",
		Long: "Print a configuration made from a checkout of cms-bot, none of which is executed.\n" +
			"What cannot be carried over is listed on standard error, with its file and line.",
		Example: "  pleasetest import cms-bot ../cms-bot > pleasetest.yaml\n" +
			"  pleasetest import cms-bot ../cms-bot --repo example/project",
		Args: arguments(1, 1, "name the checkout"),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Now = time.Now()
			result, err := importer.Import(args[0], options)
			if err != nil {
				return err
			}
			notes := termtext.NewWriter(cmd.ErrOrStderr(), false)
			for _, note := range result.Notes {
				fmt.Fprintln(notes, note)
			}
			_, err = cmd.OutOrStdout().Write(result.Configuration)
			return err
		},
	}
	cmsBot.Flags().StringVar(&options.Repository, "repo", "", "import only this owner/name, with its overlay under repos/")
	cmsBot.Flags().StringVar(&options.Account, "account", "", "the login as which cms-bot writes (default: the checkout's CMSBUILD_USER)")
	return commandGroup("import", "Make a configuration from another bot's", cmsBot)
}
