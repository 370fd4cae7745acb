package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/config"
	"github.com/pleasetest/pleasetest/internal/cli/setup"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

func newSetupCommand() *cobra.Command {
	var plan setup.Plan
	var envFile, address string
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Register the App on GitHub, and save its credentials",
		Long: "Register the App on GitHub, with the least permissions that the configuration needs.\n\n" +
			"It prints an address to open in a browser. Afterwards `pleasetest serve` needs no flags.",
		Example: "  pleasetest setup --public-url https://ci.example.org\n  pleasetest setup    # no public address: the server polls",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if plan.Config, err = config.Load(plan.ConfigFile); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no %s; write one with `pleasetest init`, or name yours with --config", plan.ConfigFile)
			} else if err != nil {
				return err
			}
			return register(cmd, &plan, setup.Destination(envFile), address)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&plan.ConfigFile, "config", usualConfigFile, "the configuration `file`")
	flags.StringVar(&plan.PublicURL, "public-url", "", "the `URL` at which people and GitHub will reach the server")
	flags.StringVar(&plan.GitHubURL, "github-url", "https://api.github.com", "the root `URL` of GitHub's API; https://HOST/api/v3 for Enterprise Server")
	flags.DurationVar(&plan.Poll, "poll", 0, "use no webhook, and ask GitHub for news this often (default: 15s where there is no public address)")
	flags.BoolVar(&plan.Webhooks, "webhooks", false, "use webhooks although --public-url looks private, as Enterprise Server may")
	flags.StringVar(&plan.Org, "org", "", "the `organisation` that owns the App (default: the page asks)")
	flags.StringVar(&plan.Name, "name", "", "the App's `name` (default: pleasetest-OWNER)")
	flags.BoolVar(&plan.Outsiders, "public-app", false, "make the App public, so that people outside its organisation can sign in too")
	flags.StringVar(&envFile, "env-file", defaultEnvFile, "the `file` of settings to write; "+setup.SecretsDir+" goes beside it")
	flags.StringVar(&address, "page-address", "127.0.0.1:0", "the loopback `address` of the page to open")
	allowEnvironment(flags, "config", "public-url", "github-url")
	return cmd
}

func register(cmd *cobra.Command, plan *setup.Plan, destination setup.Destination, address string) error {
	if err := errors.Join(plan.Complete(), destination.Check()); err != nil {
		return err
	}
	flow, err := setup.Listen(plan, address)
	if err != nil {
		return err
	}
	if plan.Poll != 0 {
		cmd.PrintErrf("The App gets no webhook: the server will ask GitHub for news every %s.\nIf GitHub can reach it, press Ctrl-C and give that address as --public-url.\n\n", plan.Poll)
	}
	_, port, _ := net.SplitHostPort(flow.Address()) // a listener's address has both
	cmd.PrintErrf("Open this in a browser:\n\n  %s\n\nIf the browser is on another machine, run this there first:\n\n  ssh -N -L %s:%s THIS-HOST\n\n",
		flow.URL(), port, flow.Address())
	app, err := flow.Run(cmd.Context(), func(app forge.Credentials) error { return destination.Save(plan, app, cmd.ErrOrStderr()) })
	if err != nil {
		return err
	}
	cmd.PrintErrf("Registered %s. Its settings are in %s, and its secrets in %s.\n", app.Slug, destination, destination.Secrets())
	if !plan.Public() && !slices.Contains(plan.Accounts(), strings.ToLower(app.Owner.Login)) {
		cmd.PrintErrf("It belongs to %s, so %s cannot install it until you transfer it or make it public: %s/advanced\n", app.Owner.Login, plan.Accounts()[0], app.Page)
	}
	if !plan.Public() && plan.PublicURL != "" {
		cmd.PrintErrf("It is private, so nobody outside %s can sign in. To let them, make it public: %s/advanced\n", app.Owner.Login, app.Page)
	}
	if plan.OnlyReads() {
		cmd.PrintErrln("Every repository is in shadow, so it can only read. Before you adopt one, `pleasetest doctor` lists what to add.")
	}
	var flag string
	if destination != defaultEnvFile {
		flag = " --env-file " + string(destination)
	}
	cmd.PrintErrf("\nNext:\n  1. Install it: %s\n  2. pleasetest serve%s\n  3. pleasetest doctor%[2]s\n", app.InstallPage, flag)
	return nil
}
