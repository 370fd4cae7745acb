package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/agent/runner"
	"github.com/pleasetest/pleasetest/internal/agent/runner/network"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
	"github.com/pleasetest/pleasetest/internal/sim/demo"
)

// demoProjectFlags are those of a demo on the user's own checkout.
type demoProjectFlags struct {
	demo.Project
	configFile string
	// dependent are the flags that mean nothing without --project.
	dependent *pflag.FlagSet
}

func (f *demoProjectFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Dir, "project", "", "play on the checkout in this `directory`, in place of the story")
	f.dependent = pflag.NewFlagSet("", pflag.ContinueOnError)
	f.dependent.StringVar(&f.configFile, "config", "", "the project's configuration `file` (default: "+usualConfigFile+" at its root)")
	f.dependent.StringVar(&f.Repository, "repo", "", "the project's repository, as `owner/name`, if several are configured")
	f.dependent.StringVar(&f.Branch, "branch", "", "the `branch` that the project's pull requests go into (default: guessed from git)")
	f.dependent.StringVar(&f.Runner.Flavour, "as-flavour", "", "let this machine's cards stand for this `flavour`")
	addMachineFlags(f.dependent, &f.Runner)
	// Whichever flavours this machine lacks are simulated.
	f.dependent.Lookup("simulate-gpu").Usage = "use no real card; each `flavour` is simulated"
	// The demo runs the user's own code, and must not need slirp4netns.
	f.Runner.Sandbox.Network = network.Host
	f.dependent.Lookup("network").Usage = "host, or private as on a runner, which needs slirp4netns (default: host) [$PLEASETEST_NETWORK]"
	cmd.Flags().AddFlagSet(f.dependent)
}

// complete returns nil without --project.
func (f *demoProjectFlags) complete(cmd *cobra.Command) (_ *demo.Project, err error) {
	if f.Dir == "" {
		f.dependent.VisitAll(func(flag *pflag.Flag) {
			if variables := flag.Annotations[variableAnnotation]; flag.Changed && (variables == nil || os.Getenv(variables[0]) == "") {
				err = fmt.Errorf("--%s goes with --project, which names your checkout", flag.Name)
			}
		})
		return nil, err
	}
	if info, err := os.Stat(f.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("--project: %s is not a directory", f.Dir)
	}
	if f.Runner.Slots < 1 {
		return nil, errors.New("--slots must be at least 1")
	}
	tree, err := localrun.OpenTree(cmd.Context(), f.Dir)
	if err != nil {
		return nil, fmt.Errorf("--project: %s is not a git checkout", f.Dir)
	}
	if f.Config, err = config.Load(cmp.Or(f.configFile, filepath.Join(tree.Root, usualConfigFile))); f.configFile == "" && errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s in %s; give --config, or write one with `pleasetest init`", usualConfigFile, tree.Root)
	} else if err != nil {
		return nil, err
	}
	policy, err := tree.ChooseRepository(cmd.Context(), f.Config, f.Repository)
	if err != nil {
		return nil, err
	}
	f.Dir, f.Repository, f.Branch = tree.Root, policy.Name, cmp.Or(f.Branch, tree.ChooseBranch(cmd.Context(), policy))
	tidyMachineOptions(&f.Runner)
	return &f.Project, runner.ProtectProcess()
}
