package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/agent/launcher"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/protocol"
	"github.com/pleasetest/pleasetest/internal/text/weburl"
)

func newLauncherCommand() *cobra.Command {
	return commandGroup("launcher", "Start one-shot runners on a cluster for the jobs that wait",
		newSlurmLauncherCommand(), newKubernetesLauncherCommand())
}

func newSlurmLauncherCommand() *cobra.Command {
	var common launcherFlags
	var logDir string
	cmd := &cobra.Command{
		Use:     "slurm",
		Short:   "Submit runners with sbatch",
		Example: "  pleasetest launcher slurm --server https://ci.example.org --token-file launcher.token --flavour nvidia_h100=gpu:h100 --max 8",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if common.settings.Program, err = os.Executable(); err != nil {
				return err
			}
			return common.run(cmd, launcher.LoadSlurm, func(token string) (launcher.Cluster, error) {
				if logDir == "" {
					cache, err := os.UserCacheDir()
					if err != nil {
						return nil, fmt.Errorf("give --log-dir, since there is no cache directory: %w", err)
					}
					logDir = filepath.Join(cache, "pleasetest", "launcher")
				}
				return launcher.NewSlurm(logDir, token)
			})
		},
	}
	common.add(cmd, "launch runners for `NAME=GRES`, such as nvidia_h100=gpu:h100, or for cpu; repeatable")
	cmd.Flags().StringVar(&logDir, "log-dir", "", "`directory` for the runners' logs, which the nodes share (default: in the user's cache)")
	allowEnvironment(cmd.Flags(), "log-dir")
	return cmd
}

func newKubernetesLauncherCommand() *cobra.Command {
	common := launcherFlags{settings: launcher.Flags{Program: "pleasetest"}}
	var kubeconfig, namespace string
	cmd := &cobra.Command{
		Use:   "kubernetes",
		Short: "Create runners as Kubernetes Jobs",
		Example: "  pleasetest launcher kubernetes --server https://ci.example.org --token-file launcher.token \\\n" +
			"    --image registry.example.org/runner --runner-flag=--no-sandbox --flavour nvidia_l4=nvidia.com/gpu.product=NVIDIA-L4",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return common.run(cmd, launcher.LoadKubernetes, func(string) (launcher.Cluster, error) {
				return launcher.NewKubernetes(kubeconfig, namespace)
			})
		},
	}
	common.add(cmd, "launch runners for `NAME[=LABEL=VALUE]`, on nodes with that label, or for cpu; repeatable")
	flags := cmd.Flags()
	flags.StringVar(&common.settings.Image, "image", "", "the runners' `image`, with pleasetest, git and a shell")
	flags.StringVar(&kubeconfig, "kubeconfig", "", "kubeconfig `file` (default: $KUBECONFIG, the pod's account, or ~/.kube/config)")
	flags.StringVar(&namespace, "namespace", "", "`namespace` of the runners (default: that of the context or the account)")
	allowEnvironment(flags, "image", "kubeconfig", "namespace")
	return cmd
}

// launcherFlags are those of a launcher for any cluster.
type launcherFlags struct {
	server, tokenFile string
	allowHTTP         bool
	interval          time.Duration
	settings          launcher.Flags
}

func (f *launcherFlags) add(cmd *cobra.Command, flavourUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&f.server, "server", "", "the server's `URL`, for the launcher and its runners")
	flags.StringVar(&f.tokenFile, "token-file", "", "`file` that holds the launcher's token (default: $"+runner.TokenVariable+")")
	flags.StringVar(&f.settings.File, "settings", "", "YAML `file` with the settings of each flavour")
	flags.StringArrayVar(&f.settings.Flavours, "flavour", nil, flavourUsage)
	flags.IntVar(&f.settings.Max, "max", 4, "the most runners of each flavour at a time, pending ones included")
	flags.StringSliceVar(&f.settings.Tags, "tag", nil, "a `tag` of the runners; repeatable")
	flags.StringArrayVar(&f.settings.RunnerFlags, "runner-flag", nil, "one more `argument` for every runner, such as --no-sandbox; repeatable")
	flags.DurationVar(&f.interval, "interval", 15*time.Second, "the time between two looks at the server and the cluster")
	flags.BoolVar(&f.allowHTTP, "allow-http", false, "send tokens over plain http beyond this machine, the runners' too")
	allowEnvironment(flags, "server", "token-file", "settings", "max", "interval", "allow-http")
}

func (f *launcherFlags) run(cmd *cobra.Command, load func(launcher.Flags) (launcher.Settings, error), connect func(token string) (launcher.Cluster, error)) error {
	if err := errors.Join(f.check(), runner.ProtectProcess()); err != nil {
		return err
	}
	if f.allowHTTP {
		f.settings.RunnerFlags = append(f.settings.RunnerFlags, "--allow-http")
	}
	trimAll(f.settings.Tags)
	settings, err := load(f.settings)
	if err != nil {
		return err
	}
	token, err := readRunnerToken(f.tokenFile)
	if err != nil {
		return err
	}
	cluster, err := connect(token)
	if err != nil {
		return err
	}
	return launcher.Run(cmd.Context(), launcher.Options{
		Server: protocol.NewClient(f.server, token, nil), URL: f.server, Cluster: cluster,
		Settings: settings, Interval: f.interval, Logger: newLogger(cmd.ErrOrStderr(), false),
	})
}

func (f *launcherFlags) check() error {
	u, ok := weburl.Plain(f.server)
	if !ok {
		return errors.New("give --server, a plain URL such as https://ci.example.org")
	}
	if weburl.Exposed(u) && !f.allowHTTP {
		return fmt.Errorf("plain http to %s would expose tokens: use https, or give --allow-http", u.Host)
	}
	if f.interval <= 0 {
		return errors.New("--interval must be more than zero")
	}
	return nil
}
