package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/cli/jobshell"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
)

// debugFlags are those of `run local` that are about one job.
type debugFlags struct {
	job   int64
	shell bool
	cell  []string
}

// decidedByJob are the flags that choose what a server's job has chosen already.
var decidedByJob = []string{"repo", "pipeline", "stage", "flavour", "enable", "param", "release", "arch", "branch", "no-gpu", "cell"}

func (f *debugFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().Int64Var(&f.job, "job", 0, "repeat the server's job of this `number`")
	cmd.Flags().BoolVar(&f.shell, "shell", false, "open a shell in the sandbox of --job or --stage, in place of its script")
	cmd.Flags().StringArrayVar(&f.cell, "cell", nil, "run only the cells of a matrix that have this `NAME=VALUE`; repeatable")
	addConnectionFlags(cmd, "with --job, the server's `URL`; without it, its database is opened")
}

func (f *debugFlags) complete(cmd *cobra.Command, o *localrun.Options, request requestFlags) error {
	hasJob := cmd.Flags().Changed("job")
	for _, name := range decidedByJob {
		if hasJob && cmd.Flags().Changed(name) {
			return fmt.Errorf("--job repeats a job as it was, so it does not go with --%s", name)
		}
	}
	switch {
	case hasJob && f.job < 1:
		return errors.New("--job takes the number of a job, as in the address of its page")
	case !hasJob && cmd.Flag("server").Value.String() != os.Getenv("PLEASETEST_SERVER"):
		return errors.New("--server goes with --job; `pleasetest run start` starts a run on a server")
	case f.shell && !hasJob && len(request.Stages) != 1:
		return errors.New("--shell needs --job, or one --stage")
	}
	variables := map[string]string{}
	for _, setting := range f.cell {
		name, value, ok := strings.Cut(setting, "=")
		variables[name] = value
		if _, read := config.NewCell(variables).Variables()[name]; !ok || !read {
			return fmt.Errorf("--cell takes NAME=VALUE, not %.60q", setting)
		}
	}
	o.Cell = config.NewCell(variables)
	return nil
}

func (f *debugFlags) repeatJob(cmd *cobra.Command, o localrun.Options) error {
	// Outside a checkout, all is fetched.
	o.Tree, _ = localrun.OpenTree(cmd.Context(), ".")
	if tokenFile := cmd.Flag("token-file").Value.String(); tokenFile != "" {
		o.Runner.Sandbox.Hidden = append(o.Runner.Sandbox.Hidden, tokenFile)
	}
	return connect(cmd, func(client *api.Client) error {
		o.Job = &localrun.ServerJob{Client: client, ID: f.job}
		return f.run(cmd, o)
	})
}

func (f *debugFlags) run(cmd *cobra.Command, o localrun.Options) (err error) {
	if !f.shell {
		return runLocal(cmd, o)
	}
	if o.Shell, err = jobshell.New(os.Stdin, cmd.OutOrStdout()); err != nil {
		return err
	}
	err = runLocal(cmd, o)
	if closeErr := o.Shell.Close(); closeErr != nil {
		return closeErr
	}
	return err
}

func newJobShellCommand() *cobra.Command {
	return &cobra.Command{
		Use: jobshell.Command + " SOCKET MODE", Short: "The end of `run local --shell` that is inside the job", Hidden: true, Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			code, err := jobshell.Serve(cmd.Context(), args[0], args[1])
			if code != 0 {
				return exitCode(code)
			}
			return err
		},
	}
}
