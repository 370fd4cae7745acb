package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/sim/replay"
)

type replayFlags struct {
	config, project string
	json, verbose   bool
	replay.Options
}

func newReplayCommand() *cobra.Command {
	var flags replayFlags
	cmd := &cobra.Command{
		Use:   "replay --config FILE SCENARIO...",
		Short: "Try a configuration on scenarios, against a stand-in for GitHub",
		Long: "Replay plays each scenario through the real bot on a simulated clock, shows what happened,\n" +
			"and exits 1 if an expectation is unmet. A scenario is a JSON or YAML file; a directory stands\n" +
			"for all such files below it. Nothing reaches GitHub.\n\n" +
			"The scenario says how each run ends. With --execute the stages' scripts decide: they run on this\n" +
			"machine, with no sandbox, so play only scenarios that you trust.",
		Example: "  pleasetest replay --config pleasetest.yaml scenarios/\n  pleasetest replay --config pleasetest.yaml --execute --project . scenario.yaml",
		Args:    arguments(1, math.MaxInt, "name a scenario or a directory"),
		RunE:    func(cmd *cobra.Command, args []string) error { return runReplay(cmd, flags, args) },
	}
	cmd.Flags().StringVar(&flags.config, "config", "", "the configuration file to try")
	// Not from the environment, where it would name the database of a real server.
	cmd.Flags().StringVar(&flags.Database, "database", "", "a postgres:// URL, to play in scratch schemas there (default: temporary SQLite files)")
	cmd.Flags().BoolVar(&flags.json, "json", false, "print one line of JSON for each scenario")
	cmd.Flags().BoolVarP(&flags.verbose, "verbose", "v", false, "also show the text of the bot's comments, and the end of each failed job's log")
	cmd.Flags().BoolVar(&flags.Execute, "execute", false, "run the stages' scripts on real runners, with no sandbox")
	cmd.Flags().StringVar(&flags.project, "project", "", "start every scenario from the files of this checkout or `directory`, which is only read")
	cmd.Flags().StringVar(&flags.Container, "container", "", "with --execute, run stages that name an image with this `program`: apptainer, podman, docker or a template")
	allowEnvironment(cmd.Flags(), "config")
	return cmd
}

func runReplay(cmd *cobra.Command, flags replayFlags, args []string) (err error) {
	if flags.config == "" {
		return errors.New("name the configuration file with --config")
	}
	if flags.Container != "" && !flags.Execute {
		return errors.New("--container goes with --execute")
	}
	configuration, err := loadReportingProblems(cmd, flags.config)
	if err != nil {
		return err
	}
	paths, err := findScenarios(args, flags.config)
	if err != nil {
		return err
	}
	ctx, stop, err := startSimulation(cmd.Context())
	if err != nil {
		return err
	}
	defer stop()
	options := flags.Options
	options.Config = configuration
	if err := options.Check(ctx); err != nil {
		return err
	}
	if flags.project != "" {
		done, openErr := options.UseProject(ctx, flags.project)
		if openErr != nil {
			return openErr
		}
		defer func() { err = cmp.Or(err, done()) }()
	}
	failed := 0
	for result := range replay.PlayFiles(ctx, paths, options) {
		if err := printReplayResult(cmd, flags, result); err != nil {
			return err
		}
		if len(result.Problems()) > 0 {
			failed++
		}
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if !flags.json {
		fmt.Fprintf(cmd.OutOrStdout(), "%d passed, %d failed\n", len(paths)-failed, failed)
	}
	if failed > 0 {
		return exitFailed
	}
	return nil
}

// findScenarios leaves out the configuration file, which may lie among them.
func findScenarios(args []string, configPath string) ([]string, error) {
	paths, err := replay.Find(args)
	if err != nil {
		return nil, err
	}
	configFile, err := os.Stat(configPath)
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		file, err := os.Stat(path)
		return err == nil && os.SameFile(file, configFile)
	})
	if len(paths) == 0 {
		return nil, fmt.Errorf("there is no scenario to play: %s is the configuration", configPath)
	}
	return paths, nil
}

func printReplayResult(cmd *cobra.Command, flags replayFlags, result replay.Result) error {
	if !flags.json {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), result.Story(flags.verbose))
		return err
	}
	for _, problem := range result.Problems() {
		fmt.Fprintln(cmd.ErrOrStderr(), problem)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), result.JSON())
	return err
}
