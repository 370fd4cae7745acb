package main

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/api"
	"github.com/pleasetest/pleasetest/internal/ci/plan"
	"github.com/pleasetest/pleasetest/internal/cli/localrun"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/queue"
	"github.com/pleasetest/pleasetest/internal/server/web"
	"github.com/pleasetest/pleasetest/internal/text/lists"
	"github.com/pleasetest/pleasetest/internal/text/safetext"
)

const (
	// completionTimeout is how long a press of Tab waits for a server.
	completionTimeout = 3 * time.Second
	offeredRuns       = 20
	// runsWithOfferedJobs is smaller, as each costs a request.
	runsWithOfferedJobs = 5
)

// choices lists what can be typed, each with a description after a tab if it has one. On an error it offers nothing,
// since a shell cannot show the error.
type choices func(cmd *cobra.Command) []string

// addCompletions gives flags their choices by name, and arguments theirs by command.
func addCompletions(root *cobra.Command) {
	byFlag := map[string]choices{
		"flavour": flavourNames, "as-flavour": flavourNames, "simulate-gpu": flavourNames,
		"repo": configuredRepositories, "repository": configuredRepositories,
		"pipeline": fromPolicy(pipelineNames), "stage": fromPolicy(stageNames), "param": fromPolicy(parameterKeys),
		"enable":    fromPolicy(func(_ *config.Config, r *config.Repository) []string { return plan.TestNames(r) }),
		"release":   fromPolicy(func(_ *config.Config, r *config.Repository) []string { return r.Targets.Releases }),
		"arch":      fromPolicy(func(_ *config.Config, r *config.Repository) []string { return r.Targets.Archs }),
		"secret":    fromPolicy(func(c *config.Config, _ *config.Repository) []string { return lists.Map(c.Secrets, secretName) }),
		"series":    fromPolicy(seriesNames),
		"container": func(*cobra.Command) []string { return []string{"apptainer", "podman", "docker"} },
		"state":     func(*cobra.Command) []string { return web.RunStates },
	}
	byCommand := map[string]choices{
		"run show": recentRuns(""), "run cancel": recentRuns(api.StateRunning), "logs": recentJobs,
		"flavour pause": flavourNames, "flavour resume": flavourNames, "runner drain": runnerNames,
		"ib trigger": fromPolicy(seriesNames), "token revoke": tokenNames,
	}
	walkCommands(root, func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			// The error says that the command has its own choices, which stand.
			switch kind, _ := pflag.UnquoteUsage(flag); {
			case byFlag[flag.Name] != nil:
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, byFlag[flag.Name].complete)
			case kind == "directory":
				_ = cmd.MarkFlagDirname(flag.Name)
			case kind != "" && kind != "file" && kind != "path" && flag.Name != "database":
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.NoFileCompletions)
			}
		})
		if offer := byCommand[strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")]; offer != nil {
			cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
				if len(args) > 0 {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				return offer.complete(cmd, args, typed)
			}
		} else if cmd.ValidArgsFunction == nil && cmd.Args != nil && cmd.Args(cmd, []string{"file"}) != nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
	})
}

func walkCommands(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, below := range cmd.Commands() {
		walkCommands(below, visit)
	}
}

func (offer choices) complete(cmd *cobra.Command, _ []string, typed string) (fitting []string, directive cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Root().Context(), completionTimeout)
	defer cancel()
	cmd.SetContext(ctx)
	directive = cobra.ShellCompDirectiveNoFileComp
	if fillFlagsFromEnvironment(cmd.Flags()) != nil {
		return nil, directive
	}
	for _, choice := range offer(cmd) {
		value, description, _ := strings.Cut(choice, "\t")
		if choice = output.Join("\t", safetext.Printable(value), safetext.Printable(description)); strings.HasPrefix(value, typed) && !slices.Contains(fitting, choice) {
			fitting = append(fitting, choice)
		}
		if strings.HasSuffix(value, "=") {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
	}
	return fitting, directive
}

// nearbyConfig is the one that `run local` would use, or an empty one.
func nearbyConfig(cmd *cobra.Command) *config.Config {
	given, _ := cmd.Flags().GetString("config")
	tree, _ := localrun.OpenTree(cmd.Context(), ".")
	if cfg, err := loadCheckoutConfig(cmp.Or(given, os.Getenv("PLEASETEST_CONFIG")), tree.Root); err == nil {
		return cfg
	}
	return &config.Config{}
}

func configuredRepositories(cmd *cobra.Command) []string {
	return plan.RepositoryNames(nearbyConfig(cmd))
}

// fromPolicy offers what --repo has, or what any repository does.
func fromPolicy(list func(*config.Config, *config.Repository) []string) choices {
	return func(cmd *cobra.Command) (offered []string) {
		cfg := nearbyConfig(cmd)
		only, _ := cmd.Flags().GetString("repo")
		for _, policy := range cfg.Repositories {
			if only == "" || strings.EqualFold(only, policy.Name) {
				offered = append(offered, list(cfg, policy)...)
			}
		}
		return offered
	}
}

func secretName(s config.Secret) string { return s.Name }

func pipelineNames(c *config.Config, r *config.Repository) []string {
	return lists.Map(plan.Pipelines(c, r), func(p *config.Pipeline) string { return p.Name })
}

func stageNames(c *config.Config, r *config.Repository) (names []string) {
	for _, pipeline := range plan.Pipelines(c, r) {
		names = append(names, lists.Map(pipeline.Stages, func(s *config.Stage) string { return s.Name })...)
	}
	return names
}

func parameterKeys(_ *config.Config, r *config.Repository) []string {
	return lists.Map(plan.ParameterKeys(r), func(key string) string { return key + "=" })
}

func seriesNames(c *config.Config, r *config.Repository) (names []string) {
	for _, b := range c.IntegrationBuilds {
		if b.Repository() == r.Name {
			names = append(names, b.Name)
		}
	}
	return names
}

// fromAPI asks the server or the database that the command would use.
func fromAPI(cmd *cobra.Command, list func(*api.Client) []string) (offered []string) {
	if cmd.Flags().Lookup("database") != nil {
		_ = connect(cmd, func(client *api.Client) error {
			offered = list(client)
			return nil
		})
	}
	return offered
}

func listed[T any](cmd *cobra.Command, path string, word func(T) string) []string {
	return fromAPI(cmd, func(client *api.Client) []string {
		things, _ := api.Call[[]T](cmd.Context(), client, http.MethodGet, path, nil)
		return lists.Map(things, word)
	})
}

// flavourNames asks the server only if no configuration here has any.
func flavourNames(cmd *cobra.Command) []string {
	configured := fromPolicy(func(_ *config.Config, r *config.Repository) []string { return plan.FlavourNames(r.GPUs) })
	if names := configured(cmd); len(names) > 0 {
		return names
	}
	return listed(cmd, "flavours", func(f api.Flavour) string { return f.Name })
}

func runnerNames(cmd *cobra.Command) []string {
	return listed(cmd, "runners", func(r queue.Runner) string { return r.Name })
}

func recentRuns(state string) choices {
	return func(cmd *cobra.Command) []string {
		return fromAPI(cmd, func(client *api.Client) []string {
			runs, _ := listPages[api.RunSummary](cmd.Context(), client, "runs", url.Values{"state": {state}}, offeredRuns)
			return lists.Map(runs, func(r api.RunSummary) string {
				return strconv.FormatInt(r.ID, 10) + "\t" + output.Subject(r) + ", " + r.State
			})
		})
	}
}

func recentJobs(cmd *cobra.Command) []string {
	return fromAPI(cmd, func(client *api.Client) (offered []string) {
		runs, _ := listPages[api.RunSummary](cmd.Context(), client, "runs", url.Values{}, runsWithOfferedJobs)
		for _, summary := range runs {
			run, _ := fetchByID[api.Run](cmd.Context(), client, "run", strconv.FormatInt(summary.ID, 10))
			offered = append(offered, lists.Map(run.Jobs, func(j api.JobSummary) string {
				return strconv.FormatInt(j.ID, 10) + "\t" + output.Join(", ", output.Subject(summary), j.Label(), j.Flavour, j.State)
			})...)
		}
		return offered
	})
}

func tokenNames(cmd *cobra.Command) (names []string) {
	database, _ := cmd.Flags().GetString("database")
	_ = withExistingTokens(cmd, database, func(q *queue.Queue) error {
		tokens, err := q.Tokens(cmd.Context())
		names = lists.Map(slices.DeleteFunc(tokens, func(t queue.Token) bool { return !t.RevokedAt.IsZero() }), func(t queue.Token) string { return t.Name })
		return err
	})
	return names
}
