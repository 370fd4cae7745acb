package main

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

// requestFlags are what `run start` and `run local` have in common.
type requestFlags struct {
	plan.Request
	repository string
	parameters []string
}

func (f *requestFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.repository, "repo", "", "the repository, as `owner/name`, if several are configured")
	flags.StringVar(&f.Pipeline, "pipeline", "", "the pipeline's `name` (default: the branch's)")
	flags.StringSliceVar(&f.Stages, "stage", nil, "run only the stage of this `name`, after those that it needs; repeatable")
	flags.StringSliceVar(&f.Flavours, "flavour", nil, "run the GPU stages on this `flavour` or brand; repeatable")
	flags.StringSliceVar(&f.Enable, "enable", nil, "enable this optional `test`; repeatable")
	flags.StringArrayVar(&f.parameters, "param", nil, "set a test parameter, as `KEY=VALUE`; repeatable")
	flags.StringVar(&f.Target.Release, "release", "", "the target's `release` (default: the branch's)")
	flags.StringVar(&f.Target.Arch, "arch", "", "the target's `architecture` (default: the branch's)")
}

func (f *requestFlags) complete() error {
	trimAll(f.Stages, f.Flavours, f.Enable)
	f.Parameters = map[string]string{}
	for _, text := range f.parameters {
		key, value, ok := strings.Cut(text, "=")
		if key = strings.ToLower(strings.TrimSpace(key)); !ok || key == "" {
			return fmt.Errorf("--param takes KEY=VALUE, not %.60q", text)
		}
		if _, twice := f.Parameters[key]; twice {
			return fmt.Errorf("--param gives %.60q twice; separate the items of a list by commas", key)
		}
		f.Parameters[key] = value
	}
	return nil
}

// trimAll lets lists be typed with spaces after their commas.
func trimAll(lists ...[]string) {
	for _, list := range lists {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
}

func newRunStartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start --ref REF",
		Short: "Queue a run on any branch, tag, commit or pull request",
		Long: "Queue a run on any branch, tag, commit or pull request, and print its number.\n\n" +
			"It changes no label and posts nothing. It needs --server, since only the server can ask GitHub for the commit.",
		Example: "  pleasetest run start --server https://ci.example.org --ref main --flavour amd_mi300x --wait\n" +
			"  pleasetest run start --server https://ci.example.org --ref pull/12 --stage kernels --param build_type=Debug",
		Args: cobra.NoArgs,
	}
	var f requestFlags
	f.addTo(cmd.Flags())
	ref := cmd.Flags().String("ref", "", "what to test: a branch, a tag, a commit, or pull/N merged into its base")
	branch := cmd.Flags().String("branch", "", "the `branch` whose pipeline and target a tag or a commit gets (default: the default branch)")
	wait := cmd.Flags().Bool("wait", false, "wait for the run to end, show it, and exit with its verdict")
	asJSON := cmd.Flags().Bool("json", false, "print the run as a JSON object")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *ref = strings.TrimSpace(*ref); *ref == "" {
			return errors.New("give --ref: a branch, a tag, a commit or pull/N")
		}
		return f.complete()
	}
	return withServer(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		started, err := api.Call[api.StartedRun](cmd.Context(), client, http.MethodPost, "runs", api.StartRun{
			Ref: *ref, Repository: f.repository, Branch: *branch, Pipeline: f.Pipeline, Stages: f.Stages, Flavours: f.Flavours,
			Enable: f.Enable, Parameters: f.Parameters, Release: f.Target.Release, Arch: f.Target.Arch,
		})
		if err != nil {
			return err
		}
		id := strconv.FormatInt(started.ID, 10)
		cmd.PrintErrln(safetext.Printable(output.Join(": ", "Queued run "+id, started.URL)))
		if started.Restricted {
			cmd.PrintErrln("This code may be a pull request's, so it gets only the secrets that those do, and no caches.")
		}
		if !*wait && !*asJSON {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), id)
			return err
		}
		return reportRun(cmd, client, id, *wait, *asJSON)
	})
}

func reportRun(cmd *cobra.Command, client *api.Client, id string, wait, asJSON bool) error {
	var run api.Run
	printed := map[int64]string{}
	err := poll(cmd, true, func() (done bool, err error) {
		if run, err = fetchByID[api.Run](cmd.Context(), client, "run", id); err != nil || !wait {
			return true, err
		}
		for _, job := range run.Jobs {
			if notice := output.JobStatus(job); notice != printed[job.ID] && job.State != string(ci.StateWaiting) {
				printed[job.ID] = notice
				cmd.PrintErrln(notice)
			}
		}
		return run.State != api.StateRunning, nil
	})
	if errors.Is(err, exitInterrupted) {
		cmd.PrintErrf("The run goes on. `pleasetest run cancel %s` stops it.\n", id)
	} else if err == nil {
		err = show(cmd, run, asJSON, output.Run)
	}
	if err != nil || !wait {
		return err
	}
	return exitFor(run.State)
}
