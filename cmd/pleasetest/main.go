// Command pleasetest is the GitHub App, its runners and the tools around them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// errReported makes the program exit 1 when a command has already said why.
var errReported = errors.New("already reported")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal a second one ends the program at once.
	context.AfterFunc(ctx, stop)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "pleasetest:", err)
		}
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "pleasetest",
		Short:         "A GitHub App that tests pull requests on GPUs and collects their signatures",
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			return fillFlagsFromEnvironment(cmd.Flags())
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	runner := newRunnerCommand()
	runner.AddCommand(newRunnerProbeCommand(), newRunnerListCommand(), newRunnerDrainCommand())
	root.AddCommand(
		newConfigCommand(),
		newFlavourCommand(),
		newDemoCommand(),
		newIBCommand(),
		newLauncherCommand(),
		newReplayCommand(),
		newReportCommand(),
		runner,
		newServeCommand(),
		newTokenCommand(),
	// subcommands
	)
	return root
}
