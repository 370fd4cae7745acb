package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/internal/sim/demo"
)

// readingPause follows each step of the story when a person is watching.
const readingPause = 500 * time.Millisecond

func newDemoCommand() *cobra.Command {
	var options demo.Options
	var own demoProjectFlags
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Watch a pull request go from its first comment to its merge, then try one yourself",
		Example: "  pleasetest demo\n  pleasetest demo --project . --config pleasetest.yaml",
		Long: "Play a pull request through the real server and runners, against a local stand-in for GitHub.\n" +
			"Then open the address that it prints, pick a role, and comment and push yourself.\n\n" +
			"It needs only git: no account, network or GPU. It leaves no file behind.\n\n" +
			"With --project it plays on your own checkout and configuration: open a pull request from your working\n" +
			"tree or a branch, and your stages run in the sandbox, as under `run local`. The checkout is only read.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop, err := startSimulation(cmd.Context())
			if err != nil {
				return err
			}
			defer stop()
			if options.Project, err = own.complete(cmd); err != nil {
				return err
			}
			options.Out = cmd.OutOrStdout()
			if isTerminal(options.Out) {
				options.Pause = readingPause
			}
			options.Colour = showsColours(options.Out)
			options.Logger = newLogger(cmd.ErrOrStderr(), false).WithOptions(zap.IncreaseLevel(zap.WarnLevel))
			return demo.Run(ctx, options)
		},
	}
	cmd.Flags().BoolVar(&options.Once, "once", false, "exit after the story")
	cmd.Flags().BoolVar(&options.Play, "play", false, "skip the story, and open the playground at once")
	cmd.MarkFlagsMutuallyExclusive("once", "play")
	cmd.Flags().StringVar(&options.Listen, "listen", "127.0.0.1:0", "the server's `address`, on loopback only; port 0 is any free one")
	own.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("once", "project")
	return cmd
}

// startSimulation sets this process up for a stand-in for GitHub and real runners.
func startSimulation(parent context.Context) (ctx context.Context, stop func(), err error) {
	// Git would send even loopback requests to a proxy.
	if err := os.Setenv("no_proxy", "*"); err != nil {
		return nil, nil, err
	}
	// Neither a second Ctrl-C, a closed terminal nor a closed pipe may cut the clean-up short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop = signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	return ctx, stop, nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
