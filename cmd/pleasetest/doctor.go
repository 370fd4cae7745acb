package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pleasetest/pleasetest/internal/cli/doctor"
	"github.com/pleasetest/pleasetest/internal/cli/output"
	"github.com/pleasetest/pleasetest/internal/server/forge"
)

// withServerFlags gives a command the settings of serve, so that it sees what the server would.
func withServerFlags(cmd *cobra.Command, run func(cmd *cobra.Command, server *serverFlags) error) *cobra.Command {
	var server serverFlags
	flags := cmd.Flags()
	server.add(flags)
	flags.Bool("log-json", false, "")
	allowEnvironment(flags, "log-json")
	for _, unused := range []string{"log-json", "listen", "job-lease", "thread-lease", "data-dir"} {
		flags.Lookup(unused).Hidden = true
	}
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd, &server) }
	return cmd
}

func (f *serverFlags) app() (*forge.App, error) {
	if err := f.readCredentials(); err != nil {
		return nil, err
	}
	return forge.New(forge.Options{URL: f.options.GitHubURL, AppID: f.options.AppID, PrivateKey: f.options.PrivateKey, AwaitTokens: true})
}

func newDoctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the App, the database and the runners, and say how to fix what is wrong",
		Long: "Check the App, the database and the runners, and say how to fix what is wrong.\n\n" +
			"It takes the settings of `pleasetest serve`, changes nothing, and exits 1 if it finds a fault.",
		Example: "  pleasetest doctor\n  pleasetest doctor --env-file /etc/pleasetest/pleasetest.env --json",
	}
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object")
	return withServerFlags(cmd, func(cmd *cobra.Command, f *serverFlags) (err error) {
		options := doctor.Options{
			ConfigFile: f.configFile, Database: f.options.Database, PublicURL: f.options.PublicURL, ClientID: f.options.ClientID,
			DataDir: dataDirFor(f.options.DataDir, f.options.Database), Polls: f.options.Poll != 0, SecretFiles: []string{f.keyFile, f.secretFile, f.clientSecretFile},
		}
		options.App, options.AppErr = f.app()
		report := doctor.Check(cmd.Context(), options)
		err = show(cmd, report, *asJSON, output.Findings)
		if err == nil && !report.Healthy {
			return exitFailed
		}
		return err
	})
}

func newRedeliverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "redeliver",
		Short:   "Ask GitHub to send again the webhooks of the last 3 days that never arrived",
		Example: "  pleasetest redeliver",
	}
	return withServerFlags(cmd, func(cmd *cobra.Command, f *serverFlags) error {
		app, err := f.app()
		if err != nil {
			return err
		}
		attempts, err := app.DeliveryAttempts(cmd.Context(), forge.RedeliveryWindow)
		if err != nil {
			return err
		}
		lost := forge.Lost(attempts)
		slices.Reverse(lost)
		for i, attempt := range lost {
			if i > 0 {
				time.Sleep(time.Second) // GitHub asks for this between writes
			}
			if err := app.Redeliver(cmd.Context(), attempt.ID); err != nil {
				return fmt.Errorf("after %d of %d: %w", i, len(lost), err)
			}
		}
		cmd.PrintErrf("Deliveries asked for again: %d.\n", len(lost))
		return nil
	})
}
