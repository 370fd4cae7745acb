// Command pleasetest is the GitHub App, its runners and the tools around them.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

// exitCode ends the program when a command has already said why.
type exitCode int

const (
	exitFailed exitCode = 1
	// exitNotRun says that nothing failed, but a required job had no runner.
	exitNotRun exitCode = 3
	// exitInterrupted is what shells give for Ctrl-C.
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return "exit code " + strconv.Itoa(int(c)) }

// exitFor takes the state of a run's verdict. It is nil only for a run that passed.
func exitFor(state string) error {
	switch ci.Outcome(state) {
	case ci.OutcomePassed:
		return nil
	case ci.OutcomeNoRunner:
		return exitNotRun
	}
	return exitFailed
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal a second one ends the program at once.
	context.AfterFunc(ctx, stop)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		// An error can quote a server, or a file.
		out := termtext.NewWriter(os.Stderr, false)
		fmt.Fprintln(out, "pleasetest:", err)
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
	root.AddCommand(
		newConfigCommand(),
		newImportCommand(),
		newInitCommand(),
		newSetupCommand(),
		newDoctorCommand(),
		newRedeliverCommand(),
		newParkedCommand(),
		newAdoptCommand(),
		newBackupCommand(),
		newRestoredCommand(),
		newFlavourCommand(),
		newDemoCommand(),
		newIBCommand(),
		newJobShellCommand(),
		newLauncherCommand(),
		newReplayCommand(),
		newReportCommand(),
		newLogsCommand(),
		newRunCommand(),
		newVersionCommand(),
		newRunnerCommand(),
		newServeCommand(),
		newShadowCommand(),
		newStatusCommand(),
		newTokenCommand(),
		newUploadCommand(),
	)
	finishCommands(root)
	return root
}
