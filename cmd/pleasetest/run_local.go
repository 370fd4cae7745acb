package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
	"github.com/pleasetest/pleasetest/internal/text/termtext"
)

const usualConfigFile = "pleasetest.yaml"

func newRunLocalCommand() *cobra.Command {
	var f requestFlags
	var o localrun.Options
	var configFile string
	var debug debugFlags
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Try a pipeline on this checkout, with no server",
		Long: "Try a pipeline on this checkout, with no server.\n\n" +
			"Jobs get a copy of the working tree, with its uncommitted and untracked files and without the ignored ones.\n" +
			"GPU stages run on this machine's cards.\n\n" +
			"--job repeats a job of a server instead, on the same commits, variables and artifacts.\n" +
			"--shell stops in the sandbox of that job, or of one --stage, and exits with the shell's code.\n\n" +
			"It exits 0 if the run passed, 1 if it failed, and 3 if nothing failed but a required job could not run here.",
		Example: "  pleasetest run local\n  pleasetest run local --stage kernels --simulate-gpu nvidia_h100 --keep /tmp/results\n" +
			"  pleasetest run local --server https://ci.example.org --job 1234 --shell",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(f.complete(), debug.complete(cmd, &o, f), completeLocalMachine(cmd, &o, debug.shell)); err != nil {
				return err
			}
			if cmd.Flags().Changed("job") {
				return debug.repeatJob(cmd, o)
			}
			if err := completeLocalRequest(cmd, &o, f, configFile); err != nil {
				return err
			}
			return debug.run(cmd, o)
		},
	}
	flags := cmd.Flags()
	f.addTo(flags)
	debug.addTo(cmd)
	flags.StringVar(&configFile, "config", "", "the configuration `file` (default: "+usualConfigFile+", here or at the checkout's root)")
	flags.StringVar(&o.Branch, "branch", "", "the base `branch` whose pipeline and target apply (default: guessed from git)")
	flags.BoolVar(&o.NoGPU, "no-gpu", false, "leave the GPU stages out")
	flags.StringSliceVar(&o.Secrets, "secret", nil, "give stages the secret of this `name`, from the variable of that name; repeatable")
	flags.StringVar(&o.Keep, "keep", "", "save the jobs' logs and artifacts in this new `directory`")
	flags.StringVar(&o.Runner.Flavour, "as-flavour", "", "let this machine's cards stand for this `flavour`")
	addMachineFlags(flags, &o.Runner)
	addLimitFlags(flags, &o.Runner)
	allowEnvironment(flags, "config")
	return cmd
}

func completeLocalRequest(cmd *cobra.Command, o *localrun.Options, f requestFlags, configFile string) (err error) {
	if o.NoGPU && len(f.Flavours)+len(o.Runner.SimulatedGPUs)+len(o.Runner.Flavour) > 0 {
		return errors.New("--no-gpu does not go with --flavour, --as-flavour or --simulate-gpu")
	}
	if o.Tree, err = localrun.OpenTree(cmd.Context(), "."); err != nil {
		return err
	}
	if o.Config, err = loadCheckoutConfig(configFile, o.Tree.Root); err != nil {
		return err
	}
	if o.Policy, err = o.Tree.ChooseRepository(cmd.Context(), o.Config, f.repository); err != nil {
		return err
	}
	o.Request, o.Branch = f.Request, cmp.Or(o.Branch, o.Tree.ChooseBranch(cmd.Context(), o.Policy))
	return nil
}

// completeLocalMachine leaves standard output to a shell, if there is one.
func completeLocalMachine(cmd *cobra.Command, o *localrun.Options, hasShell bool) error {
	if o.Runner.Slots < 1 {
		return errors.New("--slots must be at least 1")
	}
	logs := cmd.OutOrStdout()
	if hasShell {
		logs = cmd.ErrOrStderr()
	}
	trimAll(o.Secrets)
	tidyMachineOptions(&o.Runner)
	o.Runner.Logger = newLogger(cmd.ErrOrStderr(), false).WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	o.Note = func(note string) { cmd.PrintErrln(safetext.Printable(note)) }
	o.OpenLog = func(job ci.Job) io.WriteCloser {
		return output.LabelledLog(termtext.NewWriter(logs, showsColours(logs)), "["+localrun.JobName(job)+"] ")
	}
	return nil
}

func loadCheckoutConfig(given, root string) (*config.Config, error) {
	if given != "" {
		return config.Load(given)
	}
	for _, path := range []string{usualConfigFile, filepath.Join(root, usualConfigFile)} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return config.Load(path)
		}
	}
	return nil, fmt.Errorf("there is no %s in %s; give --config, or write one with `pleasetest init`", usualConfigFile, root)
}

func runLocal(cmd *cobra.Command, o localrun.Options) error {
	if err := runner.ProtectProcess(); err != nil {
		return err
	}
	// A closed terminal or pipe must not end the program before it has cleaned up.
	// SIGPIPE is only caught, so that the write fails: sockets raise it too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()
	pool := cgroup.Open(ctx)
	defer pool.Close()
	// Most terminals allow no cgroups, which is worth a warning only to one who asks for a limit.
	if asked := o.Runner.JobLimits; asked != (cgroup.Limits{}) || len(pool.Unlimited(asked)) == 0 {
		o.Runner.Cgroups = pool
	}
	result, err := localrun.Run(ctx, o)
	if o.Shell != nil && err == nil && ctx.Err() == nil && len(result.Jobs) > 0 {
		// The last job is the shell's. If it has no exit code, the table says why.
		switch code := result.Jobs[len(result.Jobs)-1].ExitCode; {
		case code != nil && *code == 0:
			return nil
		case code != nil:
			return exitCode(*code)
		}
	}
	if err == nil {
		err = output.LocalRun(cmd.OutOrStdout(), result)
	}
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, localrun.ErrNoCard):
		o.Note("The job cannot be repeated: " + err.Error() + ".")
		return exitNotRun
	case err != nil:
		return err
	case result.Outcome == ci.OutcomeNoRunner && slices.ContainsFunc(result.Jobs, lacksCard):
		cmd.PrintErrln("`pleasetest runner probe` shows this machine's cards. --simulate-gpu FLAVOUR runs GPU stages without one, and --no-gpu leaves them out.")
	}
	return exitFor(result.Verdict().State())
}

func lacksCard(job ci.Job) bool { return job.Outcome == ci.OutcomeNoRunner && job.UsesGPU() }
