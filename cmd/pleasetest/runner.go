package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/agent/gpu"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/caches"
	"github.com/pleasetest/pleasetest/internal/agent/runner/cgroup"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

func newRunnerCommand() *cobra.Command {
	var options runner.Options
	var tokenFile string
	cmd := &cobra.Command{
		Use:   "runner",
		Short: "Take jobs from a server and run them on this machine",
		Long: "Take jobs from a server and run them on this machine.\n\n" +
			"The token comes from --token-file or $" + runner.TokenVariable + "; `pleasetest token create` makes one.",
		Example: "  pleasetest runner --server https://ci.example.org --token-file runner.token --slots 4",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := runner.ProtectProcess(); err != nil {
				return err
			}
			if err := completeRunnerOptions(&options, tokenFile); err != nil {
				return err
			}
			options.Logger = newLogger(cmd.ErrOrStderr(), false)
			options.Cgroups = cgroup.Open(cmd.Context())
			defer options.Cgroups.Close()
			agent, err := runner.New(options)
			if err != nil {
				return err
			}
			handBackOnSignal(agent)
			return agent.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Server, "server", "", "the server's `URL`")
	flags.StringVar(&tokenFile, "token-file", "", "`file` that holds the runner's token")
	flags.StringVar(&options.Name, "name", "", "the runner's `name`, unique in the fleet (default: the host's)")
	flags.StringSliceVar(&options.Tags, "tag", nil, "a `tag` that stages can ask for; repeatable")
	flags.StringVar(&options.WorkDir, "work-dir", "", "`directory` for mirrors and workspaces (default: in the user's cache)")
	flags.BoolVar(&options.AllowHTTP, "allow-http", false, "send tokens over plain http beyond this machine")
	flags.StringVar(&options.Flavour, "flavour", "", "offer only cards of this `flavour`, or give cards that are all alike this name")
	flags.StringSliceVar(&options.Sandbox.Caches, "cache", nil, "keep this `path` of a job, such as ~/.ccache, for later jobs; repeatable")
	options.CacheSize = caches.DefaultLimit
	flags.Var((*byteSize)(&options.CacheSize), "cache-size", "the most that all caches may hold together; the least recently used go first")
	flags.StringVar(&options.Workspace, "workspace", "", "with --no-sandbox, run one job at a time in this empty `directory`")
	flags.BoolVar(&options.OneShot, "one-shot", false, "exit after one job")
	flags.DurationVar(&options.IdleTimeout, "idle-timeout", 0, "exit after so long without a job")
	flags.DurationVar(&options.TimeLeft, "time-left", 0, "take only jobs whose time limit ends within this time from the start")
	flags.DurationVar(&options.FinishWithin, "finish-within", 0, "on SIGTERM, let running jobs go on for so long before they are handed back")
	flags.DurationVar(&options.KillWait, "kill-wait", 0, "how long after SIGTERM this runner is killed; its jobs are handed back before then")
	addMachineFlags(flags, &options)
	addLimitFlags(flags, &options)
	// PLEASETEST_FLAVOUR and PLEASETEST_WORKSPACE are what jobs are told, so they set no flag.
	allowEnvironment(flags, "server", "token-file", "name", "tag", "work-dir", "allow-http", "cache", "cache-size", "one-shot", "idle-timeout", "time-left", "finish-within", "kill-wait")
	cmd.AddCommand(newRunnerProbeCommand(), newRunnerListCommand(), newRunnerDrainCommand())
	return cmd
}

// handBackOnSignal ends the wait for running jobs at Ctrl-C or a second SIGTERM. No SIGTERM kills the
// runner, since it may get one both from Slurm and from a script. Another Ctrl-C does.
func handBackOnSignal(agent *runner.Runner) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		if <-signals == syscall.SIGTERM {
			<-signals
		}
		signal.Reset(os.Interrupt)
		agent.HandBackJobs()
	}()
}

// addMachineFlags adds those that `run local` has too.
func addMachineFlags(flags *pflag.FlagSet, options *runner.Options) {
	flags.IntVar(&options.Slots, "slots", 1, "how many jobs without a GPU run at once")
	flags.StringSliceVar(&options.SimulatedGPUs, "simulate-gpu", nil, "offer a card of this `flavour` that does not exist, marked as simulated; repeatable")
	flags.StringSliceVar(&options.PassEnv, "pass-env", nil, "let jobs see this environment `variable`; repeatable")
	flags.StringVar(&options.LockDir, "lock-dir", runner.DefaultLockDir, "`directory` in which this machine's runners lock their cards")
	flags.BoolVar(&options.Sandbox.Off, "no-sandbox", false, "run jobs with all of this user's access")
	flags.Var(&options.Sandbox.Network, "network", "private: each job has its own, without this host's loopback or link-local addresses; "+
		"or host (default: private, but host with --no-sandbox, an RDMA --device or several Slurm nodes)")
	flags.StringSliceVar(&options.Sandbox.Mounts, "mount", nil, "let jobs read this `path`, or write it as PATH:rw; repeatable")
	flags.StringSliceVar(&options.Sandbox.Devices, "device", nil, "give every job this `path` under /dev; repeatable")
	flags.StringVar(&options.Sandbox.Container, "container", "", "run stages that name an image with this `program`: apptainer, podman, docker or a template")
	addProbeTimeoutFlag(flags, &options.ProbeTimeout)
	allowEnvironment(flags, "slots", "simulate-gpu", "pass-env", "lock-dir", "no-sandbox", "network", "mount", "device", "container")
}

func addProbeTimeoutFlag(flags *pflag.FlagSet, limit *time.Duration) {
	flags.DurationVar(limit, "probe-timeout", gpu.DefaultTimeout, "how long one call of nvidia-smi or of AMD's programs may take")
	allowEnvironment(flags, "probe-timeout")
}

func tidyMachineOptions(options *runner.Options) {
	trimAll(options.Tags, options.SimulatedGPUs, options.PassEnv, options.Sandbox.Mounts, options.Sandbox.Devices, options.Sandbox.Caches)
	options.Flavour = strings.ToLower(strings.TrimSpace(options.Flavour))
	options.Probe = gpu.Probe
	options.Version = currentVersion().Version
}

// completeRunnerOptions fills in what comes from the machine and not from flags.
func completeRunnerOptions(options *runner.Options, tokenFile string) (err error) {
	if options.Server == "" {
		return errors.New("no server: give --server, such as https://ci.example.org")
	}
	if options.Token, err = readRunnerToken(tokenFile); err != nil {
		return err
	}
	if options.Name == "" {
		if options.Name, err = os.Hostname(); err != nil {
			return fmt.Errorf("give --name, since the host's is unknown: %w", err)
		}
	}
	if options.WorkDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("give --work-dir, since there is no cache directory: %w", err)
		}
		options.WorkDir = filepath.Join(cache, "pleasetest", "runner-"+url.PathEscape(options.Name))
	}
	if tokenFile != "" {
		options.Sandbox.Hidden = []string{tokenFile}
	}
	if options.OneShot {
		options.Sandbox.Nodes, _ = strconv.Atoi(os.Getenv("SLURM_JOB_NUM_NODES")) // unset outside Slurm
	}
	tidyMachineOptions(options)
	return nil
}

func readRunnerToken(path string) (string, error) {
	if path == "" {
		token := strings.TrimSpace(os.Getenv(runner.TokenVariable))
		if token == "" {
			return "", fmt.Errorf("no token: give --token-file or set %s; `pleasetest token create` makes one", runner.TokenVariable)
		}
		return token, nil
	}
	token, err := readSecret("token", path)
	return string(token), err
}

func newRunnerListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the runners, their cards, jobs and problems",
		Example: "  pleasetest runner list --server https://ci.example.org",
		Args:    cobra.NoArgs,
	}
	return withList(cmd, "No runner has connected yet. Start one with `pleasetest runner`.", get[[]queue.Runner]("runners"), output.Runners)
}

func newRunnerDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Give a runner, or one of its cards, no more jobs; those that it has go on",
		Example: "  pleasetest runner drain gpu-node-1 --reason \"fan replacement\"\n  pleasetest runner drain gpu-node-1 --undo\n" +
			"  pleasetest runner drain gpu-node-1 --card GPU-5f2c81d0 --reason \"ECC errors\"",
		Args: oneArgument("runner"),
	}
	reason := cmd.Flags().String("reason", "", "why, for the list of runners")
	card := cmd.Flags().String("card", "", "only the card with this `ID`")
	undo := cmd.Flags().Bool("undo", false, "give it jobs again")
	return withAPI(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		what, path := args[0], "runners/"+url.PathEscape(args[0])
		if *card != "" {
			what, path = "card "+*card+" of "+what, path+"/cards/"+url.PathEscape(*card)
		} else if cmd.Flags().Changed("card") {
			return errors.New("--card is empty; give a card's id, or leave it out for the whole runner")
		}
		method, notice := http.MethodPut, "Drained "+what+". It finishes its jobs and gets no more until --undo."
		if *undo {
			method, notice = http.MethodDelete, what+" gets jobs again."
		}
		if err := send(cmd, client, method, path+"/drain", api.Reason{Reason: *reason}, notice); err != nil || !*undo {
			return err
		}
		runners, err := api.Call[[]queue.Runner](cmd.Context(), client, http.MethodGet, "runners", nil)
		if ids := queue.DrainedCardsOf(runners, args[0]); len(ids) > 0 {
			cmd.PrintErrln(safetext.Printable("These of its cards stay drained until --undo --card ID: " + strings.Join(ids, ", ")))
		}
		return err
	})
}

func newRunnerProbeCommand() *cobra.Command {
	var asJSON bool
	var options gpu.Options
	cmd := &cobra.Command{
		Use:   "probe",
		Short: "Show the GPUs that a runner on this machine would offer",
		Long: "Show the GPUs that a runner on this machine would offer, what is wrong with them, and their environment.\n\n" +
			"Problems are part of the answer: the exit code is 0 with them, and with no GPU at all.",
		Example: "  pleasetest runner probe --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := runner.CheckProbeTimeout(options.Timeout); err != nil {
				return err
			}
			report := gpu.Probe(cmd.Context(), options)
			if !asJSON {
				return output.Probe(cmd.OutOrStdout(), report)
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addProbeTimeoutFlag(cmd.Flags(), &options.Timeout)
	return cmd
}
